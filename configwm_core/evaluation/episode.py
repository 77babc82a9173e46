"""One closed-loop episode under the protocol of docs/evaluation.md, and what it scored."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field, NonNegativeInt

from configwm_core.agent import Agent
from configwm_core.arrays import Image
from configwm_core.errors import InputError
from configwm_core.planning.published import BLIND, blind_actions
from configwm_core.settings import Settings, override
from configwm_core.status import Status

MAX_EPISODES = 10_000
HOLD_S = 1.0
DETOUR, STALL, STALL_STEPS = 0.5, 0.25, 50  # Anchored Planning's: tolerances, tolerances, steps
FINAL = (Status.REACHED, Status.STALLED, Status.TIMED_OUT, Status.FAULT)


class Trial(Settings):
    """What one row of results measures."""

    model: str
    world: str
    planner: str = "auto"
    task: str | None = None  # of free goals; without one, goals are `offset` steps along the data policy
    distractors: NonNegativeInt = 0
    offset: int = Field(25, ge=1)
    perturb: bool = False
    wrong_query: bool = False
    told_offset: bool = False
    settings: dict[str, Any] = Field({})  # of the agent
    seeds: tuple[NonNegativeInt, ...] = Field((40, 42, 45), min_length=1)
    episodes: int = Field(50, ge=1, le=MAX_EPISODES)  # for each seed

    @property
    def episode_seeds(self) -> list[int]:
        return [seed * MAX_EPISODES + number for seed in dict.fromkeys(self.seeds) for number in range(self.episodes)]

    def load_agent(self, env: Any) -> Agent:
        """The trial's settings go over the model's."""
        self._check_goals(env)
        told = {"published": {"offset": self.offset}} if self.told_offset else {}
        planner = "auto" if self.planner in BLIND else self.planner  # those play without the agent
        agent = Agent.load(self.model, **override(self.settings, {"planner": planner, **told}))
        manifest = agent.model.manifest
        if manifest.action != env.action_spec or not set(manifest.objects) & set(env.names):
            advice = f"use --world {manifest.world}" if manifest.world else "it was not trained in a simulated world"
            raise InputError(f"the model '{self.model}' has other actions or objects than '{self.world}': {advice}")
        return agent

    def _check_goals(self, env: Any) -> None:
        tasks = getattr(env, "tasks", ())
        if self.task is None:
            if not hasattr(env, "long_offset"):
                raise InputError(f"'{self.world}' has free goals only: use 'eval --task' with {', '.join(tasks)}")
        elif not tasks:
            raise InputError(f"'{self.world}' has no free goals: leave out --task, and choose goals with --offset")
        elif self.task not in tasks:
            raise InputError(f"'{self.world}' has no task '{self.task}': choose --task from {', '.join(tasks)}")
        elif self.perturb or self.wrong_query or self.told_offset:
            raise InputError("--perturb, --wrong-query and --told-offset are not for free goals: leave them out")


@dataclass(frozen=True)
class Outcome:
    seed: int  # given to `env.reset` and `agent.reseed`
    query: str
    status: str  # the agent's last word
    reason: str  # and why
    steps: int  # until that word was final, or the budget ran out
    success: bool
    settled: bool
    false_reached: bool  # said `reached` while outside the tolerance
    detour: bool  # succeeded after moving away from the goal
    stall: bool  # failed, and had stopped moving
    error: float  # at the end, in tolerances
    least_error: float
    disturbed: float | None
    decision_ms: float | None  # median over the steps that searched


def play(trial: Trial, env: Any, agent: Agent, seed: int, frames: list[Image] | None = None) -> Outcome:
    """Run one episode. `frames`, if given, receives the goal image and then each frame that the agent saw."""
    manifest = agent.model.manifest
    image, info = _reset(trial, env, seed, manifest.objects)
    query, limits = _query(trial, info, manifest.objects), manifest.action
    budget = round(env.time_limit_s / limits.step_s) if trial.task else 2 * trial.offset
    still = info.get("joints", limits.rest(info.get("hold", limits.middle)))
    applied = None if "joints" in info else still  # and not the last action of the episode before
    infos, seen, times, status, reason = [info], [info["goal_image"]], [], Status.MOVING, ""

    def coast(actions: Any) -> None:
        for action in actions:
            env.advance(action)
            infos.append(env.info())

    if trial.planner in BLIND:  # these need no frames, and no stall rule should cut their luck short
        rng, started = np.random.default_rng(seed), time.perf_counter()
        actions = blind_actions(trial.planner, limits, still, budget, rng)
        times.append((time.perf_counter() - started) / budget)
        coast(actions)
    else:
        agent.reseed(seed)
        agent.set_task(query, info["goal_image"])
        while True:
            started = time.perf_counter()
            plan = agent.step(image, applied, **_sensed(env, info))
            if plan.searched:
                times.append(time.perf_counter() - started)
            if frames is not None:
                seen.append(image)
            status, reason = plan.status, plan.reason
            if status in FINAL or len(infos) > budget:
                break
            image, _, _, _, info = env.step(applied := plan.actions[0])
            infos.append(info)
    steps, reached = len(infos) - 1, status == Status.REACHED
    if status in FINAL:
        coast([plan.actions[0]] * (int(np.ceil(HOLD_S / limits.step_s - 1e-9)) if reached else budget - steps))
    if frames is not None:
        frames += [np.vstack(list(views.values())) if isinstance(views, dict) else views for views in seen]

    inside = np.array([info["success"] for info in infos])
    errors = np.array([info["error"] for info in infos])
    poses = np.array([info["pose"] for info in infos[-STALL_STEPS - 1 :]])
    success, approach = bool(inside[: budget + 1].any()), errors[: inside.argmax() + 1]
    return Outcome(
        seed=seed,
        query=query,
        status=str(status),
        reason=reason,
        steps=steps,
        success=success,
        settled=reached and bool(inside[steps:].all()),
        false_reached=reached and not inside[steps],
        detour=success and bool((approach - np.minimum.accumulate(approach)).max() >= DETOUR),
        stall=not success and bool(np.linalg.norm(poses - poses[0], axis=1).max() < STALL),
        error=float(errors[-1]),
        least_error=float(errors.min()),
        disturbed=max(float(info["disturbed"]) for info in infos) if "disturbed" in info else None,
        decision_ms=1e3 * float(np.median(times)) if times else None,
    )


def _reset(trial: Trial, env: Any, seed: int, known: tuple[str, ...]) -> tuple[Any, dict[str, Any]]:
    options = {"task": trial.task} if trial.task else {"offset": trial.offset, "perturb": trial.perturb}
    image, info = env.reset(seed=seed, options=options)
    if "object" in info and info["object"] not in known:  # a model from few episodes has not met every colour
        names = [name for name in env.names if name in known]
        image, info = env.reset(seed=seed, options=options | {"object": names[seed % len(names)]})
    return image, info


def _sensed(env: Any, info: dict[str, Any]) -> dict[str, Any]:
    """What an arm knows beside its images: its joints, and the images' age if its camera is slow."""
    sensed = {"joints": info["joints"]} if "joints" in info else {}
    return sensed | ({"delay_s": env.delay_s} if hasattr(env, "delay_s") else {})


def _query(trial: Trial, info: dict[str, Any], known: tuple[str, ...]) -> str:
    """The world's query; or a wrong one, for something else in the scene if there is anything."""
    if not trial.wrong_query:
        return str(info["query"])
    for name in (*info["objects"], *known):
        if name in known and name != info["object"]:
            return f"the {name}"
    raise InputError("a wrong query needs a model that knows two objects")
