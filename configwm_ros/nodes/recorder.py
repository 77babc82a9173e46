"""The recorder node. It only listens, unless it is asked to explore, and then it drives through the guard."""

import array
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from nav_msgs.msg import Odometry
from pydantic import Field, NonNegativeFloat
from rclpy.serialization import serialize_message
from sensor_msgs.msg import CompressedImage, JointState
from std_msgs.msg import String
from std_srvs.srv import Trigger

from configwm_core.data.recording import COMPRESSED, TASK_TOPIC, About, Recording, absolute
from configwm_core.errors import InputError
from configwm_core.robot.camera import decode
from configwm_core.robot.commands import MESSAGE_TYPES
from configwm_core.robot.description import Camera, load_robot
from configwm_core.robot.explore import YAW, Explorer, X, Y
from configwm_core.settings import Settings
from configwm_ros.nodes.state_feed import StateFeed
from configwm_ros.wiring.feed import CameraFeed, Frame
from configwm_ros.wiring.link import GuardLink
from configwm_ros.wiring.messages import FROM_ANY, LATCHED, age_s, message_type
from configwm_ros.wiring.node import Node, run

MAX_TASK = 1000  # characters


class Parameters(Settings):
    robot: str
    out: str
    task: str = Field("", max_length=MAX_TASK)
    max_side: int = Field(640, ge=32)  # raw frames are reduced to this, and stored as JPEG
    jpeg_quality: int = Field(92, ge=50, le=100)
    min_free_mb: NonNegativeFloat = 200.0
    explore_s: float = Field(0.0, ge=0, le=3600)
    workspace: str = ""


class RecorderNode(Node[Parameters]):
    def __init__(self) -> None:
        super().__init__("recorder", Parameters)
        self.robot, self._task = load_robot(self.params.robot), self.params.task
        self._recording: Recording | None = None
        self._last: Path | None = None
        self._status = self.create_publisher(String, "recorder/status", LATCHED)
        self._newest: dict[str, Any] = {}  # each camera's last message, by its stored topic
        self._feeds = {
            name: CameraFeed(self, camera, partial(self._on_frame, _stored_topic(camera)), depth=10)
            for name, camera in self.robot.cameras.items()
        }
        self._state = StateFeed(self, self.robot, self._keep)
        for command in self.robot.commands:
            keep = partial(self._keep, command.obeyed, MESSAGE_TYPES[command.type])
            self.create_subscription(message_type(command), command.obeyed, keep, FROM_ANY, raw=True)
        self.create_subscription(String, TASK_TOPIC, self._on_task, 1)
        for name, act in (("start", self._start), ("stop", self._stop), ("discard", self._discard)):
            self.create_service(Trigger, f"recorder/{name}", partial(self._serve, act))
        self._token, self._explore_until = "", 0.0  # the guard's token, while exploring
        if self.params.explore_s:
            self._explorer = Explorer(self.robot, self.params.workspace, np.random.default_rng())
            self._guard = GuardLink(self, self.robot)
            self.create_subscription(JointState, self.robot.joint_states, self._on_joints, FROM_ANY)
            if self.robot.odometry:
                self.create_subscription(Odometry, self.robot.odometry, self._on_odometry, FROM_ANY)
            self.create_service(Trigger, "recorder/explore", partial(self._serve, self._explore))
            self.every(min(self.robot.step_s, self.robot.max_age_s / 4), self._drive)
        self.every(0.5, self._watch)
        self._say(f"idle - call {self.resolve_service_name('recorder/start')}")

    def close(self) -> None:
        if self._recording:
            self._finish()

    def _serve(self, act: Callable[[], str], _: Any, response: Any) -> Any:
        try:
            response.success, response.message = True, act()
        except (InputError, OSError) as error:
            response.success, response.message = False, str(error)
        return response

    def _start(self) -> str:
        if self._recording:
            raise InputError(f"already recording {self._recording.path}")
        if problem := self._problem():
            raise InputError(problem)
        for topic, message in self._newest.items():
            try:
                decode(message)
            except InputError as error:
                raise InputError(f"the frames of {topic.removesuffix('/compressed')} are of no use: {error}") from None
        about = About(task=self._task, robot=self._state.robot)
        self._recording = Recording(Path(self.params.out).expanduser(), about, self.params.min_free_mb)
        return self._say(f"recording - {self._recording.path}")

    def _stop(self) -> str:
        if said := self._finish():
            return said
        raise InputError("no episode is being recorded")

    def _finish(self, why: str = "") -> str:
        if self._token:
            self._guard.stop(self._token)
        recording, self._recording, self._token = self._recording, None, ""
        if not recording:
            return ""
        recording.finish()
        self._last, why = recording.path, recording.failure or why
        commands = sum(recording.written[absolute(command.obeyed)] for command in self.robot.commands)
        frames = sum(recording.written[_stored_topic(camera)] for camera in self.robot.cameras.values())
        states, dropped = recording.written.total() - frames - commands, recording.overflowed + recording.undecodable
        measured = f"{states} joint states and poses, " if states else ""
        outcome = f"fault - {why}; kept" if why else "idle - saved"
        counts = f"{frames} frames, {commands} commands, {measured}{dropped} dropped {recording.reason}"
        return self._say(f"{outcome} {recording.path}: {counts.strip()}")

    def _discard(self) -> str:
        """The open episode, or else the one just saved. It is renamed, so that a slip can be undone."""
        self._finish()
        if not self._last:
            raise InputError("there is no episode to discard")
        path, self._last = self._last.rename(f"{self._last}.discarded"), None
        return self._say(f"idle - discarded, and left as {path}")

    def _on_task(self, message: String) -> None:
        self._task = message.data[:MAX_TASK]
        self.get_logger().info(f"the task of the next episodes: {self._task!r}")

    def _keep(self, topic: str, kind: str, data: bytes) -> None:
        if self._recording:
            self._recording.add(absolute(topic), kind, self.get_clock().now().nanoseconds, lambda: data)

    def _on_frame(self, topic: str, frame: Frame) -> None:
        self._newest[topic] = frame.message
        if self._recording:
            now = self.get_clock().now().nanoseconds
            self._recording.add(topic, COMPRESSED, now, partial(self._compress, frame.message))

    def _compress(self, message: Any) -> bytes:
        if not isinstance(message, CompressedImage):
            image = decode(message)
            if (scale := self.params.max_side / max(image.shape)) < 1:
                image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            quality = [cv2.IMWRITE_JPEG_QUALITY, self.params.jpeg_quality]
            jpeg = cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), quality)[1]
            message = CompressedImage(header=message.header, format="bgr8; jpeg compressed bgr8")
            message.data = array.array("B", jpeg.tobytes())
        return bytes(serialize_message(message))

    def _problem(self) -> str:
        return self._camera_problem() or self._state.problem() or self._command_problem()

    def _camera_problem(self) -> str:
        return next(filter(None, (feed.problem() for feed in self._feeds.values())), "")

    def _command_problem(self) -> str:
        for command in self.robot.commands:
            for info in self.get_publishers_info_by_topic(command.obeyed):
                if info.topic_type != MESSAGE_TYPES[command.type]:
                    return f"{command.obeyed} carries {info.topic_type}, but the robot file says {command.type}"
        return ""

    def _watch(self) -> None:
        if (recording := self._recording) and recording.failure:
            self._finish()
        problem = self._problem()
        counts = {f"{name} Hz": round(feed.rate_hz, 1) for name, feed in self._feeds.items()}
        if recording:
            counts |= {
                **recording.written.copy(),
                "too fast": recording.overflowed,
                "undecodable": recording.undecodable,
            }
            problem = problem or recording.failure or recording.reason
            if problem:
                self.get_logger().warning(problem, throttle_duration_sec=5.0)
        self.diagnose(problem, "recording" if self._recording else "idle", dict(counts))

    def _say(self, status: str) -> str:
        self._status.publish(String(data=status))
        self.get_logger().info(status)
        return status

    def _on_joints(self, state: JointState) -> None:
        positions = dict(zip(state.name, state.position, strict=False))
        self._explorer.observe(positions, time.monotonic() - age_s(self, state.header.stamp))

    def _on_odometry(self, odometry: Odometry) -> None:
        place, q = odometry.pose.pose.position, odometry.pose.pose.orientation
        yaw = np.arctan2(2 * (q.w * q.z + q.x * q.y), 1 - 2 * (q.y**2 + q.z**2))
        self._explorer.observe(
            {X: place.x, Y: place.y, YAW: yaw}, time.monotonic() - age_s(self, odometry.header.stamp)
        )

    def _explore(self) -> str:
        unarmed = "" if self._guard.token else self._guard.problem
        if refusal := self._explorer.refusal(time.monotonic()) or unarmed:
            raise InputError(f"cannot explore: {refusal}")
        said = self._start()
        self._token, self._explore_until = self._guard.token, time.monotonic() + self.params.explore_s
        return said

    def _drive(self) -> None:
        if not self._token:
            return
        now = time.monotonic()
        disowned = self._guard.problem if self._guard.token != self._token else ""
        if (problem := disowned or self._explorer.refusal(now) or self._camera_problem()) or now > self._explore_until:
            self._finish(problem)
        else:
            self._guard.send(self._token, self._explorer.action(now)[None], now)


def _stored_topic(camera: Camera) -> str:
    return absolute(camera.topic).removesuffix("/compressed") + "/compressed"


def main() -> None:
    run(RecorderNode)
