"""Each kind of worded goal, and the click, judged by true positions.

    python benchmarks/worded.py --world so101
    python benchmarks/worded.py --world push_t_table --kinds "swap,line up" --episodes 5 --seed 0

A goal is drawn again if it holds already, or if the true positions leave it no room in the workspace.
"""

import json
from collections.abc import Iterator
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from worded_judge import KINDS, LIFTING, Goal, Judge

import configwm_sim
from configwm_core.agent import Agent
from configwm_core.evaluation.episode import FINAL, HOLD_S
from configwm_core.evaluation.report import markdown
from configwm_core.status import Status

DRAWS = 10  # of a goal, before the scene is drawn again


def begin(env: Any, judge: Judge, kind: str, seed: int) -> tuple[Goal, Any, dict[str, Any]]:
    if kind == "saved":
        return Goal("go to the tidy layout"), *env.reset(seed=seed, options={"task": "tidy"})
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    for attempt in count():
        image, info = env.reset(seed=None if attempt else seed, options={"task": "move"})
        start = judge.poses()
        for goal in (judge.draw(kind, start, rng) for _ in range(DRAWS)):
            if judge.is_fair(goal, start, rng):
                return goal, image, info
    raise AssertionError


def play(env: Any, agent: Agent, saved: dict[str, Any], kind: str, seed: int) -> dict[str, Any]:
    judge, step_s = Judge(env), env.action_spec.step_s
    goal, image, info = begin(env, judge, kind, seed)
    start, saved["tidy"] = judge.poses(), info["goal_image"]

    def holds() -> bool:
        return env.info()["success"] if kind == "saved" else judge.holds(goal, start)

    agent.reseed(seed)
    agent.set_task(goal.query, at=goal.at)
    applied = info.get("joints", np.zeros(env.action_spec.size))
    for step in count():
        plan = agent.step(image, applied, joints=info.get("joints"))
        if plan.status in FINAL or step * step_s >= env.time_limit_s:
            break
        image, _, _, _, info = env.step(applied := plan.actions[0])
    reached = plan.status is Status.REACHED
    held = [holds()]
    for _ in range(round(HOLD_S / step_s) if reached else 0):
        env.advance(plan.actions[0])
        held.append(holds())
    outcome = {"settled": reached and all(held), "false_reached": reached and not held[0], "seconds": step * step_s}
    return {"kind": kind, "seed": seed, "query": goal.query, "status": plan.status, "reason": plan.reason} | outcome


def episodes_of(world: str, model: str, kinds: list[str], seeds: range) -> Iterator[dict[str, Any]]:
    with closing(configwm_sim.make(world)) as env:
        agent = Agent.load(model or env.model_name, goals=(saved := dict[str, Any]()))
        for kind in kinds:
            yield from (play(env, agent, saved, kind, seed) for seed in seeds)


def line(name: str, episodes: list[dict[str, Any]]) -> list[Any]:
    settled, false = (sum(it[key] for it in episodes) for key in ("settled", "false_reached"))
    seconds = np.median([it["seconds"] for it in episodes])
    return [name, len(episodes), f"{settled} ({100 * settled / len(episodes):.1f}%)", false, f"{seconds:.1f} s"]


def main(
    world: Annotated[str, typer.Option(help="so101 or push_t_table")] = "so101",
    model: Annotated[str, typer.Option(help="By default the world's shipped model.")] = "",
    kinds: Annotated[str, typer.Option(help=f"Some of: {', '.join(KINDS)}.")] = "",
    episodes: Annotated[int, typer.Option(min=1, help="Of each kind.")] = 20,
    seed: Annotated[int, typer.Option(min=0, help="Of the first episode.")] = 400_000,
    out: Annotated[Path | None, typer.Option(help="A file for each episode's outcome.")] = None,
) -> None:
    possible = [kind for kind in KINDS if world == "so101" or kind not in LIFTING]
    chosen = [kind.strip() for kind in kinds.split(",")] if kinds else possible
    if world not in ("so101", "push_t_table") or not set(chosen) <= set(possible):
        raise typer.BadParameter(f"choose so101 or push_t_table, and kinds from {', '.join(possible)}")
    done = []
    for episode in episodes_of(world, model, chosen, range(seed, seed + episodes)):
        done.append(episode)
        if not episode["settled"]:
            typer.echo("{kind}, seed {seed}: {query!r} ended {status}: {reason}".format(**episode), err=True)
    lines = [line(kind, [it for it in done if it["kind"] == kind]) for kind in chosen]
    print(markdown(["Kind", "Episodes", "Settled", "False reached", "Median time"], [*lines, line("all", done)]))
    if out:
        out.write_text("".join(json.dumps(episode) + "\n" for episode in done))


if __name__ == "__main__":
    typer.run(main)
