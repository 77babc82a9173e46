"""The verdict on an arm's model, from moves that it was not fitted to, and what to record next."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from configwm_core.learn.arm.fitting import Motion
from configwm_core.learn.arm.moves import RecordedMove
from configwm_core.model.arm_fit import ArmFit
from configwm_core.perception.detector import Detector
from configwm_core.planning.skill import grasp_place

LEAST_MOVES, AMPLE_MOVES = 8, 20
GOOD_ERROR, WORST_ERROR = 0.25, 0.5  # of the calibration, in widths of the objects that were moved
GOOD_GRASPS, WORST_GRASPS = 0.8, 0.5
GRASP_TOLERANCE = 0.5  # widths
WORST_PREDICTION = 0.7  # of the error of "nothing changes"
MAX_TILT = np.radians(25)


@dataclass
class Report:
    figures: dict[str, Any] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)  # each makes the model unfit
    weaknesses: list[str] = field(default_factory=list)  # each limits it to practice
    advice: list[str] = field(default_factory=list)

    @property
    def verdict(self) -> Literal["ready", "practice", "unfit"]:
        return "unfit" if self.faults else "practice" if self.weaknesses else "ready"

    @property
    def problems(self) -> list[str]:
        return self.faults or self.weaknesses

    def as_dict(self) -> dict[str, Any]:
        outcome = {"verdict": self.verdict, "can_steer": not self.faults, "problems": self.problems}
        return self.figures | outcome | {"advice": self.advice}

    def grade(self, problem: str, is_fault: bool, is_weakness: bool = False) -> None:
        if is_fault or is_weakness:
            (self.faults if is_fault else self.weaknesses).append(problem)


def check_dynamics(report: Report, motion: Motion) -> None:
    """Fitted to the first four fifths of the recording, and tried on the rest."""
    fitted, tried = np.split(np.arange(len(motion.poses)), [len(motion.poses) * 4 // 5])
    predicted = (motion.recent[tried] * motion.response(fitted)).sum(1)
    error, still = (
        np.linalg.norm(it[:, :3], axis=1).mean() for it in (motion.moved[tried] - predicted, motion.moved[tried])
    )
    report.figures |= {"prediction_error_mm": round(1e3 * error, 2), "nothing_changes_error_mm": round(1e3 * still, 2)}
    problem = "the hand does not follow the recorded commands: check the command topic and its channels with 'inspect'"
    report.grade(problem, not error < WORST_PREDICTION * still)


def check_tilt(report: Report, motion: Motion, moves: list[RecordedMove]) -> None:
    play, tool = motion.play, motion.hand.tool
    downs = np.array([tool.pose(play.joints[it.grasp], play.poses[it.grasp])[2, :3] @ motion.fit.down for it in moves])
    problem = "the hand's tilt differs from grasp to grasp: record grasps from straight above"
    report.grade(problem, False, bool(np.median(-downs) < np.cos(MAX_TILT)))


def check_skill(report: Report, motion: Motion, moves: list[RecordedMove], fit: ArmFit, detector: Detector) -> None:
    """From the last frame that showed each object whole, would the skill have grasped where the person did?"""
    play, misses = motion.play, []
    for dataset, number, frames in play.episodes:
        if own := [move for move in moves if move.grasp in frames]:
            pictures = {camera: view.episode(number).frames for camera, view in dataset.by_camera().items()}
        for move in own:
            frame = max(before.last for before, _ in move.rests.values()) - frames.start
            scene = detector.locate_all(detector.detect({camera: it[frame] for camera, it in pictures.items()}))
            hand, entity = motion.poses[move.grasp], scene.get(play.objects[move.object])
            miss = np.linalg.norm(grasp_place(fit.skill, entity.pose, hand[3]) - hand[:3]) if entity else 1.0
            misses.append((miss, miss < GRASP_TOLERANCE * fit.shapes[play.objects[move.object]].width))
    distances, hits = np.array(misses).T
    report.figures |= {"grasp_error_mm": round(1e3 * np.median(distances), 1), "grasps_matched": round(hits.mean(), 2)}
    problem = f"the skill finds only {hits.mean():.0%} of the held-out grasps: check labels.png, and record more moves"
    report.grade(problem, hits.mean() < WORST_GRASPS, hits.mean() < GOOD_GRASPS)


def advise(report: Report, motion: Motion, moves: list[RecordedMove], fit: ArmFit) -> None:
    counts = Counter(motion.play.objects[move.object] for move in moves)
    for name, shape in fit.shapes.items():
        if not shape.movable:
            report.advice.append(f"the {name} was never picked up, so it counts as an obstacle")
        elif counts[name] < 5:
            report.advice.append(f"record more moves of the {name}: there are {counts[name]}")
    stacks = sum(
        motion.poses[it.release, 2] > fit.table + fit.shapes[motion.play.objects[it.object]].height for it in moves
    )
    if stacks < 4:
        report.advice.append(f"to stack well, record more moves onto another object: there are {stacks}")
