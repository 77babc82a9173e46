"""The real recorder and guard, over DDS, beside a stand-in for a camera and a base."""

import resource
import time

import numpy as np
import pytest
import yaml

pytest.importorskip("rclpy")
from geometry_msgs.msg import Twist, Vector3
from mcap.reader import make_reader
from nav_msgs.msg import Odometry
from rosbags.highlevel import AnyReader
from sensor_msgs.msg import Image
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger

from configwm_core.data.dataset import Dataset
from configwm_core.data.importing import import_data
from configwm_core.data.sources.storage import Storage
from configwm_core.data.sources.take import ImportSettings
from configwm_ros.client import Client
from configwm_ros.graph import Running, record_graph
from configwm_ros.wiring.messages import LATCHED, image_message

CHANNELS = [{"name": "x", "field": "linear.x"}, {"name": "y", "field": "linear.y"}]
ROBOT = {
    "step_s": 0.1,
    "camera": {"topic": "/camera"},
    "commands": [{"topic": "/base", "type": "Twist", "driver_timeout_s": 0.5, "channels": CHANNELS}],
    "odometry": "/odom",
    "max_age_s": 0.6,
}


class Base(Client):
    def __init__(self, driven=True):
        super().__init__()
        self.filming, self.place, self.said, self.obeyed = True, 0.0, [""], []
        self._driven, self._noise = driven, np.random.default_rng(0).integers(256, size=(48, 64, 3), dtype=np.uint8)
        self._camera, self._joystick, self._odometry = (
            self.node.create_publisher(*pair, 5) for pair in ((Image, "/camera"), (Twist, "/base"), (Odometry, "/odom"))
        )
        self.node.create_subscription(String, "recorder/status", lambda it: self.said.append(it.data), LATCHED)
        self.node.create_subscription(Twist, "/base", lambda it: self.obeyed.append((it.linear.x, it.linear.y)), 100)
        self.node.create_timer(1 / 30, self._tick)

    def _tick(self):
        if self.filming:
            self._camera.publish(image_message(self._noise, self.node.get_clock().now().to_msg()))
        if self._driven:
            self._joystick.publish(Twist(linear=Vector3(x=0.25)))
        if self.place is not None:
            (odometry := Odometry()).pose.pose.position.x = self.place
            self._odometry.publish(odometry)

    def insist(self, service, kind=Trigger, **fields):
        self.until(lambda: self.listen(0.1) or self.call(kind, service, **fields).success)


@pytest.fixture
def graph(ros_domain, tmp_path):
    (tmp_path / "robot.yaml").write_text(yaml.safe_dump(ROBOT))
    return lambda **given: Running(record_graph(str(tmp_path / "robot.yaml"), str(tmp_path / "bags"), **given))


def test_episodes_survive_an_unplugged_camera_a_kill_and_a_full_disk(graph, tmp_path):
    bags = tmp_path / "bags"
    with graph(task="first") as nodes, Base() as base:
        assert not base.call(Trigger, "recorder/stop").success
        base.insist("recorder/start")
        assert not base.call(Trigger, "recorder/start").success
        base.listen(1.3)
        base.filming = False
        base.listen(0.5)
        base.filming = True
        base.listen(1.3)
        assert "0 dropped" in base.call(Trigger, "recorder/stop").message
        finished = (bags / "episode_000000.mcap").read_bytes()

        base.queries.publish(String(data="second"))
        base.insist("recorder/start")
        base.insist("recorder/discard")

        base.insist("recorder/start")
        base.listen(2)
        killed_at = time.time()
        nodes.processes["recorder"].kill()
        nodes.processes["recorder"].wait()
        assert killed_at - max(message.received for message in Storage(bags / "episode_000002.mcap")) < 1

    with graph() as nodes, Base() as base:
        base.insist("recorder/start")
        base.listen(1.8)
        room = (bags / "episode_000003.mcap").stat().st_size + 50_000  # the kernel refuses to write past this
        resource.prlimit(nodes.processes["recorder"].pid, resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
        base.until(lambda: base.said[-1].startswith("fault"))
        resource.prlimit(nodes.processes["recorder"].pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        base.insist("recorder/start")
        base.listen(1.3)

    assert (bags / "episode_000000.mcap").read_bytes() == finished
    assert (bags / "episode_000001.mcap.discarded").exists()
    with (bags / "episode_000004.mcap").open("rb") as file:  # closed by SIGTERM
        assert make_reader(file).get_summary().chunk_indexes
    with AnyReader([bags / "episode_000000.mcap"]) as reader:  # by the definitions in the file itself
        assert {reader.deserialize(data, c.msgtype).__msgtype__[-5:] for c, _, data in reader.messages()} == {
            "Twist",
            "Image",
        }
    import_data([bags], tmp_path / "data", ImportSettings(size=32))
    dataset = Dataset(tmp_path / "data")
    episodes = [dataset.episode(number) for number in dataset.numbers()]
    found = {(episode.source[13], episode.task) for episode in episodes}
    assert found == {("0", "first"), ("2", "second"), ("3", ""), ("4", "")}
    np.testing.assert_allclose(np.concatenate([episode.actions for episode in episodes]).mean(0), [0.25, 0], atol=0.02)


def test_exploring_needs_arming_and_ends_with_a_stop(graph):
    with graph(explore_s=1.5, workspace="-1,1,-1,1"), Base(driven=False) as base:
        base.until(lambda: base.listen(0.1) or "disarmed" in base.call(Trigger, "recorder/explore").message)
        base.insist("enable", SetBool, data=True)
        assert not base.obeyed
        for place, ending in ((0.0, "idle - saved"), (1.2, "outside the workspace"), (None, "no fresh base x")):
            base.place = 0.0
            base.insist("recorder/explore")
            base.until(lambda: base.obeyed and any(base.obeyed[-1]) and base.said[-1].startswith("recording"))
            base.place = place
            base.until(lambda: not base.said[-1].startswith("recording") and not any(base.obeyed[-1]))
            assert ending in base.said[-1]
        assert "no fresh base x on /odom" in base.call(Trigger, "recorder/explore").message
        assert np.abs(base.obeyed).max() <= 1
