"""An arm's objects over time. A held one follows the hand, and a hidden one stays where it was."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from configwm_core.arrays import Array
from configwm_core.model.arm_fit import ArmFit
from configwm_core.perception.detector import ON_TOP, Detection, Detector
from configwm_core.robot.hand import HandState
from configwm_core.scene import Entity

UNSURE = 0.5  # widths: the error of an object that was touched and has not been seen since
MOVED = 0.35  # widths, beyond a detection's own error
CONFIRM_FRAMES = 2  # before an object is believed to be somewhere else
STILL = 0.25  # of the gripper's travel in a second
SQUEEZE = 0.02  # of its travel


class Tracker:
    def __init__(self, detector: Detector, fit: ArmFit) -> None:
        self._detector, self._fit = detector, fit
        self.objects: dict[str, Entity] = {}
        self.missing_s: dict[str, float] = {}  # how long each has been out of sight, with nothing to explain it
        self.may_hold = False  # the fingers are as far apart as an object holds them, and one may be there
        self._elsewhere: dict[str, int] = {}
        self._detections: dict[str, list[Detection]] = {}  # the last of each object
        self._closure: float | None = None
        self._held_at = np.zeros(3)  # the held object from the hand

    @property
    def held(self) -> Entity | None:
        return next((entity for entity in self.objects.values() if entity.held), None)

    def update(self, found: dict[str, list[Detection]], hand: HandState, grip_command: float, elapsed_s: float) -> None:
        self._detections |= found
        self._feel(found, hand, grip_command, elapsed_s)
        moved = {name: seen for name, seen in found.items() if not self._refine(name, seen)}
        if moved:
            known = [entity for name, entity in self.objects.items() if name not in moved and not entity.held]
            self.objects |= self._detector.locate_all(moved, known)
        self.objects = {name: replace(entity, seen=name in found) for name, entity in self.objects.items()}
        self._explain(hand, elapsed_s)

    def forget(self) -> None:
        """Where everything is, but for what is held."""
        self.objects = {name: entity for name, entity in self.objects.items() if entity.held}
        self.missing_s = {}

    def doubt(self, name: str) -> None:
        """The hand may have pushed this object."""
        self.objects[name] = replace(self.objects[name], std=UNSURE * self.objects[name].width)

    def rule_out(self, name: str) -> None:
        """The fingers found nothing there. One camera cannot tell an object on another from one just behind it."""
        entity = self.objects[name]
        is_stacked = self._surface(entity) > self._fit.table
        bases = [] if is_stacked else [other for other in self.objects.values() if other is not entity]
        self.objects[name] = self._detector.locate(name, self._detections[name], bases)
        self.doubt(name)

    def _feel(self, found: dict[str, list[Detection]], hand: HandState, command: float, elapsed_s: float) -> None:
        """Something is held while the fingers are told to close, and stay as far apart as an object holds them."""
        grip, held = self._fit.grip, self.held
        closure = grip.closure(hand.grip)
        is_still = self._closure is not None and abs(closure - self._closure) <= STILL * elapsed_s
        self._closure, squeeze = closure, grip.closure(command) - closure
        is_apart = grip.closure(grip.widest) < closure < grip.closure(grip.empty)
        self.may_hold = is_apart and (squeeze > SQUEEZE or not self._are_all_elsewhere(found, hand.pose[:3]))
        if held and not (is_apart and squeeze > -SQUEEZE):
            self._let_go(held)
        elif held:
            self.objects[held.name] = replace(held, pose=hand.pose[:3] + self._held_at)
        elif is_apart and is_still and squeeze > SQUEEZE:
            self._take_hold(found, hand.pose[:3])

    def _take_hold(self, found: dict[str, list[Detection]], hand: Array) -> None:
        """Of the object that was at the hand, or else of one that the cameras show there."""
        shapes = self._fit.shapes
        for entities in (self.objects.values(), self._at_level(found, hand)):
            movable = [entity for entity in entities if shapes[entity.name].movable]
            nearest = min(movable, key=lambda entity: math.dist(entity.pose, hand), default=None)
            if nearest and math.dist(nearest.pose, hand) < nearest.width:
                self._held_at = np.array([0, 0, nearest.pose[2] - hand[2]])
                self.objects[nearest.name] = replace(nearest, pose=hand + self._held_at, held=True)
                return

    def _are_all_elsewhere(self, found: dict[str, list[Detection]], hand: Array) -> bool:
        elsewhere = {it.name for it in self._at_level(found, hand) if math.dist(it.pose, hand) > it.width}
        return all(name in elsewhere for name, shape in self._fit.shapes.items() if shape.movable)

    def _at_level(self, found: dict[str, list[Detection]], hand: Array) -> Iterator[Entity]:
        """Where each object would be if it were as high as the hand."""
        return (
            self._detector.on(name, seen, hand[2] - self._fit.shapes[name].height / 2) for name, seen in found.items()
        )

    def _let_go(self, entity: Entity) -> None:
        pose = np.array([*entity.pose[:2], self._surface(entity) + entity.height / 2])
        self.objects[entity.name] = replace(entity, pose=pose, held=False)
        self.doubt(entity.name)

    def _surface(self, entity: Entity) -> float:
        """The height of what lies beneath an object."""
        beneath = [
            other.top
            for other in self.objects.values()
            if self._fit.shapes[other.name].movable
            and other.top < entity.pose[2]
            and math.dist(other.pose[:2], entity.pose[:2]) < 1.3 * ON_TOP * other.width
        ]
        return max(beneath, default=self._fit.table)

    def _refine(self, name: str, detections: list[Detection]) -> bool:
        """Whether the object is where it was. A much poorer view than the best so far changes nothing."""
        if not (entity := self.objects.get(name)):
            return False
        if entity.held:
            return True
        seen = self._detector.on(name, detections, self._surface(entity))
        if math.dist(seen.pose, entity.pose) > MOVED * entity.width + 2 * seen.std:
            self._elsewhere[name] = self._elsewhere.get(name, 0) + 1
            return self._elsewhere[name] < CONFIRM_FRAMES
        self._elsewhere[name] = 0
        if seen.std < 1.3 * entity.std:
            share = entity.std**2 / (entity.std**2 + seen.std**2)
            pose = entity.pose + share * (seen.pose - entity.pose)
            pose[2] = seen.pose[2]
            self.objects[name] = replace(entity, pose=pose, std=min(entity.std, seen.std))
        return True

    def _explain(self, hand: HandState, elapsed_s: float) -> None:
        """An object is rightly out of sight if the arm or another object stands before it in every camera."""
        for name, entity in self.objects.items():
            is_hidden = not entity.seen and not entity.held
            if is_hidden:
                others = [other for other in self.objects.values() if other is not entity and other.seen]
                centres, widths = np.reshape([o.pose for o in others], (-1, 3)), [other.width for other in others]
                for camera in self._detector.cameras.values():
                    is_behind_arm = camera.arm_gaps(entity.pose[None], hand.skeleton)[0] < self._fit.arm_radius
                    if not is_behind_arm and not (camera.sight_gaps(entity.pose[None], centres) < widths).any():
                        break
                else:
                    is_hidden = False
            self.missing_s[name] = self.missing_s.get(name, 0) + elapsed_s if is_hidden else 0
