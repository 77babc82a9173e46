"""Episodes of a world's data policy, written as a dataset."""

from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from joblib import delayed

import configwm_sim
from configwm_core.data.dataset import Dataset, Episode, Header, Labels
from configwm_core.files import locked
from configwm_core.pixels import shrink
from configwm_core.progress import progress
from configwm_core.settings import read_yaml
from configwm_core.workers import in_parallel
from configwm_sim.so101 import SO101
from configwm_sim.world import SCENES

STEPS_PER_JOB = 3000
STEPS, SIDE = 150, 96  # of an episode and of its frames, unless told otherwise
ARM_STEPS, ARM_SIDE = 600, 192

Clicks = dict[str, dict[str, tuple[int, int]]]  # by camera, then by object: x and y in the stored frames


def collect(
    world: str,
    episodes: int,
    out: Path,
    steps: int | None = None,
    side: int | None = None,
    seed: int = 0,
    jobs: int = -1,
) -> Dataset:
    """Add episodes to the dataset at `out`. Each depends on `seed` and its number alone, not on who makes it.

    An arm's episodes have joint states and no masks, like a recording of a real one.
    """
    with closing(configwm_sim.make(world)) as env:
        is_arm = isinstance(env, SO101)
        dataset = Dataset.create(out, _header(world, env))
    steps = steps or (ARM_STEPS if is_arm else STEPS)
    side = side or (ARM_SIDE if is_arm else SIDE)
    per_job = max(1, STEPS_PER_JOB // steps)
    record = _record_arm if is_arm else _record
    with locked(out):
        numbers = range(first := dataset.next_number(), first + episodes)
        shares = [numbers[i : i + per_job] for i in range(0, episodes, per_job)]
        work = (delayed(record)(world, dataset, share, steps, side, seed) for share in shares)
        for _ in progress(in_parallel(work, jobs if len(shares) > 1 else 1), "collect", len(shares)):
            pass
    return dataset


def play_episode(env: SO101, number: int, steps: int, side: int, seed: int) -> Episode:
    """One episode of an arm's play, with each camera's frames squeezed to `side`."""
    _start_play(env, number, seed)
    frames: dict[str, list[Any]] = {name: [] for name in env.cameras}
    joints, actions = [], []
    for step in range(steps + 1):
        for name, picture in env.pictures().items():
            frames[name].append(shrink(picture, side))
        joints.append(env.info()["joints"])
        if step < steps:
            actions.append(env.expert())
            env.advance(actions[-1])
    first, *others = env.cameras
    views = {name: np.array(frames[name]) for name in others}
    return Episode(np.array(frames[first]), np.array(actions), joints=np.array(joints), views=views)


def first_clicks(env: SO101, side: int, seed: int) -> Clicks:
    """Where a person would click each object in the first frame of episode 0."""
    _start_play(env, 0, seed)
    return {
        camera: {name: (int(x * side), int(y * side)) for name, (x, y) in env.clicks(camera).items()}
        for camera in env.cameras
    }


def arm_header(env: SO101, world: str | None) -> Header:
    height, width = env.size
    sizes = dict.fromkeys(env.cameras, (width, height))
    return Header(action=env.action_spec, world=world, robot=env.robot, sizes=sizes)


def _header(world: str, env: Any) -> Header:
    if isinstance(env, SO101):
        return arm_header(env, world)
    advice = SCENES / f"{env.model_name}.yaml"
    return Header(action=env.action_spec, world=world, training=read_yaml(advice) if advice.is_file() else {})


def _episode_seed(seed: int, number: int) -> int:
    return int(np.random.SeedSequence([seed, number]).generate_state(1)[0])


def _start_play(env: SO101, number: int, seed: int) -> None:
    """The first episode starts with the arm parked, so that every camera shows every object."""
    env.reset(seed=_episode_seed(seed, number), options={"parked": number == 0})


def _record_arm(world: str, dataset: Dataset, numbers: range, steps: int, side: int, seed: int) -> None:
    with closing(configwm_sim.make(world)) as env:
        for number in numbers:
            dataset.write_episode(number, play_episode(env, number, steps, side, seed))


def _record(world: str, dataset: Dataset, numbers: range, steps: int, side: int, seed: int) -> None:
    with closing(configwm_sim.make(world, size=(2 * side, 2 * side))) as env:
        for number in numbers:
            image, info = env.reset(seed=_episode_seed(seed, number))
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
