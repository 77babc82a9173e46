"""SAM 2: exact outlines, too slow for more than a few keyframes."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import torch
import transformers

from configwm_core.arrays import Array, Image
from configwm_core.errors import InputError
from configwm_core.learn.loop import device
from configwm_core.learn.muon import quick_dtype

SIDE = 512  # half of what it was trained on, which is five times quicker
MEAN, DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
LEAST_VIEW = 0.4  # of the frame's longer side: how far it zooms in


class Sam:
    """Points (x, y) and boxes (left, top, right, bottom) are in a frame's pixels. Masks are bool, of its size."""

    def __init__(self, name: str) -> None:
        transformers.logging.set_verbosity_error()  # it warns that the checkpoint's video parts go unused
        transformers.logging.disable_progress_bar()
        try:
            config: Any = transformers.Sam2Config.from_pretrained(name)
            config.prompt_encoder_config.image_size = SIDE
            config.vision_config.backbone_feature_sizes = [[SIDE // stride] * 2 for stride in (4, 8, 16)]
            self._model = transformers.Sam2Model.from_pretrained(name, config=config, use_safetensors=True)
        except (OSError, ValueError) as error:
            cause = str(error).splitlines()[0]
            raise InputError(f"cannot load '{name}' (offline, give --segmenter a folder with SAM 2): {cause}") from None
        self._model.to(device())
        self._seen = np.zeros(0)

    @torch.no_grad()
    def look(self, frame: Image, boxes: Sequence[Array] = ()) -> None:
        """With `boxes` it looks only at the part of the frame round them, so that small things get more pixels."""
        self._shape, self._view = frame.shape[:2], _view(np.array(boxes), frame) if boxes else np.s_[0:, 0:]
        if np.array_equal(frame[self._view], self._seen):
            return
        self._seen = frame[self._view].copy()
        pixels = (cv2.resize(self._seen, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC) / 255 - MEAN) / DEVIATION
        batch = torch.tensor(pixels[None], dtype=torch.float32, device=device()).permute(0, 3, 1, 2)
        with _quick():
            self._embeddings = self._model.get_image_embeddings(batch)

    def in_boxes(self, boxes: Sequence[Array]) -> list[Array]:
        """The thing in each box."""
        prompt = self._prompt(np.reshape(boxes, (-1, 2, 2))).flatten(2)
        return list(self._decode(input_boxes=prompt, multimask_output=False)[0])

    def at_point(self, point: Array) -> tuple[Array, Array]:
        """A click can mean a part, a thing or a group: three masks, and how good it takes each to be."""
        return self._decode(input_points=self._prompt(np.array([[point]])))

    def _prompt(self, points: Array) -> torch.Tensor:
        rows, columns = self._view
        scaled = (points - [columns.start, rows.start]) * SIDE / self._seen.shape[1::-1]
        return torch.tensor(scaled[None], dtype=torch.float32, device=device())

    @torch.no_grad()
    def _decode(self, **prompt: object) -> tuple[Array, Array]:
        with _quick():
            result = self._model(image_embeddings=self._embeddings, **prompt)
        logits, scores = (it[0].flatten(0, 1).float().cpu().numpy() for it in (result.pred_masks, result.iou_scores))
        masks = np.zeros((len(logits), *self._shape), bool)
        for mask, own in zip(masks, logits, strict=True):
            mask[self._view] = cv2.resize(own, self._seen.shape[1::-1]) > 0
        return masks, scores


def box_of(mask: Array) -> Array:
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return np.array([x, y, x + width, y + height])


def _quick() -> torch.autocast:
    return torch.autocast(device().type, torch.bfloat16, quick_dtype(device()) == torch.bfloat16)


def _view(boxes: Array, frame: Image) -> tuple[slice, slice]:
    """The rows and columns round `boxes` (N, 4), with a margin."""
    low, high = boxes[:, :2].min(0), boxes[:, 2:].max(0)
    half = np.maximum(0.65 * (high - low), LEAST_VIEW * max(frame.shape) / 2)
    (left, top), (right, bottom) = np.maximum((low + high) / 2 + [-half, half], 0).astype(int)
    return slice(top, bottom), slice(left, right)
