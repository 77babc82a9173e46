"""The hand, the grip, the skill, the dynamics and the views, fitted to the calibrated recording."""

import numpy as np
from scipy.optimize import nnls
from scipy.stats import circmean

from configwm_core.arrays import Array
from configwm_core.learn.arm.geometry import Geometry
from configwm_core.learn.arm.moves import Moves, RecordedMove
from configwm_core.learn.arm.play import Play
from configwm_core.model.arm_fit import ArmFit, GripFit, HandFit, Shape, SkillFit
from configwm_core.perception.edges import edge_harmonics
from configwm_core.practice import PRACTICE
from configwm_core.robot.arm import Box
from configwm_core.robot.hand import Hand, HandState, Tool
from configwm_core.scene import Entity

RESPONSE_S = 0.5  # how long a command goes on moving the hand
MARGIN_M, FLOOR_MARGIN_M = 0.02, 0.003  # of the workspace
MAX_SPOTS, MAX_VIEWS = 200, 400


def fit_hand(play: Play, tool: Tool, moves: list[RecordedMove], geometry: Geometry) -> HandFit:
    """The fingers leave an object square to themselves, and shift it along their closing as they take it."""
    calibration, (name, camera) = geometry.calibration, next(iter(geometry.cameras.items()))

    def pose(frame: int) -> Array:
        return tool.pose(play.joints[frame], play.poses[frame], calibration.offsets)

    down = -np.mean([pose(move.grasp)[2, :3] for move in moves], 0)
    down /= np.linalg.norm(down)
    axis = np.eye(3)[np.argmax(np.abs(down) < 0.6)]
    first = axis - down * (axis @ down)
    first /= np.linalg.norm(first)
    second = np.cross(first, down)
    squares, shifts = [], []
    for dataset, number, frames in play.episodes:
        own = [move for move in moves if move.grasp in frames and name in move.rests]
        pictures = dataset.episode(number).frames if own else np.zeros(0)
        for move in own:
            held = []
            for frame, rest in zip((move.grasp, move.release), move.rests[name], strict=True):
                rotation, hand = pose(frame)[:3, :3], (pose(frame) @ [*calibration.point, 1])[:3]
                centre = camera.at_height(rest.centre, hand[2])
                heading = np.exp(-1j * np.arctan2(*(rotation @ first)[1::-1]))
                held.append(complex(*(centre - hand)[:2]) * heading)
            shifts.append(held[0] - held[1])
            entity = Entity("", centre, width=geometry.widths[move.object], height=geometry.heights[move.object])
            picture = pictures[(rest.first + rest.last) // 2 - frames.start]
            squares.append(edge_harmonics(picture, camera, entity)[1] * heading**4)
    agree = abs(np.sum(squares)) > 0.5 * np.abs(squares).sum()
    angle = np.angle(np.sum(squares)) / 4 if agree else 0.0
    along = np.array(shifts) * np.exp(-1j * angle)
    angle += np.pi / 2 * (np.abs(along.imag).mean() > np.abs(along.real).mean())
    return HandFit(
        joint_offsets=dict(zip(tool.chain, calibration.offsets, strict=True)),
        point=tuple(calibration.point),
        down=tuple(down),
        closing=tuple(np.cos(angle) * first + np.sin(angle) * second),
    )


class Motion:
    """The hand in every frame of the recording."""

    def __init__(self, play: Play, fit: HandFit) -> None:
        self.play, self.fit, self.hand = play, fit, Hand(play.robot, fit)
        self.states: list[HandState] = list(map(self.hand.measure, play.joints, play.poses))
        self.poses = np.array([state.pose for state in self.states])  # (N, 4)
        self.commanded, self.moved = np.zeros((2, len(self.poses), 4))  # steps from each frame to the next
        for _, _, frames in play.episodes:
            for frame in frames[1:-1]:
                before, action = play.actions[frame - 1 : frame + 1]
                self.commanded[frame] = self.hand.commanded(before, action, play.robot.step_s)
            self.moved[frames[1:-1]] = np.diff(self.poses[frames[1:]], axis=0)
        self.moved[:, 3] = np.angle(np.exp(1j * self.moved[:, 3]))
        lags = max(2, round(RESPONSE_S / play.robot.step_s))
        self.recent = np.stack([np.roll(self.commanded, lag, 0) for lag in range(lags)], 1)  # (N, lags, 4)

    def response(self, frames: Array) -> Array:
        """(lags, 4): the dynamics that fit those frames. x and y share theirs."""
        recent, moved = self.recent[frames], self.moved[frames]
        level = nnls(np.concatenate([recent[..., 0], recent[..., 1]]), moved[:, :2].T.ravel())[0]
        return np.stack([level, level, *(nnls(recent[..., axis], moved[:, axis])[0] for axis in (2, 3))], 1)

    def workspace(self) -> Box:
        tools = np.array([state.tool for state in self.states])
        low, high = tools.min(0) - [MARGIN_M, MARGIN_M, FLOOR_MARGIN_M], tools.max(0) + MARGIN_M
        return Box(low=tuple(low.round(4)), high=tuple(high.round(4)))


def fit_arm(motion: Motion, found: Moves, geometry: Geometry) -> ArmFit:
    play, table = motion.play, geometry.calibration.table
    moved = sorted({move.object for move in found.moves})
    widest = geometry.widths[moved].max()
    shapes = {
        name: Shape(width=width, height=height, movable=bool(width <= 1.25 * widest))
        for name, width, height in zip(play.objects, geometry.widths, geometry.heights, strict=True)
    }
    ends = motion.poses[[frame for move in found.moves for frame in (move.grasp, move.release)], :3]
    return ArmFit.model_validate(
        {
            "cameras": {name: camera.projection.tolist() for name, camera in geometry.cameras.items()},
            "table": table,
            "hand": motion.fit,
            "grip": _grip(play, motion.hand.tool, found),
            "shapes": shapes,
            "skill": _skill(motion, found.moves, geometry),
            "response": motion.response(np.arange(len(motion.poses))).round(4).tolist(),
            "arm_radius": (radius := _arm_radius(motion, found, geometry, widest)),
            "views": _views(motion, geometry, ends, radius),
            "spots": _spots(ends[:, :2]).round(4).tolist(),
        }
    )


def _spots(ends: Array) -> Array:
    """Places between those (N, 2) where objects were taken and left, and no nearer to the base."""
    rng = np.random.default_rng(0)
    starts, others = rng.choice(ends, (2, MAX_SPOTS))
    spots = starts + rng.uniform(0, 0.7, (MAX_SPOTS, 1)) ** 2 * (others - starts)
    return spots[np.hypot(*spots.T) >= np.hypot(*ends.T).min()]


def _grip(play: Play, tool: Tool, found: Moves) -> GripFit:
    """A recording may not show the squeeze, so the fingers are sent at least well past where they meet an object."""
    measured, commanded = (
        found.closing * grip for grip in (play.joints[:, tool.grip_joint], play.actions[:, tool.grip_channel])
    )
    axis, before = play.robot.axes[tool.grip_channel], round(1.5 / play.robot.step_s)
    holding = np.array([np.median(measured[move.grasp : move.release + 1]) for move in found.moves])
    squeezing = np.median([np.median(commanded[move.grasp : move.release + 1]) for move in found.moves])
    opened = np.quantile([measured[max(0, move.grasp - before) : move.grasp + 1].min() for move in found.moves], 0.3)
    loosest, tightest = np.quantile(holding, [0.05, 0.95])
    closed = min(
        max(squeezing, tightest + 0.4 * (tightest - opened)), max(found.closing * axis.low, found.closing * axis.high)
    )
    grips = opened, closed, opened + 0.3 * (loosest - opened), (tightest + closed) / 2
    return GripFit(**dict(zip(("open", "closed", "widest", "empty"), found.closing * np.array(grips), strict=True)))


def _skill(motion: Motion, moves: list[RecordedMove], geometry: Geometry) -> SkillFit:
    calibration, hand, step_s = geometry.calibration, motion.fit, motion.play.robot.step_s
    beside = calibration.point - calibration.waiting
    grasps = motion.poses[[move.grasp for move in moves]]
    above = grasps[:, 2] - calibration.table - geometry.heights[[move.object for move in moves]] / 2
    on_table = above < 0.45 * np.median(geometry.heights)
    paced = _paced_frames(motion.play, moves)
    carried = np.intersect1d(np.concatenate([np.arange(move.grasp, move.release) for move in moves]), paced)
    speeds = np.linalg.norm(motion.commanded[carried, :3], axis=1) / step_s
    ends = motion.poses[[frame for move in moves for frame in (move.grasp, move.release)]]
    wrists = ends[:, 3] - np.arctan2(ends[:, 1], ends[:, 0])
    usual = circmean(wrists, np.pi, -np.pi)
    return SkillFit(
        approach=(beside @ hand.closing, beside @ np.cross(hand.closing, hand.down), np.median(above[on_table])),
        speed=max(np.quantile(speeds, 0.95), 0.02),
        descent_speed=max(np.quantile(-motion.commanded[carried, 2], 0.95) / step_s, 0.02),
        turn_rate=max(np.quantile(np.abs(motion.commanded[paced, 3]), 0.99) / step_s, 0.5),
        yaw=usual,
        yaw_range=max(np.quantile(np.abs(np.angle(np.exp(1j * (wrists - usual)))), 0.98), np.radians(55)),
        inner_radius=np.hypot(*ends[:, :2].T).min(),
    )


def _paced_frames(play: Play, moves: list[RecordedMove]) -> Array:
    """Those that set the skill's speeds. Practice is never faster than the skill, so it would only slow that down."""
    taught = [frames for dataset, number, frames in play.episodes if dataset.task(number) != PRACTICE]
    has_move = any(move.grasp in frames for move in moves for frames in taught)
    return np.concatenate(taught) if has_move else np.arange(len(play.joints))


def _arm_radius(motion: Motion, found: Moves, geometry: Geometry, width: float) -> float:
    """How far from the line of sight the arm was when resting objects vanished for a while."""
    gaps = [2 * width]
    for name, camera in geometry.cameras.items():
        for index, rests in enumerate(found.rests[name]):
            for rest in rests:
                centre = camera.at_height(rest.centre, geometry.calibration.table + geometry.heights[index] / 2)
                shown = motion.play.outlines[name].shown[rest.first : rest.last, index]
                hidden = rest.first + np.flatnonzero(shown < 0.3)[::3]
                gaps += [camera.arm_gaps(centre[None], motion.states[frame].skeleton)[0] for frame in hidden]
    return float(np.clip(1.2 * np.quantile(gaps, 0.9), 2 * width, 4 * width))


def _views(motion: Motion, geometry: Geometry, spots: Array, radius: float) -> list[list[float]]:
    """Of the hand's higher places, the one that hides least; and the one that best shows what that one hides."""
    high = np.flatnonzero(motion.poses[:, 2] > spots[:, 2].min() + 3 * np.median(geometry.heights))
    frames = (high if len(high) else np.argsort(motion.poses[:, 2])[-1:])[:: len(high) // MAX_VIEWS + 1]
    gaps = [
        [camera.arm_gaps(spots, motion.states[at].skeleton) for at in frames] for camera in geometry.cameras.values()
    ]
    hidden = np.exp(-2 * np.square(np.max(gaps, 0) / radius))  # (frames, spots)
    best = hidden.mean(1).argmin()
    apart = np.linalg.norm(motion.poses[frames, :3] - motion.poses[frames[best], :3], axis=1) > radius
    return motion.poses[frames[[best, np.where(apart, hidden @ hidden[best], np.inf).argmin()]], :3].round(4).tolist()
