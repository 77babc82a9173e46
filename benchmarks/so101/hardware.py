"""An SO-101 and a webcam behind plain ROS topics, in real time. as_hardware.py starts it.

The product sees /joint_states, /robot_description, the camera and the command topic, and nothing else.
The names under /bench stand for the person at the table, who sets up scenes, works the leader arm and keeps score.
"""

import array
import json
import os
import time
from typing import Any

import numpy as np
import rclpy
import typer
from rclpy.executors import ExternalShutdownException, SingleThreadedExecutor
from rclpy.node import Node
from rclpy.time import Time
from sensor_msgs.msg import CompressedImage, JointState
from std_msgs.msg import Float64MultiArray, String
from std_srvs.srv import Trigger
from webcam import Webcam, WoodenTable

from configwm_ros.wiring.messages import LATCHED

COMMANDS = "/forward_position_controller/commands"
CONTROL_HZ = 50
TICKS_A_STEP = 5  # of the controller, in one step of the play


class Hardware(Node):
    def __init__(self, first_seed: int, task: str, camera_hz: float) -> None:
        super().__init__("so101")
        self._world, self._seed, self._task = WoodenTable(), first_seed, task
        self._world.reset(seed=first_seed, options={"parked": True})
        self._target, self._time = self._world.servos.commanded(), time.monotonic()
        self._frames, self._began = 0, time.monotonic()

        self._joints = self.create_publisher(JointState, "/joint_states", 10)
        self._camera = self.create_publisher(CompressedImage, "/camera/image_raw/compressed", 5)
        self._description = self.create_publisher(String, "/robot_description", LATCHED)
        self._description.publish(String(data=self._world.robot.arm.urdf))
        self.create_subscription(Float64MultiArray, COMMANDS, self._obey, 1)
        self._webcam = Webcam(self._publish_frame)
        self.create_timer(1 / CONTROL_HZ, self._control)
        self.create_timer(1 / camera_hz, self._expose)

        self._leader = None if task else self.create_publisher(Float64MultiArray, COMMANDS, 1)
        self._is_playing, self._stroke = False, []
        self._goals = self.create_publisher(CompressedImage, "/bench/goal", LATCHED)
        self.create_service(Trigger, "/bench/next_scene", self._next_scene)
        self.create_service(Trigger, "/bench/play", self._play)
        self.create_service(Trigger, "/bench/score", self._score)

    def _catch_up(self) -> None:
        before, self._time = self._time, time.monotonic()
        self._world.advance(self._target, self._time - before)

    def _obey(self, message: Float64MultiArray) -> None:
        self._catch_up()
        self._target = np.array(message.data)

    def _control(self) -> None:
        self._catch_up()
        names, positions, velocities = self._world.joint_state()
        state = JointState(name=names, position=positions.tolist(), velocity=velocities.tolist())
        state.header.stamp = self.get_clock().now().to_msg()
        self._joints.publish(state)
        if self._leader:
            self._leader.publish(Float64MultiArray(data=self._lead().tolist()))

    def _lead(self) -> np.ndarray:
        """The leader arm's joints at this tick. It passes smoothly from one action of the play to the next."""
        if self._is_playing and len(self._stroke) == 1:
            self._stroke = list(np.linspace(self._stroke[0], self._world.expert(), TICKS_A_STEP + 1))
        self._stroke = self._stroke[1:] or self._stroke or [self._target]
        return self._stroke[0]

    def _expose(self) -> None:
        self._catch_up()
        self._webcam.expose(self._world.data)

    def _publish_frame(self, taken_ns: int, jpeg: bytes) -> None:
        self._frames += 1
        if rclpy.ok():
            self._camera.publish(_compressed(jpeg, taken_ns))

    def _next_scene(self, _: Any, response: Any) -> Any:
        """Answers with the scene's seed, and where to click its objects. Play's first scene has the arm parked."""
        options = {"task": self._task} if self._task else {"parked": self._seed == 0}
        _, info = self._world.reset(seed=self._seed, options=options)
        self._target, self._time = self._world.servos.commanded(), time.monotonic()
        self._is_playing, self._stroke = False, [self._target]
        if self._task:
            self._goals.publish(_compressed(self._world.jpeg(info["goal_image"]), time.time_ns()))
        self._seed += 1
        return _answer(response, seed=self._seed - 1, query=info["query"], clicks=self._world.clicks())

    def _play(self, _: Any, response: Any) -> Any:
        self._is_playing = True
        return _answer(response)

    def _score(self, _: Any, response: Any) -> Any:
        camera_hz = self._frames / (time.monotonic() - self._began)
        moves = len(self._world.play.moves)
        return _answer(response, errors=self._world.info()["errors"], moves=moves, camera_hz=camera_hz)


def _compressed(jpeg: bytes, taken_ns: int) -> CompressedImage:
    message = CompressedImage(format="rgb8; jpeg compressed bgr8")
    message.header.stamp = Time(nanoseconds=taken_ns).to_msg()
    message.data = array.array("B", jpeg)
    return message


def _answer(response: Any, **values: Any) -> Any:
    response.success, response.message = True, json.dumps(values)
    return response


def main(first_seed: int = 0, task: str = "", camera_hz: float = 15) -> None:
    """Without --task, a leader arm publishes the commands. It ends when the process that started it does."""
    parent = os.getppid()
    rclpy.init()
    executor = SingleThreadedExecutor()
    executor.add_node(Hardware(first_seed, task, camera_hz))
    try:
        while os.getppid() == parent:
            executor.spin_once(timeout_sec=0.05)
    except (KeyboardInterrupt, ExternalShutdownException):
        pass


if __name__ == "__main__":
    typer.run(main)
