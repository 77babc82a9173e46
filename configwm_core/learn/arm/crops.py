"""What an arm's encoder learns from: crops of the recording, with each object's centre even if it is half hidden."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from configwm_core.arrays import Array, Image
from configwm_core.learn.arm.encoder import STRIDE, Encoder, cells
from configwm_core.learn.arm.moves import Moves, Rest
from configwm_core.learn.arm.play import CLEAR, Play
from configwm_core.learn.loop import device
from configwm_core.model.arm_fit import ArmFit
from configwm_core.perception.pinhole import Pinhole
from configwm_core.pixels import shrink
from configwm_core.progress import progress

CROP = 64
HIDDEN, SHOWN = 0.04, 0.2  # shares of an object, below which it is absent and above which it is present
MAX_PASTED = 3
STRETCH_S, HELD_OUT = 2.0, 10  # one stretch in so many


@dataclass(frozen=True)
class Example:
    camera: str
    pixels: Image  # (S, S, 3)
    masks: Array  # uint8 (K, S, S)
    centres: Array  # (K, 2) in pixels
    is_exact: Array  # (K,) the centre is the object's own, and not just that of what shows of it
    shown: Array  # (K,)
    is_labelled: Array  # (K,) all that comes from a mask, and not from an older encoder
    is_held_out: bool


def read_examples(play: Play, found: Moves, fit: ArmFit, hands: Array, side: int, count: int) -> list[Example]:
    """About `count` frames from all cameras. `hands` (N, 3) is where a held object is."""
    examples, every = [], len(hands) * len(fit.cameras) // count + 1
    held = {frame: move.object for move in found.moves for frame in range(move.grasp, move.release + 1)}
    for dataset, number, frames in progress(play.episodes, "frames"):
        for camera, view in dataset.by_camera().items():
            outlines, pinhole = play.outlines[camera], Pinhole(fit.cameras[camera])
            pictures, labels = view.episode(number).frames, view.labels(number)
            masks = labels.masks[:, labels.robot_parts :]
            rests = [[rest for rest in own if rest.first in frames] for own in found.rests[camera]]
            for frame in frames[::every]:
                centres, is_exact = outlines.centres[frame].copy(), outlines.shown[frame] > CLEAR
                for index in range(len(centres)):
                    if held.get(frame) == index and not is_exact[index]:
                        centres[index], is_exact[index] = pinhole.project(hands[frame]), True
                    elif rest := _rest_of(rests[index], masks[:, index], frames.start, frame):
                        centres[index], is_exact[index] = rest.centre, True
                resized = np.array([cv2.resize(mask, (side, side)) for mask in masks[frame - frames.start]])
                pixels = shrink(pictures[frame - frames.start], side).copy()
                is_held_out = int(frame * play.robot.step_s / STRETCH_S) % HELD_OUT == HELD_OUT // 2
                truth = (centres + 1) * side / 2, is_exact, outlines.shown[frame], np.ones_like(is_exact)
                examples.append(Example(camera, pixels, resized, *truth, is_held_out))
    return examples


def _rest_of(rests: list[Rest], masks: Array, start: int, frame: int) -> Rest | None:
    """The rest before or after `frame` whose outline holds all that shows of the object now."""
    earlier, later = [rest for rest in rests if rest.first <= frame], [rest for rest in rests if rest.first > frame]
    mask = masks[frame - start]
    for rest, whole in [(rest, rest.last) for rest in earlier[-1:]] + [(rest, rest.first) for rest in later[:1]]:
        if np.minimum(mask, masks[whole - start]).sum() > 0.85 * mask.sum():
            return rest
    return None


class Crops:
    """Objects are also pasted beside and on top of one another, since a recording has few stacks."""

    def __init__(self, examples: list[Example], fit: ArmFit) -> None:
        self._examples, self._fit, self._shapes = examples, fit, list(fit.shapes.values())
        self._cameras = {name: Pinhole(projection) for name, projection in fit.cameras.items()}
        self._whole = {
            name: [
                (it, int(k)) for it in examples if it.camera == name for k in np.flatnonzero(np.abs(it.shown - 1) < 0.1)
            ]
            for name in fit.cameras
        }

    def loss(self, encoder: Encoder, batch: int, rng: np.random.Generator) -> Tensor:
        samples = zip(*(self._draw(rng) for _ in range(batch)), strict=True)
        pixels, objects, centres, is_exact, shown = (torch.from_numpy(np.array(rows)).to(device()) for rows in samples)
        logits, votes, log_errors = encoder(pixels)
        # Each row of the samples is one object in one crop: (B, rows, cells).
        gaps = (cells(CROP // STRIDE, device()) - centres[:, :, None]).norm(dim=3)
        inside = ((centres > 0.5) & (centres < CROP // STRIDE - 0.5)).all(2)
        positive = (gaps < 1.1) & (is_exact & inside & (shown > SHOWN))[..., None]
        unsure = (gaps < torch.where(is_exact, 1.8, 3.0)[..., None]) & (shown > HIDDEN)[..., None]
        owner = nn.functional.one_hot(objects, logits.shape[1]).mT.float()
        wanted = (owner @ positive.float()).clamp(max=1)
        counts = torch.maximum(wanted, (owner @ unsure.float() == 0).float())
        presence = nn.functional.binary_cross_entropy_with_logits(logits, wanted, counts, reduction="sum")
        crop, row, cell = positive.nonzero(as_tuple=True)
        misses = (votes[crop, objects[crop, row], cell] - centres[crop, row]).norm(dim=1)
        log_error = log_errors[crop, objects[crop, row], cell]
        place = 4 * misses + 0.3 * (misses.detach() / log_error.exp() + log_error)
        return (presence + place.sum()) / max(len(crop), 1)

    def _draw(self, rng: np.random.Generator) -> tuple[Array, ...]:
        """A crop; and for each object in it, which it is, its centre in cells, whether that is exact, and its share."""
        example = self._examples[rng.integers(len(self._examples))]
        side, count = len(example.pixels), len(example.masks)
        chosen = int(rng.integers(count))
        focus = example.centres[chosen] if rng.random() < 0.7 else rng.uniform(0, side, 2)
        turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(-8, 8), rng.uniform(0.85, 1.15))[:, :2]
        turn[:, 0] *= rng.choice([-1, 1])
        shift = rng.uniform(0.2, 0.8, 2) * CROP - turn @ focus
        pixels = _warp(example.pixels, turn, shift, cv2.BORDER_REPLICATE).astype(np.float32)
        masks = [_warp(mask, turn, shift) / np.float32(255) for mask in example.masks]
        before = [mask.sum() for mask in masks]
        objects, centres = list(range(count)), list(example.centres @ turn.T + shift)
        is_exact, shown = list(example.is_exact), list(example.shown)
        base, stacks = (example.centres[chosen], chosen), rng.random() < 0.6 and self._shapes[chosen].movable
        for _ in range(rng.integers(MAX_PASTED + 1) if self._whole[example.camera] and rng.random() < 0.5 else 0):
            donor, index = self._whole[example.camera][rng.integers(len(self._whole[example.camera]))]
            stacks = stacks and self._shapes[index].movable
            centre = self._on_top(example, *base, index, rng) if stacks else base[0] + rng.normal(0, CROP / 5, 2)
            base, moved = (centre, index), shift + turn @ (centre - donor.centres[index])
            cover = (_warp(donor.masks[index], turn, moved) / np.float32(128) - 0.5).clip(0, 1)
            pixels += cover[..., None] * (_warp(donor.pixels, turn, moved, cv2.BORDER_REPLICATE) - pixels)
            masks = [mask * (1 - cover) for mask in masks] + [cover]
            before.append(cover.sum())
            objects.append(index)
            is_exact.append(True)
            shown.append(1.0)
            centres.append(turn @ centre + shift)
        shown = [
            share * (mask.sum() + 1e-3) / (area + 1e-3) for share, mask, area in zip(shown, masks, before, strict=True)
        ]
        spare = count + MAX_PASTED - len(objects)
        return (
            _relight(pixels, rng),
            np.array(objects + [0] * spare),
            np.array(centres + [np.zeros(2)] * spare, np.float32) / STRIDE,
            np.array(is_exact + [False] * spare),
            np.array(shown + [0] * spare, np.float32),
        )

    def _on_top(self, example: Example, base: Array, lower: int, upper: int, rng: np.random.Generator) -> Array:
        """The pixel of an object that stands on the one at the pixel `base`."""
        camera, half = self._cameras[example.camera], len(example.pixels) / 2
        point = camera.at_height(base / half - 1, self._fit.table + self._shapes[lower].height / 2)
        rise = (self._shapes[lower].height + self._shapes[upper].height) / 2
        return (camera.project(point + np.append(rng.normal(0, 0.1 * self._shapes[lower].width, 2), rise)) + 1) * half


def _warp(image: Array, turn: Array, shift: Array, border: int = cv2.BORDER_CONSTANT) -> Array:
    """Places count from the corner of a picture, and OpenCV's from the middle of its first pixel."""
    return cv2.warpAffine(image, np.c_[turn, shift + turn.sum(1) / 2 - 0.5], (CROP, CROP), borderMode=border)


def _relight(pixels: Array, rng: np.random.Generator) -> Image:
    """Other light and focus. Sharpening makes up for the blur of the warp."""
    pixels = cv2.addWeighted(pixels, sharp := rng.uniform(0.7, 1.8), cv2.blur(pixels, (3, 3)), 1 - sharp, 0)
    gain = np.exp(rng.normal(0, 0.15) + rng.normal(0, 0.04, 3))
    return cv2.convertScaleAbs(np.maximum(cv2.transform(pixels, np.diag(gain)), 0))
