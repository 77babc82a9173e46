"""Whether new episodes may join a dataset: its arrays must mean the same in every episode."""

from dataclasses import replace

import numpy as np

from configwm_core.actions import ActionSpec, Channel
from configwm_core.arrays import WHOLE
from configwm_core.data.dataset import Header
from configwm_core.data.frame_format import FIRST_JPEG_VERSION, SHAPE_TOLERANCE
from configwm_core.data.sources.take import Take
from configwm_core.errors import InputError
from configwm_core.robot.arm import Arm
from configwm_core.robot.description import Robot

KINEMATICS_TOLERANCE = 1e-4  # metres, and radians
MAX_OUTSIDE = 0.05  # the share of a channel's values that may lie far outside its limits
FAR = 10  # times a range that is no physical limit: that of a velocity, or one that was fitted to the data


def conformed(take: Take, spec: ActionSpec, keep_step: bool) -> Take:
    """`take` with the actions of `spec`, where no robot file says otherwise and nothing changes its meaning.

    Columns are put in the order of their names, and a plain video of any rate takes the dataset's step.
    """
    if not take.spec.channels and not spec.channels and not keep_step:
        return replace(take, spec=spec)
    own, wanted = ([_meaning(channel) for channel in each.channels] for each in (take.spec, spec))
    if take.robot or sorted(own) != sorted(wanted) or take.spec.step_s != spec.step_s:
        return take
    return replace(take, spec=spec, actions=take.actions[:, [own.index(channel) for channel in wanted]])


def check_limits(take: Take, spec: ActionSpec) -> None:
    """Refuse actions far outside the limits of the robot file, or else of the dataset: their unit is another."""
    for channel, values in zip((take.spec if take.robot else spec).channels, take.actions.T, strict=True):
        if not take.robot:
            margin = FAR * np.abs([spec.low, spec.high]).max()
        elif channel.is_held:
            margin = max(channel.high - channel.low, 2 * np.pi if channel.unit == "rad" else 0)
        else:
            margin = FAR * (channel.high - channel.low)
        if ((values < channel.low - margin) | (values > channel.high + margin)).sum() > MAX_OUTSIDE * len(values):
            fix = "check its 'unit' and limits in the robot file, or --units" if take.robot else "choose a new folder"
            raise InputError(
                f"in {take.name}, {channel.name} goes from {np.nanmin(values):.3g} to {np.nanmax(values):.3g}, far "
                f"outside its limits of {channel.low:g} to {channel.high:g}, so its unit is another: {fix}"
            )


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


def _meaning(channel: Channel) -> tuple[str, str, str]:
    return channel.name, channel.unit, "position" if channel.is_held else channel.kind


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
            camera = f" from '{name}'" if len(new.sizes) > 1 else ""
            return f"pictures of {width}x{height}{camera}, and not of the shape of {old_width}x{old_height}"
    return ""
