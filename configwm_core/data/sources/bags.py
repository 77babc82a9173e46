"""Our recordings and any other rosbag2: which robot each is of, and what it holds of that robot."""

from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path

import numpy as np

from configwm_core.actions import Channel
from configwm_core.arrays import Array
from configwm_core.data.recording import absolute, needed_joints
from configwm_core.data.sources.bag import Bag, parse
from configwm_core.data.sources.replay import replay
from configwm_core.data.sources.states import joints_at, joints_in, poses_at
from configwm_core.data.sources.take import NO_ARM, ImportSettings, Take, Video, choose, sizes_of, spec_of
from configwm_core.errors import InputError
from configwm_core.progress import progress
from configwm_core.robot.description import Camera, Robot
from configwm_core.settings import validate

BASE_TIMEOUT_S = 0.5  # diff_drive_controller's default
TWIST = [f"{vector}.{axis}" for vector in ("linear", "angular") for axis in "xyz"]


def read_bags(paths: Sequence[Path], settings: ImportSettings) -> list[Take]:
    bags = [Bag(path) for path in progress(paths, "reading")]
    source = paths[0] if len(paths) == 1 else paths[0].parent
    if not any(bag.cameras for bag in bags):
        raise InputError(f"{source} holds no camera images: it is empty, damaged or not a bag")
    foreign = [bag for bag in bags if not bag.about and bag.cameras]
    guess = _guess_robot(foreign, settings, source) if foreign and not settings.robot else None
    stored = next((bag.about.robot for bag in bags if bag.about), None)
    takes = []
    for bag in bags:
        robot = settings.robot or (bag.about.robot if bag.about else guess or stored)
        assert robot is not None
        is_guess = robot is guess
        robot = _with_urdf(_with_options(robot, settings), bag, bags)
        _check_cameras(robot, bags, source)
        takes.append(_take(bag, robot, is_guess))
    return takes


def _take(bag: Bag, robot: Robot, is_guess: bool) -> Take:
    if missing := _missing(bag, robot):
        nothing = Video(np.zeros(0), np.zeros(0), lambda _: iter(()))
        return Take(bag.path.name, robot.action, nothing, np.zeros(0), note=f"left out: it has {missing}")
    topics = {name: _camera_topic(bag, camera) for name, camera in robot.cameras.items()}
    videos = {name: bag.video(topics[name], camera) for name, camera in robot.cameras.items()}
    sizes = sizes_of(videos)
    video = videos.pop(next(iter(robot.fixed_cameras)))
    joints = _joints(bag, robot, video.times)
    pose_topic = robot.arm.pose_topic if robot.arm else None
    poses = poses_at(bag.poses[absolute(pose_topic)], robot, video.times) if pose_topic else None
    return Take(
        name=bag.path.name,
        spec=robot.action,
        video=video,
        actions=replay(bag, robot, video.times, joints, poses),
        task=bag.about.task if bag.about else bag.task,
        note="; ".join(_notes(bag, robot, is_guess)),
        robot=None if is_guess else robot,
        sizes=sizes,
        views=videos,
        joints=joints,
        poses=poses,
    )


def _joints(bag: Bag, robot: Robot, times: Array) -> Array | None:
    """A robot that can do without joint states gets them only if they are sound."""
    if needed_joints(robot):
        return joints_at(bag, robot, times)
    try:
        return joints_at(bag, robot, times) if robot.joints else None
    except InputError:
        return None


def _missing(bag: Bag, robot: Robot) -> str:
    topics = [topic for camera in robot.cameras.values() if (topic := _camera_topic(bag, camera)) not in bag.cameras]
    commands = [absolute(command.obeyed) for command in robot.commands if not command.is_action]
    topics += [topic for topic in commands if topic not in bag.commands]
    if robot.arm and robot.arm.pose_topic and absolute(robot.arm.pose_topic) not in bag.poses:
        topics.append(absolute(robot.arm.pose_topic))
    if topics:
        return f"no messages on {topics[0]}"
    found = joints_in(bag, robot)
    if joints := [name for name in needed_joints(robot) if name not in found]:
        others = ", ".join(sorted(found)[:30]) or "none"
        return f"no position of {', '.join(joints)} on {absolute(robot.joint_states)} (joints there: {others})"
    return ""


def _notes(bag: Bag, robot: Robot, is_guess: bool) -> list[str]:
    notes = ["it was cut short, and is read as far as it goes"] if bag.storage.damaged else []
    if is_guess and bag.joint_states and any(axis.field == "linear.z" for axis in robot.axes):  # no base rises
        notes.append(NO_ARM)
    for camera in robot.cameras.values():
        topic = _camera_topic(bag, camera)
        if absolute(camera.topic) in bag.greyed - {topic}:
            notes.append(f"image_transport compressed {camera.topic} as grey, so {topic} is read: plan from it too")
    return notes


def _camera_topic(bag: Bag, camera: Camera) -> str:
    topic = absolute(camera.topic)
    if topic in bag.greyed and (raw := topic.removesuffix("/compressed")) in bag.cameras:
        return raw
    return f"{topic}/compressed" if topic not in bag.cameras and f"{topic}/compressed" in bag.cameras else topic


def _check_cameras(robot: Robot, bags: Sequence[Bag], source: Path) -> None:
    seen = {topic for bag in bags for topic in bag.cameras}
    for name, camera in robot.cameras.items():
        if not {topic := absolute(camera.topic), f"{topic}/compressed"} & seen:
            if len(robot.cameras) == 1:
                choose("camera", topic, seen, source)
            raise InputError(
                f"{source} has no frames of '{name}' on {topic}: its cameras are {', '.join(sorted(seen))}"
            )


def _with_options(robot: Robot, settings: ImportSettings) -> Robot:
    robot = robot.model_copy(update={"step_s": settings.step_s or robot.step_s})
    if not settings.camera:
        return robot
    if len(robot.cameras) > 1:
        raise InputError("the recording has several cameras: choose among them with --robot YAML, not --camera")
    camera = validate(Camera, robot.camera.model_dump() | {"topic": settings.camera}, "--camera")
    return robot.model_copy(update={"cameras": dict.fromkeys(robot.cameras, camera)})


def _with_urdf(robot: Robot, bag: Bag, bags: Sequence[Bag]) -> Robot:
    """The robot file's URDF, or else the bag's own. Of a bag in several files, only the first has the latched topic."""
    if not robot.arm or robot.arm.uses_pose or robot.arm.urdf:
        return robot
    topic = absolute(robot.arm.description_topic)
    beside = [other for other in bags if other.path.parent == bag.path.parent]
    for other in (bag, *beside, *bags):
        recorded = other.about.robot.arm if other.about else None
        if urdf := other.descriptions.get(topic) or (recorded.urdf if recorded else None):
            return robot.with_urdf(urdf)
    raise InputError(f"{bag.path} has no URDF on {topic}: give its file as the arm's 'urdf' in the robot file")


def _guess_robot(bags: Sequence[Bag], settings: ImportSettings, source: Path) -> Robot:
    """The only colour camera and the only Twist, with a channel for each of its fields that is ever used."""
    seen = {topic for bag in bags for topic in bag.cameras}
    greyed = {topic for bag in bags for topic in bag.greyed}
    usable = seen - (greyed & {f"{topic}/compressed" for topic in seen})
    colour = {topic for topic in usable if "depth" not in topic.lower() and f"{topic}/compressed" not in usable}
    camera = choose("camera", settings.camera, seen if settings.camera else colour, source)
    twists = {topic: log[0].type for bag in bags for topic, log in bag.commands.items() if "Twist" in log[0].type}
    if not twists:
        raise InputError(f"{source} has no Twist commands: describe the robot's commands in a file, --robot YAML")
    topic = choose("command", settings.command, twists, source)
    messages = (parse(message) for bag in bags for message in bag.commands.get(topic, ()))
    values = np.array([attrgetter(*TWIST)(getattr(message, "twist", message)) for message in messages])
    if not (used := np.flatnonzero(values.any(0))).size:
        raise InputError(f"every command on {topic} is zero: record while the robot is being driven")
    channels = [Channel(name=TWIST[i].replace(".", "_"), unit="m/s" if i < 3 else "rad/s") for i in used]
    fitted = spec_of(values[:, used], channels, 1).channels
    command = {
        "topic": topic,
        "type": twists[topic].rpartition("/")[2],
        "channels": [channel.model_dump() | {"field": TWIST[i]} for i, channel in zip(used, fitted, strict=True)],
        "driver_timeout_s": BASE_TIMEOUT_S,
    }
    return validate(Robot, {"camera": {"topic": camera}, "commands": [command]}, source)
