"""What a hand in the recording does to an arm's moves and calibration, with and without the check of each move.

    python benchmarks/resets/arm.py out/resets

One person moves a cube now and then, and another puts each cube elsewhere as soon as the arm has set it down. The masks
are the simulator's, less what the hand hides. The calibration error is on another recording, which has no hand.
"""

from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import typer

from configwm_sim.so101 import SO101  # isort: skip  (it chooses MuJoCo's GL library)

from person import Person

from configwm_core.data.dataset import Dataset, Episode, Labels
from configwm_core.evaluation.report import markdown
from configwm_core.learn.arm import geometry
from configwm_core.learn.arm.moves import RecordedMove, find_moves
from configwm_core.learn.arm.play import read_play
from configwm_core.learn.arm.resets import find_robot_moves
from configwm_core.robot.hand import Tool
from configwm_sim.collect import arm_header
from configwm_sim.so101.tasks import free_spot

EPISODE_STEPS = 600
EVERY_STEPS = 200
AT_HAND_M, CLEAR_M = 0.03, 0.05  # from the tool to a cube that it holds, and to one that a person dares to take


def record(folder: Path, minutes: int, seed: int, habit: str) -> Dataset:
    """`truth` holds, for each frame and object, its distance from the tool and whether the person is moving it."""
    if folder.exists():
        return Dataset(folder)
    rng, gaps, carried = np.random.default_rng(seed), [], []
    with closing(SO101()) as env, closing(Person(env.model, env.data, "front", env.objects)) as person:
        dataset, cubes = Dataset.create(folder, arm_header(env, "so101")), len(env.blocks)
        for number in range(minutes):
            env.reset(seed=1000 * seed + number)
            person.leave()
            masks, joints, actions, held, chosen = [], [], [], None, 0
            for _ in range(EPISODE_STEPS + 1):
                places = np.array([env.data.body(name).xpos for name in env.objects])
                masks.append(person.masks())
                joints.append(env.servos.positions())
                gaps.append(gap := np.linalg.norm(places - env.data.site("tool").xpos, axis=1))
                carried.append(person.is_carrying * (np.arange(len(places)) == chosen))
                is_lifted = gap.min() < AT_HAND_M and places[gap.argmin(), 2] > 0.05
                held = int(gap.argmin()) if is_lifted else held
                wanted = {"never": None, "random": rng.integers(EVERY_STEPS * cubes), "tidy": held}[habit]
                if wanted is not None and wanted < cubes and gap[wanted] > CLEAR_M and not person.is_busy:
                    chosen, held = int(wanted), None
                    if (spot := free_spot(rng, places[:cubes], places[-1, :2])) is not None:
                        person.reach_for(env.objects[chosen], spot, rng)
                actions.append(env.expert())
                person.step(partial(env.advance, actions[-1]))
            frames = np.zeros((len(masks), 8, 8, 3), np.uint8)
            dataset.write_episode(number, Episode(frames, np.array(actions[:-1]), joints=np.array(joints)))
            dataset.write_labels(number, Labels(np.array(masks), env.objects))
    np.savez(folder / "truth.npz", gaps=gaps, carried=carried)
    return dataset


def is_true(move: RecordedMove, truth: dict[str, np.ndarray]) -> bool:
    """The tool was at the object as it closed, and the person did not move that between its two rests."""
    before, after = move.rests["front"]
    is_touched = truth["carried"][before.last + 1 : after.first + 1, move.object].any()
    return bool(truth["gaps"][move.grasp, move.object] < AT_HAND_M and not is_touched)


def main(out: Path, minutes: int = 10, seed: int = 40) -> None:
    held_out = read_play([record(out / f"so101-{seed}-held-out", 4, seed + 1, "never")])
    tool, rows = Tool(held_out.robot), []
    tried = find_moves(held_out, tool).moves
    for habit in ("never", "random", "tidy"):
        dataset = record(out / f"so101-{seed}-{habit}", minutes, seed, habit)
        play, truth = read_play([dataset]), dict(np.load(dataset.folder / "truth.npz"))
        for check, find in (("no", find_moves), ("yes", find_robot_moves)):
            found = find(play, tool)
            true = sum(is_true(move, truth) for move in found.moves)
            calibrated = geometry.calibrate(play, tool, found, found.moves)
            error = geometry.error_m(held_out, tool, tried, calibrated)
            fault = geometry.diagnose(play, tool, found.moves, calibrated, is_poor=False).split(":")[0]
            rows.append([habit, check, str(true), str(len(found.moves) - true), f"{1e3 * error:.1f}", fault])
    print(markdown(["The person", "Checked", "True moves", "False moves", "Calibration error, mm", "Fault"], rows))


if __name__ == "__main__":
    typer.run(main)
