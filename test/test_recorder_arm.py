"""The real recorder, over DDS, beside a stand-in for an arm with two cameras."""

import numpy as np
import pytest
import yaml

pytest.importorskip("rclpy")
from bags import channel, urdf
from geometry_msgs.msg import PoseStamped, Twist
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import Float64MultiArray, String
from std_srvs.srv import Trigger

from configwm_core.data.dataset import Dataset
from configwm_core.data.importing import import_data
from configwm_core.data.sources.bag import Bag
from configwm_core.data.sources.take import ImportSettings
from configwm_ros.client import Client
from configwm_ros.graph import Running, record_graph
from configwm_ros.wiring.messages import LATCHED, image_message

CAMERAS = {"front": {"topic": "/front"}, "top": {"topic": "/top", "crop": [0.5, 0, 1, 1]}}
COMMAND = {"topic": "/arm", "type": "Float64MultiArray", "channels": [channel("elbow"), channel("grip", "grip")]}
SERVO = {"topic": "/servo", "type": "Twist", "channels": [{"name": "x", "field": "linear.x", "unit": "m/s"}]}
HALF_LIT = np.hstack([np.zeros((48, 32, 3), np.uint8), np.full((48, 32, 3), 200, np.uint8)])


class Arm(Client):
    """Publishes only what is in `up`. Its own joint states come at 1 kHz, and its gripper's at 20 Hz."""

    def __init__(self):
        super().__init__()
        self.up = {"/front"}
        topics = {"/front": Image, "/top": Image, "/arm": Float64MultiArray, "/pose": PoseStamped, "/servo": Twist}
        self._publishers = {topic: self.node.create_publisher(kind, topic, 5) for topic, kind in topics.items()}
        self._states = self.node.create_publisher(JointState, "/joint_states", 100)
        self.description = self.node.create_publisher(String, "/robot_description", LATCHED)
        self.node.create_timer(0.05, self._slow)
        self.node.create_timer(0.01, self._fast)

    def refuses(self, cause):
        self.until(lambda: self.listen(0.1) or cause in self._start().message, 20)

    def record(self, seconds):
        self.until(lambda: self.listen(0.1) or self._start().success, 20)
        self.listen(seconds)
        return self.call(Trigger, "recorder/stop").message

    def _start(self):
        return self.call(Trigger, "recorder/start")

    def _slow(self):
        stamp = self.node.get_clock().now().to_msg()
        (pose := PoseStamped()).pose.position.x, pose.pose.orientation.w, pose.header.stamp = 0.3, 1.0, stamp
        picture = image_message(HALF_LIT, stamp)
        messages = {
            "/front": picture,
            "/top": picture,
            "/arm": Float64MultiArray(data=[0.5, 0.2]),
            "/pose": pose,
            "/servo": Twist(),
        }
        for topic in self.up & messages.keys():
            self._publishers[topic].publish(messages[topic])
        if "grip" in self.up:
            self._publish(grip=0.25)
        if "zeros" in self.up:
            self._publish(pan=0.0, elbow=0.0)

    def _fast(self):
        for _ in range(10 * ("joints" in self.up)):
            self._publish(pan=1.0, elbow=0.5)

    def _publish(self, **positions):
        state = JointState(name=list(positions), position=list(positions.values()))
        state.header.stamp = self.node.get_clock().now().to_msg()
        self._states.publish(state)


def recorder(folder, **robot):
    (folder / "robot.yaml").write_text(yaml.safe_dump({"commands": [COMMAND]} | robot))
    return Running(record_graph(str(folder / "robot.yaml"), str(folder / "bags")))


def imported(folder):
    import_data([folder / "bags"], folder / "data", ImportSettings(size=32))
    return Dataset(folder / "data")


def test_an_arm_is_recorded_only_when_all_of_it_is_there(ros_domain, tmp_path):
    with recorder(tmp_path, cameras=CAMERAS, arm={"tool_frame": "tool"}), Arm() as arm:
        arm.refuses("no camera frames on /top")
        arm.up |= {"/top", "/arm"}
        arm.refuses("no URDF on /robot_description")
        arm.description.publish(String(data="<robot"))
        arm.refuses("not a valid URDF")
        arm.description.publish(String(data=urdf()))
        arm.refuses("no position of elbow, grip, pan on /joint_states")
        arm.up |= {"joints", "zeros"}
        arm.refuses("no position of grip on")
        arm.listen(0.5)
        arm.up.add("grip")
        arm.refuses("joint_state_publisher")
        arm.up.remove("zeros")
        assert "0 dropped" in arm.record(2)
    bag = Bag(tmp_path / "bags/episode_000000.mcap")
    counts = {names: len(series.received) for (_, names), series in bag.joint_states.items()}
    frames = len(bag.cameras["/top/compressed"].received)
    assert frames > 25 and counts["grip",] > 0.9 * frames and frames < counts["pan", "elbow"] < 600
    dataset = imported(tmp_path)
    assert dataset.header.robot.arm.urdf == urdf()
    assert dataset.header.sizes == {"front": (64, 48), "top": (64, 48)}
    assert np.min(dataset.episode(0).frames) < 10 and np.min(dataset.by_camera()["top"].episode(0).frames) > 190
    np.testing.assert_allclose(dataset.motion(0).joints - [0.5, 0.25, 1], 0, atol=1e-6)


def test_a_pose_topic_is_recorded(ros_domain, tmp_path):
    with recorder(tmp_path, camera={"topic": "/front"}, arm={"pose_topic": "/pose"}, commands=[SERVO]), Arm() as arm:
        arm.up |= {"/servo"}
        arm.refuses("PoseStamped on /pose")
        arm.up.add("/pose")
        arm.record(1.5)
    np.testing.assert_allclose(imported(tmp_path).motion(0).poses - [0.3, 0, 0, 0, 0, 0, 1], 0, atol=1e-6)
