"""Faults that are planted in the simulator's physics or in the goal. The agent and the trace are never told of them."""

from contextlib import closing
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from configwm_core.agent import Agent
from configwm_core.evaluation.episode import FINAL
from configwm_core.goals.clause import Clause
from configwm_core.status import Status
from configwm_core.trace.tracer import Tracer
from configwm_sim.push_t_table import PushTTable
from configwm_sim.so101.world import SO101

# isort: split
import mujoco

AWAY = (5.0, 5.0, 0.0)  # where the cover waits
LOST_S = 5.0  # as in the planner node


def with_cover(world: type, half_size: tuple[float, float, float]) -> Any:
    class Covered(world):
        def _scene(self) -> mujoco.MjSpec:
            scene = super()._scene()
            cover = scene.worldbody.add_body(name="cover", mocap=True, pos=AWAY)
            cover.add_geom(
                type=mujoco.mjtGeom.mjGEOM_BOX, size=half_size, rgba=[0.55, 0.52, 0.48, 1], contype=0, conaffinity=0
            )
            return scene

    return Covered()


class Plant:
    """One episode of a `move` task, in a world of its own. As it is, nothing is wrong with it."""

    world, cause = "so101", "none"
    is_possible = True  # false if things would lie in each other

    def __init__(self, seed: int) -> None:
        is_arm = self.world == "so101"
        self.env = with_cover(SO101, (0.035, 0.035, 0.002)) if is_arm else with_cover(PushTTable, (0.1, 0.1, 0.002))
        _, info = self.env.reset(seed=seed, options={"task": "move"})
        self.query, self.goal_image = info["query"], info["goal_image"]
        self.name, self.rng = self.query.removeprefix("the "), np.random.default_rng(seed)
        self.body = self.env.model.body(self.name if is_arm else self.name.split()[0])
        self.geoms = np.flatnonzero(self.env.model.geom_bodyid == self.body.id)
        self.begin()

    @property
    def place(self) -> np.ndarray:
        return self.env.data.xpos[self.body.id]

    def begin(self) -> None:
        pass

    def before_step(self, time_s: float) -> None:
        pass

    def play(self, agent: Agent, folder: Path) -> Path:
        """Returns the run's file."""
        env, step_s, lost_s = self.env, self.env.action_spec.step_s, 0.0
        agent.reseed(0)
        agent.set_task(self.query, self.goal_image)
        applied = env.servos.commanded() if self.world == "so101" else None
        with closing(env), Tracer(agent) as tracer:
            run = tracer.begin(self.query, self.goal_image, keep_in=folder)
            for step in count():
                self.before_step(step * step_s)
                image, joints = env.render(), env.info().get("joints")
                plan = agent.step(image, applied, joints=joints)
                run.step(image, plan, applied, joints=joints)
                lost_s = lost_s + step_s if plan.status is Status.TARGET_LOST else 0
                if plan.status in FINAL or lost_s > LOST_S:
                    break
                env.advance(applied := plan.actions[0])
        return run.path


class SoundPusher(Plant):
    world = "push_t_table"


class BentArm(Plant):
    """The first joint has slipped on its horn by 9 to 12 degrees since the calibration."""

    cause = "missed_grasp"

    def begin(self) -> None:
        slip = self.rng.choice([-1, 1]) * np.radians(self.rng.uniform(9, 12))
        servos, commanded = self.env.servos, self.env.servos.commanded()
        servos._offsets = servos._offsets + np.eye(6)[0] * slip
        servos.place(commanded)
        self.env.advance(commanded, 0.3)


class JammedGripper(Plant):
    """The jaw meets a stop before it touches a cube."""

    cause = "missed_grasp"

    def begin(self) -> None:
        self.env.model.joint("gripper").range[0] = self.rng.uniform(0.42, 0.5)
        self.env.advance(self.env.servos.commanded(), 0.5)


class SlipperyCube(Plant):
    """It loses its friction whenever it is 1 to 2 cm above the table."""

    cause = "dropped_object"

    def begin(self) -> None:
        self._friction = self.env.model.geom_friction[self.geoms].copy()
        self._height = self.place[2] + self.rng.uniform(0.01, 0.02)
        self._until_s = 0.0

    def before_step(self, time_s: float) -> None:
        self._until_s = time_s + 0.5 if self.place[2] > self._height else self._until_s
        self.env.model.geom_friction[self.geoms] = self._friction * (1e-3 if time_s < self._until_s else 1)


class TetheredCube(Plant):
    """A string of 3 to 4 cm ties it to the table, and pulls it out of a gripper that has half its usual force."""

    cause = "dropped_object"

    def begin(self) -> None:
        self._anchor, self._length = self.place - [0, 0, 0.0125], self.rng.uniform(0.03, 0.04)
        self.env.model.actuator("gripper").forcerange *= 0.5
        advance = self.env.advance

        def with_string(action: np.ndarray) -> None:
            for _ in range(20):
                self._pull()
                advance(action, self.env.action_spec.step_s / 20)

        self.env.advance = with_string

    def _pull(self) -> None:
        string = self._anchor - self.place
        stretch = np.linalg.norm(string) - self._length
        damping = 1.0 * self.env.data.joint(self.name).qvel[:3]
        self.env.data.xfrc_applied[self.body.id, :3] = (
            400 * stretch * string / np.linalg.norm(string) - damping if stretch > 0 else 0
        )


class CoveredCube(Plant):
    """A card is held between the camera and the object, from some time in the first second on."""

    cause, share = "hidden_object", 0.45  # of the way to the camera

    def begin(self) -> None:
        self._from_s = self.rng.uniform(0, 1)

    def before_step(self, time_s: float) -> None:
        if time_s >= self._from_s:
            camera, cover = self.env.data.cam_xpos[0], self.env.model.body("cover").mocapid[0]
            self.env.data.mocap_pos[cover] = self.place + self.share * (camera - self.place)


class CoveredBlock(CoveredCube):
    world, share = "push_t_table", 0.03


class FarGoal(Plant):
    """The cube is to go to a point 42 to 50 cm from the arm's base."""

    cause = "out_of_reach"

    def begin(self) -> None:
        place = self.rng.uniform(0.42, 0.5) * np.exp(1j * self.rng.uniform(-0.4, 0.4))
        self.query = [Clause(objects=(self.name,), relation="at", position=(place.real, place.imag, 0))]
        self.goal_image = None


class GoalBehindWall(Plant):
    """The block is to be pushed 50 to 60 cm, on a table that is 50 cm wide."""

    world, cause = "push_t_table", "out_of_reach"

    def begin(self) -> None:
        way = self.rng.choice(["left", "right", "front", "back"])
        self.query, self.goal_image = f"move the {self.name} {self.rng.integers(50, 61)} cm to the {way}", None


class GluedBlock(Plant):
    world, cause = "push_t_table", "stuck_object"

    def begin(self) -> None:
        self.env.model.dof_damping[self.env.model.dof_bodyid == self.body.id] *= 1e4


class TakenPlace(Plant):
    """After the goal image was taken, another block was put where this one is to go."""

    world, cause = "push_t_table", "in_the_way"

    def begin(self) -> None:
        env, asked = self.env, self.env.objects.index(self.name)
        other = (asked + self.rng.integers(1, 3)) % 3
        env.data.qpos[2:].reshape(-1, 3)[other] = env._goal.qpos[2:].reshape(-1, 3)[asked]
        mujoco.mj_forward(env.model, env.data)
        self.is_possible = not env.data.ncon


FAULTS = (
    BentArm,
    JammedGripper,
    SlipperyCube,
    TetheredCube,
    CoveredCube,
    FarGoal,
    CoveredBlock,
    GoalBehindWall,
    GluedBlock,
    TakenPlace,
)
SOUND = (Plant, SoundPusher)
