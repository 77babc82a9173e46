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
from configwm_core.pixels import shrink

SIDE = 512  # half of what it was trained on: five times quicker, and still larger than a dataset's frames
MEAN, DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


class Sam:
    """Points (x, y) and boxes (left, top, right, bottom) are fractions of the frame. Masks are (SIDE, SIDE) bool."""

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

    def look(self, frame: Image) -> None:
        pixels = (cv2.resize(frame, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC) / 255 - MEAN) / DEVIATION
        self._embeddings = self._model.get_image_embeddings(self._tensor(pixels.transpose(2, 0, 1)))

    def in_box(self, box: Array) -> Array:
        return self._decode(input_boxes=SIDE * self._tensor([box]), multimask_output=False)[0][0]

    def at_point(self, point: Array, others: Sequence[Array], foreground: Array | None = None) -> Array:
        """A click can mean a part, a thing or a group. Take the largest likely one that holds no other click.

        SAM may favour one face of a block, so whatever lies within the square mask `foreground` is likely too.
        """
        masks, scores = self._decode(input_points=SIDE * self._tensor([[point]]))
        for i, mask in enumerate(masks):
            if mask.mean() > 0.3 or any(mask[int(y * SIDE), int(x * SIDE)] for x, y in others):
                scores[i] = 0
            elif foreground is not None and mask.any():
                cover = shrink(mask.astype(np.float32), len(foreground))
                scores[i] = scores.max() if np.vdot(cover, foreground) > 0.9 * cover.sum() else scores[i]
        mask = masks[np.argmax(masks.sum((1, 2)) * (scores > 0.7 * scores.max()))]
        return self.in_box(box_of(shrink(mask.astype(np.float32), 128) > 0.5)) if mask.any() else mask

    def _tensor(self, values: object) -> torch.Tensor:
        return torch.tensor(np.array([values]), dtype=torch.float32, device=device())

    @torch.no_grad()
    def _decode(self, **prompt: object) -> tuple[Array, Array]:
        result = self._model(image_embeddings=self._embeddings, **prompt)
        masks = [cv2.resize(logits, (SIDE, SIDE)) > 0 for logits in result.pred_masks[0, 0].cpu().numpy()]
        return np.array(masks), result.iou_scores[0, 0].cpu().numpy()


def box_of(mask: Array) -> Array:
    """The box round a square mask, in fractions of its side."""
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return np.array([x, y, x + width, y + height]) / len(mask)
