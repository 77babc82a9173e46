"""Two cameras through the real planner and guard. The second is a stand-in that stamps as usb_cam 0.8.1 does."""

from pathlib import Path

import pytest
import yaml

pytest.importorskip("rclpy")

import numpy as np
from rclpy.time import Time
from rig import as_hardware, robot_file, running
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger

from configwm_ros.wiring.messages import NEWEST, image_message


class UsbCam:
    """Its stamps are whole microseconds, and early by the fraction of a second at which it started."""

    def __init__(self, node, early_s):
        self.late_s, self.is_frozen = 0.0, False
        self._node, self._early_s, self._count = node, early_s, 0
        self._publisher = node.create_publisher(Image, "/side", NEWEST)
        self._timer = node.create_timer(0.05, self._publish)

    def close(self):
        self._node.destroy_timer(self._timer)
        self._node.destroy_publisher(self._publisher)

    def _publish(self):
        self._count += not self.is_frozen
        taken_ns = self._node.get_clock().now().nanoseconds - round((self._early_s + self.late_s) * 1e9)
        stamp = Time(nanoseconds=taken_ns // 1000 * 1000).to_msg()
        self._publisher.publish(image_message(np.full((24, 32, 3), self._count % 256, np.uint8), stamp))


@pytest.fixture
def rig(ros_domain, tmp_path):
    cameras = {"front": {"topic": "image"}, "side": {"topic": "/side"}, "wrist": {"topic": "/wrist", "fixed": False}}
    path = robot_file(tmp_path, max_age_s=0.6)
    settings = yaml.safe_load(Path(path).read_text())
    settings.pop("camera", None)
    Path(path).write_text(yaml.safe_dump(settings | {"cameras": cameras}))
    with running(as_hardware(path, offset=60, rate_hz=15)) as rig:
        rig.arm()
        rig.until(lambda: rig.truth)
        yield rig


def assert_fault(rig, reason):
    rig.until(lambda: rig.status == "fault", 20)
    rig.until_quiet()
    assert rig.speed == 0 and reason in rig.statuses[-1] and "/side" in rig.statuses[-1]


def test_every_fixed_camera_must_be_there_on_time_and_alive(rig, tmp_path):
    rig.ask("the red block")
    assert_fault(rig, "no camera frames")
    assert not rig.commands

    camera = UsbCam(rig.node, early_s=0.2)
    rig.drive()
    camera.late_s = 0.7
    assert_fault(rig, "s old")
    camera.late_s = 0.4
    rig.listen(0.6)
    rig.ask("the red block")
    assert_fault(rig, "s apart")

    camera.close()
    camera = UsbCam(rig.node, early_s=0.9)  # restarted
    rig.new_scene()
    rig.drive()
    camera.is_frozen = True
    assert_fault(rig, "frozen")

    camera.is_frozen = False
    rig.until(lambda: rig.call(Trigger, "capture_goal").success)
    set_goal = pytest.importorskip("configwm_interfaces.srv").SetGoal
    assert rig.call(set_goal, "set_goal", save_as="here").success
    assert rig.call(set_goal, "set_goal", name="here", save_as="again").success
    saved = {path.name for path in (tmp_path / "ros_home" / "configwm" / "goals").iterdir()}
    assert saved == {"here.png", "here.side.png", "again.png", "again.side.png"}
