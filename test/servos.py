"""Position servos that lag, sag and can be blocked, and a guard that drives them with time as an argument."""

import numpy as np

from configwm_core.robot.guard import Guard, TimedPlan

TICK = 0.02


class Servos:
    """Each joint nears its command, less its sag, and stops at its walls. A velocity channel has no joint here."""

    def __init__(self, robot, angles, lag_s=0.1, sag=0.0):
        self.names = [axis.joint or "" for axis in robot.axes]
        self.angles, self.lag_s, self.sag = np.array(angles, float), lag_s, np.array(sag)
        self.command = self.angles + self.sag
        self.walls = np.array([[-np.inf], [np.inf]]).repeat(len(self.names), 1)

    def advance(self, seconds):
        share = 1 - np.exp(-seconds / self.lag_s)
        self.angles = np.clip(self.angles + share * (self.command - self.sag - self.angles), *self.walls)


class Bench:
    def __init__(self, robot, angles, dry_run=False, **servos):
        self.guard, self.servos, self.now = Guard(robot, dry_run), Servos(robot, angles, **servos), 0.0
        self.run(0.1)
        self.arm()

    def arm(self):
        self.guard.arm(self.now)
        self.token = self.guard.token

    def observe(self, angles):
        self.guard.observe(self.servos.names, angles, [], self.now)

    def run(self, seconds, action=None, every_tick=lambda: None):
        """The commands (T, A) that went out. The action, if there is one, is planned anew on every tick."""
        commands = []
        for _ in range(round(seconds / TICK)):
            self.now += TICK
            self.servos.advance(TICK)
            self.observe(self.servos.angles)
            every_tick()
            if action is not None:
                self.guard.accept(TimedPlan(self.token, np.array([action], float), self.now, self.now), self.now)
            if (command := self.guard.command(self.now)) is not None:
                self.servos.command = command
                commands.append(command)
        return np.array(commands)
