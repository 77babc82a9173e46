"""Our recordings and any other rosbag2: which robot each is of, and what it holds of that robot."""

from collections.abc import Sequence
from os.path import commonpath
from pathlib import Path

from configwm_core.data.account import Account
from configwm_core.data.recording import absolute, needed_joints
from configwm_core.data.sources.bag import Bag
from configwm_core.data.sources.bag_cameras import BagCameras, camera_topic
from configwm_core.data.sources.guessing import TWIST, colour_cameras, guess_robot, twist_values
from configwm_core.data.sources.replay import Replay
from configwm_core.data.sources.splits import check_metadata, join_files
from configwm_core.data.sources.states import joints_in, measured_state
from configwm_core.data.sources.take import NO_ARM, Damaged, ImportSettings, Take, choose, sizes_of
from configwm_core.errors import InputError
from configwm_core.progress import progress
from configwm_core.robot.description import Camera, Robot
from configwm_core.settings import validate


def read_bags(paths: Sequence[Path], settings: ImportSettings, account: Account) -> list[Take]:
    source = paths[0] if len(paths) == 1 else Path(commonpath([path.absolute() for path in paths]))
    if not (bags := join_files(_read_files(paths, account))):
        return []
    if not any(bag.cameras for bag in bags):
        raise InputError(_no_camera(bags, source))
    settings = settings.model_copy(update={"camera": _chosen_camera(bags, settings.camera, source)})
    foreign = [bag for bag in bags if not bag.about and bag.cameras]
    guess = guess_robot(foreign, settings, source) if foreign and not settings.robot else None
    stored = next((bag.about.robot for bag in bags if bag.about), None)
    takes, cameras = [], BagCameras(bags, settings.latency_s, account)
    for bag in bags:
        robot = settings.robot or (bag.about.robot if bag.about else guess or stored)
        assert robot is not None
        is_guess = robot is guess
        robot = _with_urdf(_with_options(robot, settings), bag, bags)
        _check_cameras(robot, bags, source)
        try:
            takes.append(_take(bag, robot, is_guess, cameras, account))
        except Damaged as damage:
            frames = bag.cameras.get(camera_topic(bag, robot.camera))
            commands = sum(len(bag.commands.get(absolute(command.obeyed), ())) for command in robot.commands)
            account.skip(str(bag.path), damage.reason, len(frames.received) if frames else 0, commands)
    return takes


def _read_files(paths: Sequence[Path], account: Account) -> list[Bag]:
    files = []
    for path in progress(paths, "reading"):
        try:
            files.append(file := Bag(path))
        except Damaged as damage:
            account.skip(str(path), damage.reason)
            continue
        if file.is_damaged:
            account.note(path, "it is damaged or was cut short, and is read as far as it goes")
        if file.broken:
            account.note(path, f"{file.broken:,} of its messages are not whole, and are left out")
        if file.dropped:
            account.note(path, f"the recorder had dropped {file.dropped} messages")
        if file.was_reset:
            account.note(path, "its clock was set back, so what follows is read as a later recording")
    check_metadata(files, account)
    return files


def _no_camera(bags: Sequence[Bag], source: Path) -> str:
    count = sum(bag.count for bag in bags)
    topics = ", ".join(sorted({topic for bag in bags for topic in bag.topics})[:10])
    if any(bag.is_damaged for bag in bags):
        return f"{source} is damaged, and the {count:,} messages before the damage hold no camera images"
    what, whose = ("is a sound bag", "its") if len(bags) == 1 else ("holds sound bags", "their")
    return f"{source} {what} with no camera images among {whose} {count:,} messages on {topics}: record a camera"


def _take(bag: Bag, robot: Robot, is_guess: bool, cameras: BagCameras, account: Account) -> Take:
    if missing := _missing(bag, robot):
        raise Damaged(bag.path, f"it has {missing}")
    replay = Replay(bag, robot)
    videos = {name: cameras.video(bag, robot, camera, replay) for name, camera in robot.cameras.items()}
    sizes = sizes_of(videos)
    video = videos.pop(next(iter(robot.fixed_cameras)))
    joints, poses = measured_state(bag, robot, video.times)
    for reason, count in replay.rejected.items():
        account.commands.discard(count, reason)
        account.note(bag.path, f"commands left out: {reason}")
    for remark in _unused(bag, robot, is_guess):
        account.note(bag.path.name, remark)
    return Take(
        name=bag.path.name,
        spec=robot.action,
        video=video,
        actions=replay.actions(video.times, joints, poses),
        commands=replay.spans,
        task=bag.about.task if bag.about else bag.task,
        robot=None if is_guess else robot,
        sizes=sizes,
        views=videos,
        joints=joints,
        poses=poses,
    )


def _missing(bag: Bag, robot: Robot) -> str:
    topics = [topic for camera in robot.cameras.values() if (topic := camera_topic(bag, camera)) not in bag.cameras]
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


def _unused(bag: Bag, robot: Robot, is_guess: bool) -> list[str]:
    """What the bag holds of cameras and commands that `robot` has no place for."""
    remarks = []
    if is_guess and bag.joint_states and any(axis.field == "linear.z" for axis in robot.axes):  # no base rises
        remarks.append(NO_ARM)
    used = {camera_topic(bag, camera).removesuffix("/compressed") for camera in robot.cameras.values()}
    if cameras := sorted({topic.removesuffix("/compressed") for topic in colour_cameras([bag])} - used):
        remarks.append(f"its other cameras are left out: {', '.join(cameras)}")
    if topics := sorted(set(bag.commands) - {absolute(command.obeyed) for command in robot.commands}):
        remarks.append(f"its other topics that may hold commands are left out: {', '.join(topics)}")
    for command in robot.commands:
        if command.type.startswith("Twist") and not is_guess:
            driven = {TWIST[column] for column in twist_values(bag, absolute(command.obeyed)).nonzero()[1]}
            if fields := sorted(driven - {str(axis.field) for axis in command.channels}):
                remarks.append(f"{command.obeyed} also drives {', '.join(fields)}, which the robot file leaves out")
    return remarks


def _chosen_camera(bags: Sequence[Bag], wanted: str | None, source: Path) -> str | None:
    """The topic that --camera means: it may give only a part, such as `top`."""
    seen = {topic for bag in bags for topic in bag.cameras}
    if not wanted or absolute(wanted) in seen:
        return wanted and absolute(wanted)
    return choose("camera", wanted, colour_cameras(bags), source)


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
