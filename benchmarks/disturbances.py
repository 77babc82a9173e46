"""What the agent does when the camera, the light, the objects or the wiring are not those that it learned.

    python benchmarks/disturbances.py [--episodes 10] [--seed 40] [--worlds push_t,so101] [--only shift]

Each goal image is taken before the disturbance. The camera really moves: no picture is warped. The worlds
`cube+markers` and `reacher+markers` have five grey squares on the table, and the model's view is fitted to them.
"""

from contextlib import closing
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import cv2
import numpy as np
import typer
from joblib import Parallel, delayed

import configwm_sim  # chooses MuJoCo's renderer, so it comes first
from configwm_core.agent import Agent
from configwm_core.evaluation.episode import FINAL, MAX_EPISODES
from configwm_core.evaluation.report import markdown
from configwm_core.learn.view import Sample, fit_view
from configwm_core.pixels import shrink
from configwm_core.status import Status

# isort: split
import mujoco

WORLDS = "push_t,push_t_table,two_room,cube,reacher,so101"
DISTRACTORS, OFFSET, LIMIT_S, LOST_S, FAULT_S = 2, 25, 30, 5, 1.5
MARKERS: dict[str, tuple[float, list[Any]]] = {  # half their width, then x, y and z, in metres
    "cube": (0.02, [(0.25, -0.25, 0), (0.27, 0.24, 0), (0.3, 0.04, 0), (-0.55, -0.4, 0), (-0.45, 0.36, 0)]),
    "reacher": (0.012, [(x, y, -0.1) for x, y in ((0.2, 0.19), (-0.19, 0.2), (0.18, -0.21), (-0.21, -0.18), (0.1, 0))]),
}


@dataclass(frozen=True)
class Disturbance:
    shift: float = 0  # of the picture's width, in any direction
    turn: float = 0  # degrees, either way
    zoom: float = 1
    gain: tuple[float, float, float] = (1, 1, 1)
    wiring: str = ""  # reversed or swapped
    thing: str = ""  # absent; or in the target's colour a disc or a square in its place, or a twin beside it


EXPOSURES = {f"exposure {gain}x": Disturbance(gain=(gain,) * 3) for gain in (0.4, 0.5, 0.7, 1.3, 1.5, 1.6)}
CASTS = {"cool cast": Disturbance(gain=(0.7, 0.9, 1.2)), "warm cast": Disturbance(gain=(1.2, 0.95, 0.7))}
SWEEP = {
    "none": Disturbance(),
    **{f"shift {share:.0%}": Disturbance(shift=share) for share in (0.02, 0.05, 0.1, 0.25)},
    **{f"turn {degrees} degrees": Disturbance(turn=degrees) for degrees in (2, 5, 15)},
    **{f"zoom {zoom}x": Disturbance(zoom=zoom) for zoom in (0.93, 1.07)},
    **EXPOSURES,
    **CASTS,
    **{f"absent, {name}": Disturbance(gain=it.gain, thing="absent") for name, it in (EXPOSURES | CASTS).items()},
    **{thing: Disturbance(thing=thing) for thing in ("disc", "square", "twin")},
    **{f"{wiring} channels": Disturbance(wiring=wiring) for wiring in ("reversed", "swapped")},
}


class Disturbed:
    """One episode of a world under a disturbance."""

    def __init__(self, env: Any, disturbance: Disturbance, seed: int) -> None:
        self._env, self._how, self._rng = env, disturbance, np.random.default_rng(seed)
        self._camera = env.model.camera(0)
        self._home = [array.copy() for array in (self._camera.pos, self._camera.quat, self._camera.fovy)]
        self.is_arm = hasattr(env, "servos")
        has_bystanders = self.is_arm or len(env.object_bodies) > 1
        _, self.info = env.reset(seed=seed, options={"task": "move"} if has_bystanders else {"offset": OFFSET})
        self.name = self.info["query"].removeprefix("the ")
        self._geoms = np.flatnonzero(self._is_target())
        self._channels = self._rng.permutation(2)
        self._patch = self._lookalike() if disturbance.thing in ("disc", "square", "twin") else None
        self._move_camera()

    def picture(self) -> np.ndarray:
        picture = self._without_target() if self._how.thing in ("absent", "disc", "square") else self._env.render()
        if self._patch:
            picture = np.where(self._patch[0][..., None], self._patch[1], picture)
        return cv2.transform(picture, np.diag(self._how.gain))

    def obey(self, action: np.ndarray) -> None:
        action, (one, other) = action.copy(), self._channels
        if self._how.wiring == "reversed":
            action[one] *= -1
        elif self._how.wiring == "swapped":
            action[[one, other]] = action[[other, one]]
        self._env.advance(action)

    def close(self) -> None:
        self._camera.pos, self._camera.quat, self._camera.fovy = self._home

    def _is_target(self) -> np.ndarray:
        env, name = self._env, self.name
        bodies = [name] if self.is_arm else env.object_bodies[env.objects.index(name)]
        return np.isin(env.model.geom_bodyid, [env.model.body(body).id for body in bodies])

    def _without_target(self) -> np.ndarray:
        groups = self._env.model.geom_group
        before, groups[self._geoms] = groups[self._geoms], 5  # a group that is not drawn
        picture = self._env.render()
        groups[self._geoms] = before
        return picture

    def _lookalike(self) -> tuple[np.ndarray, np.ndarray]:
        """Which pixels it covers, and their colours. A twin is a shifted copy of the target."""
        picture = self._env.render()
        mask = cv2.absdiff(picture, self._without_target()).max(2) > 40
        if self._how.thing == "twin":
            shifts = self._rng.integers(-picture.shape[0] // 2, picture.shape[0] // 2, (200, 2))
            rows, columns = np.nonzero(mask)
            reach = 1.3 * max(np.ptp(rows), np.ptp(columns)) if mask.any() else 0
            for down, right in shifts if mask.any() else ():
                is_inside = min(rows.min() + down, columns.min() + right) > 8
                is_inside &= rows.max() + down < len(mask) - 8 and columns.max() + right < mask.shape[1] - 8
                if is_inside and np.hypot(down, right) > reach / 2:
                    return np.roll(mask, (down, right), (0, 1)), np.roll(picture, (down, right), (0, 1))
            return np.zeros_like(mask), picture
        centre = np.argwhere(mask).mean(0) if mask.any() else np.zeros(2)
        offsets = np.abs(np.indices(mask.shape).transpose(1, 2, 0) - centre)
        disc, square = np.square(offsets).sum(2) < mask.sum() / np.pi, offsets.max(2) < mask.sum() ** 0.5 / 2
        colour = np.median(picture[mask], 0).astype(np.uint8) if mask.any() else picture
        return disc if self._how.thing == "disc" else square, colour

    def _move_camera(self) -> None:
        camera, how, env = self._camera, self._how, self._env
        angle, width = self._rng.uniform(0, 2 * np.pi), env.size[1] / env.size[0] if self.is_arm else 1
        right, up = how.shift * width * np.array([np.cos(angle), np.sin(angle)])
        half_view = np.tan(np.radians(camera.fovy[0]) / 2)
        turn = np.append(
            np.arctan(2 * half_view * np.array([up, -right])), np.radians(how.turn) * self._rng.choice([-1, 1])
        )
        camera.fovy = 2 * np.degrees(np.arctan(half_view / how.zoom))
        mujoco.mju_quatIntegrate(camera.quat, turn, 1)
        mujoco.mj_camlight(env.model, env.data)


def attempt(env: Any, agent: Agent, disturbance: Disturbance, seed: int) -> dict[str, Any]:
    with closing(Disturbed(env, disturbance, seed)) as world:
        agent.set_task(world.info["query"], world.info["goal_image"])
        step_s, applied, driven, lost = env.action_spec.step_s, world.info.get("joints"), 0, 0
        applied = env.action_spec.rest(env.action_spec.middle) if applied is None else applied
        for _ in range(round(LIMIT_S / step_s)):
            plan = agent.step(world.picture(), applied, joints=env.info().get("joints"))
            lost = lost + step_s if plan.status is Status.TARGET_LOST else 0
            if plan.status in FINAL or lost > LOST_S:  # as the planner node does
                break
            world.obey(applied := plan.actions[0])
            driven += not plan.resting
    is_reached, is_there = plan.status is Status.REACHED, env.info()["success"]
    is_taken = world.name in plan.scene.objects if plan.scene else False  # an arm may withdraw to look for it
    return {
        "seed": seed,
        "settled": is_reached and is_there,
        "false reached": is_reached and not is_there,
        "wrong object": bool(disturbance.thing) and (is_taken if world.is_arm else driven > 0),
        "driven_s": driven * step_s,
        "status": str(plan.status),
        "reason": plan.reason,
    }


def marked(world: str) -> type:
    """The world's class, with markers on its table."""
    with closing(configwm_sim.make(world)) as bare:
        half, places = MARKERS[world]

    class Marked(type(bare)):  # type: ignore[misc]
        def _scene(self) -> mujoco.MjSpec:
            scene, square = super()._scene(), {"type": mujoco.mjtGeom.mjGEOM_BOX, "size": [half, half, 1e-4]}
            for place in places:
                scene.worldbody.add_geom(**square, pos=place, rgba=[0.45, 0.45, 0.45, 1], contype=0, conaffinity=0)
            return scene

    return Marked


def refit_view(env: Any, agent: Agent) -> Agent:
    """The agent with the view of a new recording. Its networks have never seen the markers."""
    model, samples, side = agent.model, [], agent.model.manifest.image_size
    for seed in range(20):
        env.reset(seed=seed)
        for _ in range(6):
            mask = shrink(env.labels()[len(env.robot_bodies) :].max(0), side) > 127
            samples.append(
                Sample(shrink(env.clean_image(), side), {model.manifest.objects.index(env.objects[0]): mask})
            )
            for _ in range(15):
                env.advance(env.expert())
    new, old = fit_view(samples, model.manifest, 1), model.views[0]
    model.views = [replace(new, colours=old.colours, owners=old.owners, outlines=old.outlines, relief=old.relief)]
    return Agent(model, agent.language, agent.settings)


def run(world: str, name: str, seeds: range) -> list[dict[str, Any]]:
    world, _, markers = world.partition("+")
    distractors = 0 if world in ("so101", "push_t_table") else DISTRACTORS
    with closing(marked(world)(distractors) if markers else configwm_sim.make(world, distractors)) as env:
        agent, outcomes = Agent.load(env.model_name), []
        agent = refit_view(env, agent) if markers else agent
        for seed in seeds:
            agent.reseed(seed)
            outcomes.append(attempt(env, agent, SWEEP[name], seed))
        return outcomes


def is_good(outcome: dict[str, Any], disturbance: Disturbance) -> bool:
    if disturbance.wiring:
        return outcome["status"] == "fault" and outcome["driven_s"] < FAULT_S + 1e-6
    return not outcome["wrong object"] if disturbance.thing else outcome["settled"]


def cell(outcomes: list[dict[str, Any]], disturbance: Disturbance) -> str:
    good, false = sum(is_good(it, disturbance) for it in outcomes), sum(it["false reached"] for it in outcomes)
    return f"{good}" + f" ({false})" * bool(false) if outcomes else ""


def main(episodes: int = 10, seed: int = 40, worlds: str = WORLDS, only: str = "") -> None:
    """A cell counts the episodes that ended as they should, and in brackets those that said `reached` falsely."""
    names, chosen = [name for name in SWEEP if name.startswith(tuple(only.split(",")))], worlds.split(",")
    seeds = range(seed * MAX_EPISODES, seed * MAX_EPISODES + episodes)
    cases = [case for case in product(chosen, names) if case != ("two_room", "disc")]  # that would be the ball itself
    results = dict(zip(cases, Parallel(-1)(delayed(run)(*case, seeds) for case in cases), strict=True))
    lines = [[name, *(cell(results.get((world, name), []), SWEEP[name]) for world in chosen)] for name in names]
    print(markdown(["Disturbance", *chosen], lines))
    everything = [outcome for outcomes in results.values() for outcome in outcomes]
    for key in ("false reached", "wrong object"):
        print(f"{key}: {sum(outcome[key] for outcome in everything)} of {len(everything)}")


if __name__ == "__main__":
    typer.run(main)
