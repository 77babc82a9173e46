"""Whether new episodes may join a dataset: its arrays must mean the same in every episode."""

import numpy as np

from configwm_core.arrays import WHOLE
from configwm_core.data.dataset import Header
from configwm_core.data.frame_format import FIRST_JPEG_VERSION
from configwm_core.robot.arm import Arm
from configwm_core.robot.description import Robot

SHAPE_TOLERANCE = 0.02  # of a picture's width over its height
KINEMATICS_TOLERANCE = 1e-4  # metres, and radians


def difference(new: Header, old: Header) -> str:
    """What `new` has that `old` does not, as in 'the joints a, b, and not a', or nothing if the two fit."""
    for describe in (_actions, _cameras, _hand):
        if describe(new) != describe(old):
            return f"{describe(new)}, and not {describe(old)}"
    if old.format_version >= FIRST_JPEG_VERSION and (shape := _other_shape(new, old)):
        return shape
    if not new.robot or not old.robot:
        return ""
    if new.robot.joints != old.robot.joints:
        return f"the joints {', '.join(new.robot.joints) or 'none'}, and not {', '.join(old.robot.joints) or 'none'}"
    if not new.robot.arm or not old.robot.arm:
        return ""
    if new.robot.arm.urdf and not _same_kinematics(new.robot.arm, old.robot.arm):
        return "a URDF with other kinematics"
    return _other_view(new.robot, old.robot) or _other_shape(new, old)


def _actions(header: Header) -> str:
    return f"the actions {header.action.summary}"


def _cameras(header: Header) -> str:
    """The name of an only camera is stored nowhere but in the header, so it may differ."""
    cameras = header.robot.cameras if header.robot else {}
    first = next(iter(header.robot.fixed_cameras)) if header.robot else ""
    described = []
    for name in sorted(cameras, key=lambda name: (name != first, name)):
        carried = "" if cameras[name].fixed else " (not fixed)"
        cropped = "" if cameras[name].crop == WHOLE else f" with the crop {list(cameras[name].crop)}"
        described.append((name if len(cameras) > 1 else "one camera") + carried + cropped)
    return f"the cameras {', '.join(described)}" if len(cameras) > 1 else "".join(described) or "one camera"


def _hand(header: Header) -> str:
    if not header.robot or not (arm := header.robot.arm):
        return "a robot without an 'arm' section"
    return "an arm with a pose topic" if arm.uses_pose else f"an arm with the tool frame {arm.tool_frame}"


def _same_kinematics(new: Arm, old: Arm) -> bool:
    """Two URDFs may differ in anything else, such as the paths of their meshes."""
    ours, theirs = new.kinematics(), old.kinematics()
    if ours.joints != theirs.joints:
        return False
    samples = np.random.default_rng(0).uniform(-1, 1, (8, len(ours.joints)))
    return all(np.allclose(ours.pose(angles), theirs.pose(angles), 0, KINEMATICS_TOLERANCE) for angles in samples)


def _other_view(new: Robot, old: Robot) -> str:
    """An arm's model is calibrated to each camera."""
    for name, camera in new.cameras.items():
        topics = [each.topic.removesuffix("/compressed") for each in (camera, old.cameras.get(name, old.camera))]
        if topics[0] != topics[1]:
            return f"the camera {topics[0]}, and not {topics[1]}"
    return ""


def _other_shape(new: Header, old: Header) -> str:
    """A camera that is set to another shape sees another part of the scene."""
    for name, (width, height) in new.sizes.items():
        old_width, old_height = next(iter(old.sizes.values())) if len(old.sizes) == 1 else old.sizes.get(name, (0, 0))
        if abs(width * old_height - height * old_width) > SHAPE_TOLERANCE * width * old_height:
            return f"pictures of {width}x{height} from '{name}', and not of the shape of {old_width}x{old_height}"
    return ""
