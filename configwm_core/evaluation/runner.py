"""Many episodes on all cores, summed up as one row for each trial."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np
from joblib import delayed, effective_n_jobs

from configwm_core.evaluation.episode import Outcome, Trial, play
from configwm_core.progress import progress
from configwm_core.workers import in_parallel

MakeEnv = Callable[[str, int], Any]  # from a world's name and a number of distractors


@dataclass(frozen=True)
class Result:
    trial: Trial
    outcomes: list[Outcome]

    def row(self) -> dict[str, Any]:
        column = {name: [vars(outcome)[name] for outcome in self.outcomes] for name in vars(self.outcomes[0])}
        count, successes = len(self.outcomes), sum(column["success"])
        times = [ms for ms in column["decision_ms"] if ms is not None]
        row = self.trial.model_dump(mode="json") | {
            "episodes": count,
            "success": successes / count,
            "success_interval": wilson(successes, count),
            "settled": sum(column["settled"]) / count,
            "settled_interval": wilson(sum(column["settled"]), count),
            "false_reached": sum(column["false_reached"]) / count,
            "detours": sum(column["detour"]),
            "stalls": sum(column["stall"]),
            "statuses": dict(Counter(column["status"])),
            "steps": float(np.median(column["steps"])),
            "decision_ms": float(np.median(times)) if times else 0.0,
        }
        if self.trial.task:
            row["offset"] = None
        if None not in column["disturbed"]:
            moved = np.array(column["disturbed"])
            row["disturbed"] = {"median": np.median(moved), "max": moved.max(), "over_tolerance": np.mean(moved > 1)}
        return row


def wilson(hits: int, count: int, z: float = 1.96) -> list[float]:
    """The 95% Wilson interval of a proportion."""
    half = z * (hits * (count - hits) / count + z**2 / 4) ** 0.5
    return [min(max((hits + z**2 / 2 + side) / (count + z**2), 0.0), 1.0) for side in (-half, half)]


def evaluate(trials: Sequence[Trial], make_env: MakeEnv, jobs: int = -1) -> Iterator[Result]:
    """The result of each trial in turn, on joblib's active back end. It does not depend on the number of jobs."""
    total = sum(len(trial.episode_seeds) for trial in trials)
    fair = int(np.clip(np.ceil(total / effective_n_jobs(jobs) / 2), 1, 25))
    batches = []
    for trial in trials:
        seeds, size = trial.episode_seeds, min(fair, 5) if trial.planner.endswith("cem") else fair
        batches += [(trial, seeds[first : first + size]) for first in range(0, len(seeds), size)]
    finished = in_parallel((delayed(_play_all)(trial, make_env, seeds) for trial, seeds in batches), jobs)
    outcomes = iter(progress(chain.from_iterable(finished), "episodes", total))
    for trial in trials:
        yield Result(trial, list(islice(outcomes, len(trial.episode_seeds))))
    next(outcomes, None)  # lets joblib and the progress bar finish


def _play_all(trial: Trial, make_env: MakeEnv, seeds: Sequence[int]) -> list[Outcome]:
    with closing(make_env(trial.world, trial.distractors)) as env:
        agent = trial.load_agent(env)
        return [play(trial, env, agent, seed) for seed in seeds]
