"""Training samples from a few keyframes: crops with things pasted beside, over and under one another."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import cv2
import numpy as np

from configwm_core.arrays import Array, Image
from configwm_core.learn.label.keyframe import Keyframe

CROP = 80
MAX_PASTED = 3
T = TypeVar("T")


class Sample(NamedTuple):
    """All but `pixels` and `known` are at half the crop's size, and describe the thing that is nearest in front."""

    pixels: Image
    cover: Array
    parts: Array  # (..., P) bool: which it can be
    centre: Array  # (..., 2) in the crop's pixels
    side: Array  # the root of its area
    known: Array  # (P,) whether the crop holds no more of that part than `cover` says


@dataclass(frozen=True)
class Thing:
    key: int  # the number of its keyframe
    part: int
    may_be: Array  # (P,) bool
    centre: Array
    side: float
    mask: Array


class Collages:
    def __init__(self, keyframes: Sequence[Keyframe], groups: Array) -> None:
        """`groups` (P,) are equal for parts that look alike. Those are often pasted together."""
        self._keyframes, self._groups = keyframes, groups
        self._things = [
            [_thing(number, key, part, groups) for part in key.masks] for number, key in enumerate(keyframes)
        ]
        self._by_part = [[it for own in self._things for it in own if it.part == part] for part in range(len(groups))]
        self._whole = [_whole(things) for things in self._by_part]
        self._layers = [_layers(key) for key in keyframes]
        self._decoys = [(number, place) for number, key in enumerate(keyframes) for place in key.decoys]

    def draw(self, rng: np.random.Generator) -> Sample:
        number, focus = self._focus(rng)
        key, (cover, owner) = self._keyframes[number], self._layers[number]
        view = _move(focus, rng.uniform(0.15, 0.85, 2) * CROP, 10, rng)
        pixels = _warp(key.pixels, view, cv2.BORDER_REPLICATE)
        cover, owner = _warp(cover, view), _warp(owner, view, flags=cv2.INTER_NEAREST)
        things = list(self._things[number])
        centres = [view @ [*thing.centre, 1] for thing in things]
        for _ in range(rng.integers(MAX_PASTED + 1)):
            donor, place = self._donor(things, centres, rng)
            move = _move(donor.centre, place, rng.choice([20, 180]), rng)
            pasted = _warp(donor.mask, move)
            if rng.random() < 0.3:  # behind what is there
                pasted = np.minimum(pasted, 1 - cover)
            shadow = np.roll(pasted, rng.integers(-4, 5, 2), (0, 1)) * np.float32(rng.uniform(0, 0.5))
            source = _warp(self._keyframes[donor.key].pixels, move)
            pixels = cv2.blendLinear(source, cv2.subtract(pixels, _dim(pixels, shadow)), pasted, 1 - pasted)
            owner[cv2.dilate(pasted, None) > cover * (1 - pasted)] = len(things)
            cover = np.maximum(cover, pasted)
            things.append(donor)
            centres.append(place)
        if rng.random() < 0.3:
            _draw_bar(pixels, cover, rng)
        owner = owner[::2, ::2]
        known = [part in key.masks or part in key.absent for part in range(len(self._groups))]
        return Sample(
            _relight(pixels, rng),
            cv2.resize(cover, owner.shape, interpolation=cv2.INTER_AREA),
            np.array([thing.may_be for thing in things] or [self._groups < 0]).take(owner, 0),
            np.array(centres or [(0, 0)], np.float32).take(owner, 0),
            np.array([thing.side for thing in things] or [1], np.float32).take(owner),
            np.array(known),
        )

    def _focus(self, rng: np.random.Generator) -> tuple[int, Array]:
        """A keyframe, and a place in it: on a part, on what was mistaken for one, or anywhere."""
        if (choice := rng.random()) < 0.5:
            thing = _any(_any(self._by_part, rng), rng)
            return thing.key, thing.centre
        if choice < 0.7 and self._decoys:
            return _any(self._decoys, rng)
        number = int(rng.integers(len(self._keyframes)))
        return number, rng.uniform(0, self._keyframes[number].pixels.shape[1::-1])

    def _donor(self, things: list[Thing], centres: list[Array], rng: np.random.Generator) -> tuple[Thing, Array]:
        """A thing to paste, and where: often against one that is in the crop, and often of that one's colour."""
        inside = [index for index, centre in enumerate(centres) if np.abs(centre - CROP / 2).max() < CROP / 2]
        if not inside or rng.random() < 0.4:
            return _any(_any(self._whole, rng), rng), rng.uniform(0.1, 0.9, 2) * CROP
        base = _any(inside, rng)
        is_allowed = (self._groups == self._groups[things[base].part]) | (rng.random() < 0.5)
        donor = _any(self._whole[_any(np.flatnonzero(is_allowed).tolist(), rng)], rng)
        angle, distance = rng.uniform(0, 2 * np.pi), rng.uniform(0.35, 0.7) * (donor.side + things[base].side)
        return donor, centres[base] + distance * np.array([np.cos(angle), np.sin(angle)])


def _any(choices: Sequence[T], rng: np.random.Generator) -> T:
    return choices[int(rng.integers(len(choices)))]


def _thing(number: int, key: Keyframe, part: int, groups: Array) -> Thing:
    moments = cv2.moments(key.masks[part])
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    may_be = groups == groups[part] if part in key.guessed else np.arange(len(groups)) == part
    return Thing(number, part, may_be, centre, moments["m00"] ** 0.5, key.masks[part])


def _whole(things: list[Thing]) -> list[Thing]:
    """Those that little hides."""
    usual = np.median([thing.side for thing in things])
    return [thing for thing in things if thing.side > 0.8 * usual]


def _layers(key: Keyframe) -> tuple[Array, Array]:
    """All the masks together, and at each pixel the index of the nearest."""
    masks = np.array(list(key.masks.values()) or [np.zeros(key.pixels.shape[:2], np.float32)])
    return masks.sum(0), np.argmax([mask + cv2.blur(mask, (7, 7)) for mask in masks], 0).astype(np.uint8)


def _move(source: Array, target: Array, degrees: float, rng: np.random.Generator) -> Array:
    matrix = cv2.getRotationMatrix2D(source.tolist(), rng.uniform(-degrees, degrees), np.exp(rng.normal(0, 0.2)))
    matrix[:, 2] += target - source
    return matrix


def _warp(image: Array, matrix: Array, border: int = cv2.BORDER_CONSTANT, flags: int = cv2.INTER_LINEAR) -> Array:
    return cv2.warpAffine(image, matrix, (CROP, CROP), flags=flags, borderMode=border)


def _dim(pixels: Image, share: Array) -> Image:
    return cv2.multiply(pixels, cv2.merge([share] * 3), dtype=cv2.CV_8U)


def _draw_bar(pixels: Image, cover: Array, rng: np.random.Generator) -> None:
    """Something like a finger or a cable, in front of everything."""
    start, end = rng.integers(-CROP // 2, CROP * 3 // 2, (2, 2)).tolist()
    width, colour = int(rng.integers(2, 12)), rng.uniform(0, 200) + rng.normal(0, 10, 3)
    cv2.line(pixels, start, end, colour.tolist(), width)
    cv2.line(cover, start, end, 0, width)


def _relight(pixels: Image, rng: np.random.Generator) -> Image:
    """Other light and focus. Sharpening makes up for the blur of the warp."""
    pixels = cv2.addWeighted(pixels, sharp := rng.uniform(0.5, 1.8), cv2.blur(pixels, (3, 3)), 1 - sharp, 0)
    return cv2.transform(pixels, np.diag(np.exp(rng.normal(0, 0.15) + rng.normal(0, 0.04, 3))))
