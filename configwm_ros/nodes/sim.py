"""The simulator node: a MuJoCo world behind the same topics as a robot, in real time."""

import json
import random
import time
from collections import deque
from typing import Any

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt
from sensor_msgs.msg import Image as ImageMessage
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

import configwm_sim
from configwm_core.arrays import Image
from configwm_core.errors import InputError
from configwm_core.model.manifest import read_manifest
from configwm_core.robot.commands import read_command
from configwm_core.settings import Settings
from configwm_core.status import Status
from configwm_ros.graph import DEFAULT_WORLD
from configwm_ros.wiring.messages import LATCHED, NEWEST, image_message, message_type
from configwm_ros.wiring.node import Node, run
from configwm_sim.stage import open_stage

NEXT_SCENE_S = 5.0  # after every object has reached its place
MAX_CATCH_UP_S = 1.0
JOINT_RATE_HZ = 60.0  # of an arm's joint states, whatever the camera does
GUARD_LAG_S = 0.02  # in lockstep, a command that follows a plan sooner may still be of the plan before


class Parameters(Settings):
    world: str = ""
    model: str = ""
    distractors: NonNegativeInt = 0
    seed: NonNegativeInt = 0
    offset: PositiveInt = 25
    task: str = "tidy"  # in a world with free goals, in place of `offset`
    object: str = ""  # in a world with one object: which, such as "red block"
    width: int | None = Field(None, ge=32, le=1920)  # by default the world's own
    height: int | None = Field(None, ge=32, le=1080)
    rate_hz: float = Field(30.0, ge=1, le=200)
    lockstep: bool = False
    delay_s: NonNegativeFloat = Field(0.0, le=5)  # this and the next two make the camera fail on purpose
    drop: float = Field(0.0, ge=0, le=1)
    freeze: bool = False


class SimNode(Node[Parameters]):
    live_parameters = ("delay_s", "drop", "freeze")

    def __init__(self) -> None:
        super().__init__("sim", Parameters)
        params = self.params
        manifest = read_manifest(params.model) if params.model else None
        world = params.world or (manifest.world if manifest else DEFAULT_WORLD)
        if world == "so101" and manifest and (manifest.world or "").startswith("so101:"):
            world = manifest.world  # with the model's cameras
        if not world or world.partition(":")[0] not in configwm_sim.WORLDS:
            raise InputError(f"no world '{world}': choose from {', '.join(configwm_sim.WORLDS)}")
        self._stage = open_stage(world, params.distractors, params.height, params.width)
        self.env, robot = self._stage.env, self._stage.robot
        if manifest:
            robot.check_model(manifest.action)
        self._command, self._seed = robot.commands[0], params.seed
        self._random, self._in_transit = random.Random(params.seed), deque[tuple[float, str, Any]]()
        self._status, self._status_at, self._planned_at = "", 0.0, np.inf

        self._images = {
            name: self.create_publisher(ImageMessage, camera.topic, NEWEST) for name, camera in robot.cameras.items()
        }
        self._joints = self.create_publisher(JointState, robot.joint_states, NEWEST)
        self._goals = self.create_publisher(ImageMessage, "goal_image", LATCHED)
        self._truth = self.create_publisher(String, "sim/truth", NEWEST)
        self._new_scene()
        self.create_subscription(message_type(self._command), self._command.topic, self._on_command, NEWEST)
        self.create_subscription(String, "status", self._on_status, LATCHED)
        if params.lockstep:
            self.create_subscription(JointTrajectory, "plan", self._on_plan, NEWEST)
        self.create_service(Trigger, "sim/reset", self._on_reset)
        self.every(1 / params.rate_hz, self._on_shutter)
        if robot.arm:
            self.every(1 / JOINT_RATE_HZ, self._on_encoders)
        self._courier = self.every(1.0, self._deliver)

    def close(self) -> None:
        self.env.close()

    @property
    def _is_waiting(self) -> bool:
        return self.params.lockstep and self._status == Status.MOVING

    def _new_scene(self) -> None:
        """Draw a start, and a goal in which every object has a new place."""
        self._offer = self._stage.draw(self._seed, self.params.offset, self.params.task, self.params.object)
        self._seed += 1
        self._pictures = self._stage.pictures()
        self._action, self._commanded_at, self._time = self._offer.rest, 0.0, time.monotonic()
        self._in_transit.clear()
        self._goals.publish(image_message(self._offer.goal_image, self.get_clock().now().to_msg()))
        self.get_logger().info(
            f"new scene and goal, with the {', the '.join(self.env.objects)}. Try:\n"
            f"ros2 topic pub --once /task_query std_msgs/msg/String \"{{data: '{self._offer.query}'}}\""
        )

    def _catch_up(self) -> None:
        """Run the physics up to now. Like a real driver, it obeys a command only until its timeout."""
        now, lapse = time.monotonic(), self._commanded_at + (self._command.driver_timeout_s or 0)
        start, self._time = max(self._time, now - MAX_CATCH_UP_S), now
        if self._is_waiting:
            return
        for end, action in ((min(lapse, now), self._action), (now, self.env.action_spec.rest(self._action))):
            if end > start:
                self.env.advance(action, end - start)
                start = end

    def _on_command(self, message: Any) -> None:
        self._catch_up()
        try:
            self._action, self._commanded_at = read_command(self._command, message), time.monotonic()
        except InputError as error:
            self.get_logger().warning(str(error), throttle_duration_sec=5)
        if self._is_waiting and self._commanded_at > self._planned_at + GUARD_LAG_S:
            self._planned_at = np.inf
            self.env.advance(self._action)
            self._capture()
        else:
            self._publish_joints()

    def _on_plan(self, _: JointTrajectory) -> None:
        self._planned_at = time.monotonic()

    def _on_status(self, message: String) -> None:
        self._catch_up()
        self._status, self._status_at = message.data.partition(" ")[0], time.monotonic()

    def _on_reset(self, _: Any, response: Any) -> Any:
        self._new_scene()
        response.success, response.message = True, self._offer.query
        return response

    def _on_shutter(self) -> None:
        if self._status == Status.REACHED and time.monotonic() > self._status_at + NEXT_SCENE_S:
            self._status = ""
            if all(error < 1 for error in self._stage.errors().values()):
                self._new_scene()
        self._catch_up()
        if not self._is_waiting:
            self._capture()

    def _on_encoders(self) -> None:
        self._catch_up()
        self._publish_joints()

    def _capture(self) -> None:
        stamp, due = self.get_clock().now().to_msg(), time.monotonic() + self.params.delay_s
        self._publish_joints()
        if not self.params.freeze:
            self._pictures = {name: self._with_noise(picture) for name, picture in self._stage.pictures().items()}
        if self._random.random() >= self.params.drop:
            self._in_transit += [(due, name, image_message(it, stamp, name)) for name, it in self._pictures.items()]
            self._deliver()
        if self._truth.get_subscription_count():
            self._truth.publish(String(data=json.dumps({"seed": self._seed - 1, "errors": self._stage.errors()})))

    def _with_noise(self, picture: Image) -> Image:
        picture[0, :8] ^= np.frombuffer(self._random.randbytes(24), np.uint8).reshape(8, 3) & 1
        return picture

    def _deliver(self) -> None:
        while self._in_transit and self._in_transit[0][0] <= time.monotonic():
            _, camera, message = self._in_transit.popleft()
            self._images[camera].publish(message)
        wait_s = self._in_transit[0][0] - time.monotonic() if self._in_transit else 1.0
        self._courier.timer_period_ns = int(max(wait_s, 1e-3) * 1e9)
        self._courier.reset()

    def _publish_joints(self) -> None:
        if self._joints.get_subscription_count():
            names, positions, velocities = self.env.joint_state()
            state = JointState(name=names, position=positions.tolist(), velocity=velocities.tolist())
            state.header.stamp = self.get_clock().now().to_msg()
            self._joints.publish(state)


def main() -> None:
    run(SimNode)
