"""Learn the moves from three cubes, and tidy five.

    python benchmarks/so101/five.py out/five

All five stand on the table in the recording, so that the encoder knows them. The person only ever touches three.
A stage whose result is in the folder is not repeated.
"""

from contextlib import closing
from pathlib import Path
from typing import Any

import typer
from stages import Stages

from configwm_core.data.dataset import Dataset
from configwm_core.evaluation.episode import Trial
from configwm_core.evaluation.report import table, write_report
from configwm_core.evaluation.runner import evaluate
from configwm_core.progress import progress
from configwm_sim.collect import ARM_SIDE, arm_header, first_clicks, play_episode
from configwm_sim.so101 import SO101
from configwm_sim.so101.scene import CUBES, Block

EPISODES, STEPS = 30, 300  # 15 minutes


class FiveCubes(SO101):
    blocks = (*CUBES, Block("purple cube", (0.5, 0.2, 0.75)), Block("cyan cube", (0.1, 0.75, 0.82)))
    untouched = blocks[3:]


def make_world(world: str, distractors: int) -> FiveCubes:
    return FiveCubes()


def record(data: Path) -> dict[str, Any]:
    with closing(FiveCubes()) as env:
        dataset = Dataset.create(data, arm_header(env, world=None))
        for number in progress(range(dataset.next_number(), EPISODES), "recording"):
            dataset.write_episode(number, play_episode(env, number, STEPS, ARM_SIDE, seed=0))
        return {"clicks": first_clicks(env, ARM_SIDE, seed=0)["front"]}


def tidy(out: Path, episodes: int, seed: int, jobs: int) -> dict[str, Any]:
    trial = Trial(model=str(out / "model"), world="five", task="tidy", seeds=(seed,), episodes=episodes)
    (result,) = evaluate([trial], make_world, jobs)
    (report := out / f"tidy-{seed}").mkdir(exist_ok=True)
    write_report([result], make_world, report, gifs=0)
    return result.row()


def main(out: Path, episodes: int = 50, seed: int = 40, jobs: int = 2) -> None:
    stages = Stages(out)
    stages.learn(out / "data", out / "model", stages.run("record", record, out / "data")["clicks"])
    print(table([stages.run(f"tidy {episodes} from seed {seed}", tidy, out, episodes, seed, jobs)]))


if __name__ == "__main__":
    typer.run(main)
