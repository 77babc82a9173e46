"""Stand-ins for a planner and for ROS 2 controllers, which run on a rig's node against a real guard process."""

import time

import numpy as np
from rclpy.time import Time
from sensor_msgs.msg import JointState
from servos import Servos

from configwm_core.robot.commands import read_command
from configwm_ros.wiring.link import GuardLink
from configwm_ros.wiring.messages import message_type, seconds


class Planner:
    """Plans `action` for as long as it has a task."""

    def __init__(self, rig, robot):
        rig.node.every = rig.node.create_timer
        self.rig, self.link, self.token, self.action = rig, GuardLink(rig.node, robot), "", None
        rig.node.create_timer(0.05, self._plan)

    def start(self, action):
        self.rig.arm()
        self.token, self.action = self.link.token, action

    def _plan(self):
        if self.token:
            self.link.send(self.token, np.array([self.action], float), time.monotonic())


class Driver(Servos):
    """Joints that follow their position and grip commands, and a joint state that is stamped `skew_s` ahead."""

    def __init__(self, rig, robot, angles, skew_s=0.0):
        super().__init__(robot, angles, lag_s=0.03)
        self.speeds, self.skew_s, self.is_publishing = np.zeros(len(angles)), skew_s, True
        self._states = rig.node.create_publisher(JointState, robot.joint_states, 10)
        rig.node.create_timer(0.02, self._tick)
        for command, columns in zip(robot.commands, robot.columns, strict=True):
            if command.channels[0].is_held and not command.is_action:
                obey = lambda it, command=command, columns=columns: self._obey(command, columns, it)  # noqa: E731
                rig.node.create_subscription(message_type(command), command.topic, obey, 1)

    def _obey(self, command, columns, message):
        self.command[columns] = read_command(command, message)

    def _tick(self):
        self.advance(0.02)
        state = JointState(
            name=self.names[::-1], position=self.angles[::-1].tolist(), velocity=self.speeds[::-1].tolist()
        )
        state.header.stamp = Time(seconds=time.time() + self.skew_s).to_msg()
        if self.is_publishing:
            self._states.publish(state)


class TwistController:
    """Obeys a twist until its stamp is `timeout_s` old by the controller's own clock; one from the future is fresh.

    diff_drive_controller takes a zero stamp for its own time. MoveIt Servo does not.
    """

    def __init__(self, skew_s, timeout_s, replaces_zero):
        self._skew_s, self._timeout_s, self._replaces_zero = skew_s, timeout_s, replaces_zero
        self._stamp, self._speed = -np.inf, 0.0

    def receive(self, message):
        self._stamp, self._speed = seconds(message.header.stamp), message.twist.linear.x
        if not self._stamp and self._replaces_zero:
            self._stamp = time.time() + self._skew_s

    @property
    def speed(self):
        return self._speed if time.time() + self._skew_s - self._stamp < self._timeout_s else 0.0


class TrajectoryController:
    """joint_trajectory_controller with its defaults, for positions and a zero stamp.

    Each message starts anew from the measured state at the next update. Humble samples the trajectory at the time of
    the update, and Jazzy one period later.
    """

    def __init__(self, distribution, period_s):
        self._ahead_s = period_s if distribution == "jazzy" else 0.0
        self._message = self._start = self._times = self._points = None

    def receive(self, message):
        times = [seconds(point.time_from_start) for point in message.points]
        assert not seconds(message.header.stamp) and (np.diff(times) > 0).all()
        self._message, self._start = message, None

    def update(self, now, measured):
        if self._start is None:
            self._start = now
            self._times = [seconds(point.time_from_start) for point in self._message.points]
            self._points = [list(point.positions) for point in self._message.points]
            if self._times[0] > 0:
                self._times, self._points = [0, *self._times], [list(measured), *self._points]
        elapsed = now - self._start + self._ahead_s
        return np.array([np.interp(elapsed, self._times, joint) for joint in np.transpose(self._points)])
