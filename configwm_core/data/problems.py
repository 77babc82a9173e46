"""What in a dataset's figures stands in the way of training, each with its fix. `found` is `Survey.figures()`."""

from typing import Any

from configwm_core.actions import ActionSpec
from configwm_core.data.arm_inspection import Following, following_problem
from configwm_core.data.inspection import Survey
from configwm_core.robot.description import Robot

MIN_STEPS = 3000
MIN_ARM_MINUTES = 5
MOST_LISTED = 5  # episodes, or shifts
CAMERA_MOVES = (
    "the camera moves, as one on the wrist does, and a model needs a fixed one: import another with --camera, or "
    "give this one 'fixed: false' in the robot file"
)
Checks = dict[str, Any]  # the text of each problem, and whether it applies


def problems(found: dict[str, Any], survey: Survey) -> list[str]:
    checks = _rate_checks(found, survey.spec)
    if survey.spec.channels:  # plain video is only labelled
        checks = (_arm_checks(found, survey.arm) if survey.arm else _driving_checks(found, survey.spec)) | checks
    return _that_apply(checks) + picture_problems(found, survey)


def picture_problems(found: dict[str, Any], survey: Survey) -> list[str]:
    """Those that each camera can have by itself."""
    faults = [f"{damage}: delete it, or label again if it is the masks" for damage in found["damaged"]]
    if found["blank"]:
        faults.append(f"the picture is blank in {_episodes(found['blank'])}: delete what the camera did not see")
    if found["camera_moves"]:  # every other measure of the picture then misleads
        return [*faults, CAMERA_MOVES]
    if found["carried"]:
        faults.append(f"the camera moves in {_episodes(found['carried'])}: fix it firmly, and delete what it took then")
    faults += [_shift_problem(**shift) for shift in found["shifts"][:MOST_LISTED]]
    if later := [shift["episode"] for shift in found["shifts"][MOST_LISTED:]]:
        faults.append(f"the camera was shifted again in or before {_episodes(later)}")
    return faults + _that_apply(_response_checks(found, survey))


def _that_apply(checks: Checks) -> list[str]:
    return [text for text, applies in checks.items() if applies]


def _episodes(numbers: list[int]) -> str:
    numbers = list(dict.fromkeys(numbers))
    more = f" and {len(numbers) - MOST_LISTED} more" if len(numbers) > MOST_LISTED else ""
    return f"episode{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:MOST_LISTED]))}{more}"


def _shift_problem(episode: int, frame: int, pixels: float | None) -> str:
    when = f"in episode {episode}, shortly before frame {frame}" if frame else f"before episode {episode}"
    what = f"was shifted by {pixels:.0f} px" if pixels else "got another view"
    return f"the camera {what} {when}: fix it firmly, and keep only the episodes of the view that the robot will have"


def _response_checks(found: dict[str, Any], survey: Survey) -> Checks:
    step_s, delay, frozen = survey.spec.step_s, found["delay_s"] or 0, found["frozen"]
    where = f"many driven steps of {_episodes(frozen)}" if frozen else f"{found['repeated']:.0%} of driven steps"
    checks = {
        f"the picture stays the same in {where}: the camera freezes, or the robot is stuck or out of view": (
            frozen or (found["repeated"] > 0.2 and not found["blank"])
        )
    }
    if any(channel.kind == "torque" for channel in survey.spec.channels):  # a torque says little about the speed
        return checks
    cause, causes = ("the joint states", "joint states") if survey.arm else ("its command", "commands")
    own = "its own" if survey.arm else "those that the robot obeyed"
    late_s = (0.75 if survey.arm else 1.25) * step_s  # a command takes a while to act; a measurement does not
    checks |= {
        f"motion does not follow the {causes}: check that the camera sees the robot and nothing else that moves much, "
        f"and that the {causes} are {own}": found["explained"] is not None and found["explained"] < 0.05,
        f"motion does not follow the {causes} in {_episodes(found['unrelated'])}, as it does in the others: check "
        f"that they are {own}, or delete what is wrong": found["unrelated"],
        f"motion comes {delay:.2f} s after {cause}: add that to the camera's 'delay_s' in the robot file, and "
        "import again with --robot into a new folder": delay > late_s,
        f"motion comes {-delay:.2f} s before {cause}: the camera's stamps are early, so set its 'use_stamps' to "
        "false or lower its 'delay_s'": delay < -0.5 * step_s,
    }
    if odd := found["out_of_step"]:
        late = max((it["late_s"] for it in odd), key=abs)
        text = (
            f"the pictures of {_episodes([it['episode'] for it in odd])} are {'up to ' * (len(odd) > 1)}"
            f"{abs(late):.1f} s {'later' if late > 0 else 'earlier'} than the others': check that recording's clock, "
            "or delete it"
        )
        checks[text] = True
    return checks


def _rate_checks(found: dict[str, Any], spec: ActionSpec) -> Checks:
    rate = found["camera_hz"]
    return {
        f"the camera gives {rate or 0:.1f} Hz, under a frame a step: speed it up, or import with a longer --step": (
            rate and rate * spec.step_s < 0.9
        ),
        f"{found['gaps']} gaps lost {found['gap_s']:.1f} s: check the camera's cable, QoS and DDS profile": (
            found["gap_s"] > 0.05 * 60 * found["minutes"]
        ),
    }


def _driving_checks(found: dict[str, Any], spec: ActionSpec) -> Checks:
    """A model that learns all its dynamics from the data must see every action often."""
    steps = found["frames"] - found["episodes"]
    checks = {
        f"only {steps} steps: record at least {MIN_STEPS}, and five times that for pushing": steps < MIN_STEPS,
        f"the robot is idle {found['idle']:.0%} of the time: stop the episode when you stop driving": (
            found["idle"] > 0.5
        ),
    }
    for channel in spec.channels:
        share = found["coverage"].get(channel.name, 1)  # one that is not used is ignored
        text = f"{channel.name} covers {share:.0%} of its range: use all speeds and both ways, or narrow its limits"
        checks[text] = share < (0.2 if channel.kind == "grip" else 0.6)
    for name, share in found["moving"].items():
        checks[f"the {name} moves in {share:.1%} of steps: move it more often"] = share < 0.05
    return checks


def _arm_checks(found: dict[str, Any], robot: Robot) -> Checks:
    """A person pauses, uses little of most joints' ranges, and leaves a bowl where it is. None of that does harm."""
    minutes, moving = found["minutes"], found["moving"]
    checks = {
        f"only {minutes:.1f} minutes: record at least {MIN_ARM_MINUTES}, and better 15": minutes < MIN_ARM_MINUTES,
        f"the hand is still {found['idle']:.0%} of the time: pick and place more often": found["idle"] > 0.9,
        "no labelled object ever moves: pick them up and place them": moving and not any(moving.values()),
    }
    for axis in robot.axes:
        if axis.kind == "grip":
            text = f"{axis.name} never opens and closes: grasp things, or narrow its limits"
            checks[text] = found["coverage"].get(axis.name, 0) < 0.2
        if fit := found["following"].get(axis.name):
            problem = following_problem(axis, Following(**fit))
            checks[problem] = bool(problem)
    return checks
