"""What a run holds beyond a recording: a header, one step for each plan, and the outcome."""

import math
from dataclasses import dataclass, field

import numpy as np
from pydantic import TypeAdapter

from configwm_core.agent import Plan
from configwm_core.arrays import Array, Crop
from configwm_core.goals.terms import Stays
from configwm_core.scene import Action, Entity, Overlay, Scene
from configwm_core.settings import Settings
from configwm_core.status import Status
from configwm_core.trace.layout import Layout

FORMAT_VERSION = 1
HEADER, OUTCOME = "configwm_run", "configwm_outcome"  # metadata records
STEP_TOPIC = "/configwm/run/step"
GOAL_IMAGE = "goal.{}.jpg"  # an attachment for each camera
DIGITS = 5
MAX_STATE = 32  # numbers in a pose: a learned state that is longer is left out

Pair = tuple[float, float]


class Header(Settings):
    query: str
    model: str
    began: str  # ISO 8601, in local time
    crop: Crop  # of the first camera's frames, as the model takes them
    layout: Layout | None


class Outcome(Settings):
    status: Status
    reason: str
    cut: str = ""  # why the run's messages end before the task did


@dataclass(frozen=True)
class Thing:
    """An `Entity`, as it is stored."""

    pose: list[float]
    yaw: float
    std: float
    width: float
    height: float
    seen: bool
    held: bool


@dataclass(frozen=True)
class Target:
    """Where an object is to go, or to stay."""

    pose: list[float]
    yaw: float
    error: float | None  # 1 at the tolerance; none while the object is not in the scene
    stays: bool


@dataclass(frozen=True)
class Doing:
    """An `Intent`, as it is stored."""

    number: int
    action: Action
    name: str
    pose: tuple[float, float, float]  # where the model expects to leave the object
    yaw: float
    hand: tuple[float, float, float]


@dataclass(frozen=True)
class Picture:
    """An `Overlay` without its attention. `motion` takes its places to those of the camera as it stood."""

    motion: tuple[tuple[float, float, float], tuple[float, float, float]]
    paths: list[list[Pair]] = field(default_factory=list)
    goals: list[Pair] = field(default_factory=list)


@dataclass(frozen=True)
class Step:
    time_s: float  # of its frame, since the run's first
    status: Status
    reason: str
    actions: list[list[float]]
    distance: float | None
    objects: dict[str, Thing]
    targets: dict[str, Target]
    doing: Doing | None
    picture: Picture | None  # if its frames are stored


STEPS = TypeAdapter(Step)


def to_step(plan: Plan, time_s: float, picture: Picture | None) -> Step:
    scene, intent = plan.scene or Scene({}), plan.intent
    targets = {
        term.name: Target(
            _pose(term.pose),
            round(term.moved(scene.objects.get(term.name) or Entity(term.name, term.pose)).yaw, DIGITS),
            _finite(term.error(scene)),
            isinstance(term, Stays),
        )
        for term in (plan.goal.terms if plan.goal else ())
    }
    doing = None
    if intent:
        expected = intent.expected
        (x, y, z, yaw), hand = _plain([*expected.pose, expected.yaw]), _plain(intent.hand)
        doing = Doing(intent.number, intent.action, expected.name, (x, y, z), yaw, tuple(hand))
    objects = {name: _thing(entity) for name, entity in scene.objects.items()}
    actions, distance = _plain(plan.actions), _finite(plan.distance)
    return Step(round(time_s, 4), plan.status, plan.reason, actions, distance, objects, targets, doing, picture)


def to_picture(overlay: Overlay | None, motion: Array) -> Picture:
    first, second = _pairs(motion)
    if not overlay:
        return Picture((first, second))
    return Picture((first, second), [_pairs(path) for path in overlay.paths], _pairs(overlay.goals))


def _thing(entity: Entity) -> Thing:
    yaw, std, width, height = _plain([entity.yaw, entity.std, entity.width, entity.height])
    return Thing(_pose(entity.pose), yaw, std, width, height, bool(entity.seen), bool(entity.held))


def _pose(pose: Array) -> list[float]:
    return _plain(pose) if len(pose) <= MAX_STATE else []


def _plain(values: object) -> list:
    return np.nan_to_num(np.asarray(values, float), posinf=0, neginf=0).round(DIGITS).tolist()


def _pairs(rows: Array) -> list:
    return [tuple(row) for row in _plain(rows)]


def _finite(value: float) -> float | None:
    return round(float(value), 3) if math.isfinite(value) else None
