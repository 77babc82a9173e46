"""Measure what is missing from results.json, then write docs/results.md.

python benchmarks/results.py [PART...] [--jobs N] [--again]
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from joblib import Parallel, delayed
from results_page import write_page
from results_rows import WORLDS, trials

import configwm_sim
from configwm_core.agent import Agent
from configwm_core.evaluation.episode import Trial
from configwm_core.evaluation.runner import evaluate
from configwm_core.model.manifest import locate
from configwm_core.model.view import VIEW
from configwm_core.status import Status

HERE = Path(__file__).parent
PARTS = ("free", "short", "long", "robust", "published", "ablations", "absent")


def key(*things: Any) -> str:
    return hashlib.sha256(json.dumps(things, sort_keys=True).encode()).hexdigest()[:16]


def trial_key(trial: Trial) -> str:
    """From the digests of the model's networks and memory, and its agent's settings."""
    manifest = json.loads((locate(trial.model) / "manifest.json").read_bytes())
    manifest["files"].pop(VIEW, None)
    return key(manifest, trial.model_dump(exclude={"model"}, exclude_none=True))


def moves_for_absent(trial: Trial, seeds: list[int]) -> list[tuple[bool, bool]]:
    """Does the robot move for the one colour that the frames lack, and for the one that the goal image lacks?"""

    def moves(agent: Agent, name: str, goal: Any, image: Any) -> bool:
        agent.set_task(f"the {name}", goal)
        for _ in range(trial.offset):
            if (plan := agent.step(image)).status is Status.MOVING:
                return True
            image = env.step(plan.actions[0])[0]
        return False

    found = []
    with closing(configwm_sim.make(trial.world, trial.distractors)) as env:
        agent, options = trial.load_agent(env), {"offset": trial.offset}
        for seed in seeds:
            (name,) = set(env.names) - set(env.reset(seed=seed, options=options)[1]["objects"])
            image, having = env.reset(seed=seed, options=options | {"object": name})
            goal_lacking = env.reset(seed=seed, options=options)[1]["goal_image"]
            from_goal = moves(agent, name, goal_lacking, image)
            found.append(
                (moves(agent, name, having["goal_image"], env.reset(seed=seed, options=options)[0]), from_goal)
            )
    return found


def measure(part: str, missing: dict[str, Trial], jobs: int) -> Iterator[tuple[str, dict[str, Any]]]:
    if part == "absent":
        for name, trial in missing.items():
            batches = np.array_split(trial.episode_seeds, 15)
            found = Parallel(jobs)(delayed(moves_for_absent)(trial, seeds.tolist()) for seeds in batches if len(seeds))
            frame, goal = np.concatenate(found).sum(0).tolist()
            yield name, {"episodes": len(trial.episode_seeds), "frame": frame, "goal": goal}
    else:
        for result, name in zip(evaluate(list(missing.values()), configwm_sim.make, jobs), missing, strict=True):
            yield name, {k: v for k, v in result.row().items() if k not in ("model", "settings", "seeds")}


def main(
    parts: Annotated[list[str] | None, typer.Argument(help=f"Any of {', '.join(PARTS)}; all by default.")] = None,
    jobs: Annotated[int, typer.Option(help="Processes; one a core by default.")] = -1,
    again: Annotated[bool, typer.Option("--again", help="Ignore stored rows, as after a change to the code.")] = False,
    worlds: str = ",".join(WORLDS),
    models: Annotated[Path | None, typer.Option(help="A folder of models to use for the shipped ones.")] = None,
    episodes: Annotated[int | None, typer.Option(help="For each seed, for a quick try.")] = None,
    store: Path = HERE / "results.json",
    docs: Path = HERE.parent / "docs",
) -> None:
    if unknown := set(parts or ()) - {*PARTS, "page"}:
        raise typer.BadParameter(f"no part {unknown}: choose from {', '.join(PARTS)}, or page to measure nothing")
    wanted = trials(models, episodes)
    keys = {name: key(name[0] == "absent", trial_key(trial)) for name, trial in wanted.items()}
    stored = json.loads(store.read_bytes()) if store.exists() else {}
    rows = {name: row for name, row in stored.items() if name in keys.values() or models or episodes}

    def keep(name: str, row: dict[str, Any]) -> None:
        rows[name] = row
        lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(row)}" for name, row in rows.items())
        store.with_suffix(".partial").write_text(f"{{\n{lines}\n}}\n")
        store.with_suffix(".partial").replace(store)

    try:
        for part in parts or PARTS:
            names = [name for name in keys if name[0] == part and (again or keys[name] not in rows)]
            if missing := {keys[name]: wanted[name] for name in names if name[1] in worlds.split(",")}:
                typer.echo(f"{part}: {len(missing)} rows", err=True)
                for name, row in measure(part, missing, jobs):
                    keep(name, row)
    finally:
        write_page({name[1:]: rows[k] for name, k in keys.items() if k in rows}, docs)


if __name__ == "__main__":
    typer.run(main)
