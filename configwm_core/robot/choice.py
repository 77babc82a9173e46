"""Which robot the nodes drive: that of a robot file, or that of a model's simulated world."""

from typing import Literal

from configwm_core.actions import ActionSpec
from configwm_core.errors import InputError
from configwm_core.model.manifest import Manifest, read_manifest
from configwm_core.robot.description import Axis, Command, Robot, load_robot

LOCKSTEP_AGE_S = 120.0
PRACTICE_SPEED = 0.5  # of the hand's limit


def simulated_robot(spec: ActionSpec) -> Robot:
    """The robot of a simulated world that has no robot file. All its topics are in the nodes' namespace."""
    planar = [(channel.name, channel.kind) for channel in spec.channels] == [("x", "velocity"), ("y", "velocity")]
    axes = [
        Axis(
            **channel.model_dump()
            | ({"field": f"linear.{channel.name}"} if planar else {})
            | ({"joint": channel.name, "damping": 0.15} if channel.kind == "torque" else {})
        )
        for channel in spec.channels
    ]
    kind: Literal["TwistStamped", "Float64MultiArray"] = "TwistStamped" if planar else "Float64MultiArray"
    command = Command(topic="command", type=kind, channels=tuple(axes), driver_timeout_s=0.5)
    return Robot(step_s=spec.step_s, commands=(command,), joint_states="joint_states")


def choose_robot(robot: str, model: str, lockstep: bool = False) -> Robot:
    """The robot file, checked against the model if there is one; without a file, the model's own world."""
    if not robot:
        manifest = read_manifest(model)
        if manifest.world is None:
            raise InputError(f"the model '{model}' is not of a simulated world: give its robot file, robot:=YAML")
        simulated = fitted_robot(manifest.robot or simulated_robot(manifest.action), manifest)
        return simulated.model_copy(update={"max_age_s": LOCKSTEP_AGE_S}) if lockstep else simulated
    if lockstep:
        raise InputError("only the simulator can wait in lockstep: leave out 'lockstep' or 'robot'")
    loaded = load_robot(robot)
    if not model:
        return loaded
    manifest = read_manifest(model)
    loaded.check_model(manifest.action)
    return fitted_robot(loaded, manifest)


def model_refusal(model: str) -> str:
    """Why this model must never drive a robot, if training found it unfit."""
    if not model or (manifest := read_manifest(model)).verdict != "unfit":
        return ""
    return f"the model is unfit to drive a robot: {'; '.join(manifest.problems) or 'train it again'}"


def fitted_robot(robot: Robot, manifest: Manifest) -> Robot:
    robot = robot.fitted(manifest.robot, manifest.workspace)
    if not robot.arm or manifest.verdict != "practice":
        return robot
    arm = robot.arm.model_copy(update={"max_speed": PRACTICE_SPEED * robot.arm.max_speed})
    return robot.model_copy(update={"arm": arm})
