"""Episodes of a world's data policy, written as a dataset."""

from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

import configwm_sim
from configwm_core.data.dataset import Dataset, Episode, Header, Labels
from configwm_core.pixels import shrink
from configwm_core.progress import progress
from configwm_core.settings import read_yaml
from configwm_sim.world import SCENES

EPISODES_PER_JOB = 20


def collect(
    world: str, episodes: int, out: Path, steps: int = 150, side: int = 96, seed: int = 0, jobs: int = -1
) -> Dataset:
    """Add episodes to the dataset at `out`. Each depends on `seed` and its number alone, not on who makes it."""
    env = configwm_sim.make(world)
    advice = SCENES / f"{env.model_name}.yaml"
    header = Header(action=env.action_spec, world=world, training=read_yaml(advice) if advice.is_file() else {})
    env.close()
    dataset = Dataset.create(out, header)
    numbers = range(first := dataset.next_number(), first + episodes)
    shares = [numbers[i : i + EPISODES_PER_JOB] for i in range(0, episodes, EPISODES_PER_JOB)]
    work = (delayed(_record)(world, dataset, share, steps, side, seed) for share in shares)
    for _ in progress(Parallel(jobs if len(shares) > 1 else 1, return_as="generator")(work), "collect", len(shares)):
        pass
    return dataset


def _record(world: str, dataset: Dataset, numbers: range, steps: int, side: int, seed: int) -> None:
    env = configwm_sim.make(world, size=(2 * side, 2 * side))
    for number in numbers:
        image, info = env.reset(seed=int(np.random.SeedSequence([seed, number]).generate_state(1)[0]))
        frames, masks, actions = [], [], []
        for step in range(steps + 1):
            frames.append(shrink(image, side))
            if (parts := env.labels()) is not None:
                masks.append([shrink(np.ascontiguousarray(mask), side) for mask in parts])
            if step < steps:
                actions.append(env.expert())
                image = env.step(actions[-1])[0]
        if masks:
            dataset.write_labels(number, Labels(np.array(masks), env.objects, len(env.object_bodies[0])))
        dataset.write_episode(number, Episode(np.array(frames), np.array(actions), info["query"]))
    env.close()
