"""What in a dataset's figures stands in the way of training, each with its fix. `found` is `Survey.figures()`."""

from typing import Any

from configwm_core.actions import ActionSpec
from configwm_core.data.arm_inspection import Following, following_problem
from configwm_core.data.inspection import Survey
from configwm_core.robot.description import Robot

MIN_STEPS = 3000
MIN_ARM_MINUTES = 5
Checks = dict[str, Any]  # the text of each problem, and whether it applies


def problems(found: dict[str, Any], survey: Survey) -> list[str]:
    play = _arm_checks(found, survey.arm) if survey.arm else _driving_checks(found, survey.spec)
    checks = play | _rate_checks(found, survey.spec)
    return [text for text, applies in checks.items() if applies] + picture_problems(found, survey)


def picture_problems(found: dict[str, Any], survey: Survey) -> list[str]:
    """Those that each camera can have by itself."""
    step_s, delay = survey.spec.step_s, found["delay_s"] or 0
    direct = all(channel.kind != "torque" for channel in survey.spec.channels)  # a torque says little about the speed
    cause, causes = ("the joint states", "joint states") if survey.arm else ("its command", "commands")
    late_s = (0.75 if survey.arm else 1.25) * step_s  # a command takes a while to act; a measurement does not
    checks = {
        f"the picture stays the same in {found['repeated']:.0%} of driven steps: the camera freezes, or the robot "
        "is stuck or out of view": found["repeated"] > 0.2,
        f"motion does not follow the {causes}: check that the camera is fixed, sees the robot and nothing else that "
        f"moves much, and that the {causes} are {'its own' if survey.arm else 'those that the robot obeyed'}": (
            direct and found["explained"] is not None and found["explained"] < 0.05
        ),
        f"motion comes {delay:.2f} s after {cause}: add that to the camera's 'delay_s' in the robot file, and "
        "import again with --robot into a new folder": direct and delay > late_s,
        f"motion comes {-delay:.2f} s before {cause}: the camera's stamps are early, so set its 'use_stamps' to "
        "false or lower its 'delay_s'": direct and delay < -0.5 * step_s,
    }
    return [text for text, applies in checks.items() if applies]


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
        share = found["coverage"][channel.name]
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
            checks[text] = found["coverage"][axis.name] < 0.2
        if fit := found["following"].get(axis.name):
            problem = following_problem(axis, Following(**fit))
            checks[problem] = bool(problem)
    return checks
