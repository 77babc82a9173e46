"""The configurable encoder: a vision backbone, then a language model's first layers over patches and query."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor, nn


class Backbone(nn.Module):
    """A vision transformer from `transformers` that reads uint8 images."""

    mean: Tensor
    std: Tensor

    def __init__(self, model: Any, image_size: int) -> None:
        super().__init__()
        self.model = model
        self.width: int = model.config.hidden_size
        self.grid: int = image_size // model.config.patch_size
        self.register_buffer("mean", 255 * torch.tensor([0.485, 0.456, 0.406]), persistent=False)
        self.register_buffer("std", 255 * torch.tensor([0.229, 0.224, 0.225]), persistent=False)
        for name, weights in model.named_parameters():
            if "mask_token" in name:  # never used here, and distributed training waits for every gradient
                weights.requires_grad_(False)

    def tokens(self, images: Tensor) -> Tensor:
        """(B, S, S, 3) to all tokens: the class token, any registers, then the P patches."""
        pixels = ((images.float() - self.mean) / self.std).permute(0, 3, 1, 2)
        return self.model(pixel_values=pixels).last_hidden_state

    def forward(self, images: Tensor, query: Tensor | None = None) -> Tensor:
        """(B, P, C). It ignores the query, which makes it the encoder of the DINOv2-WM baseline."""
        return self.tokens(images)[:, -(self.grid**2) :]


class ConfigurableEncoder(nn.Module):
    def __init__(self, backbone: Backbone, language_model: Any) -> None:
        super().__init__()
        self.backbone, self.language_model = backbone, language_model
        self.width, self.grid = backbone.width, backbone.grid
        self.into = nn.Linear(backbone.width, language_model.config.hidden_size)
        self.out = nn.Linear(language_model.config.hidden_size, backbone.width)
        for layer in (self.into, self.out):
            nn.init.normal_(layer.weight, std=1e-5)
            nn.init.zeros_(layer.bias)

    def forward(self, images: Tensor, query: Tensor) -> Tensor:
        """(B, S, S, 3) and token embeddings (B, L, W), whose padding is zero, to (B, P, C)."""
        seen = self.into(self.backbone.tokens(images)).float()
        tokens, count = torch.cat([seen, query], 1), seen.shape[1]
        padding = nn.functional.pad((query.abs().amax(-1) == 0).float(), (count, 0))
        mask = -1e4 * padding[:, None, None].expand(-1, 1, tokens.shape[1], -1)  # given whole, so it is not causal
        mixed = self.language_model(inputs_embeds=tokens, attention_mask=mask, use_cache=False).last_hidden_state
        return self.out(mixed[:, count - self.grid**2 : count])


class Vocabulary:
    """The language model's frozen token table. It stays out of the graph: a model keeps only its own queries' rows."""

    def __init__(self, tokenizer: Any, table: Tensor, length: int) -> None:
        self._tokenizer, self._table, self._length = tokenizer, table, length
        self._ids = lru_cache(4096)(self._tokenize)

    def __call__(self, texts: Sequence[str]) -> Tensor:
        """(B, L, W) on the table's device."""
        ids = torch.tensor([self._ids(text) for text in texts], device=self._table.device)
        return self._table[ids] * (ids >= 0)[..., None]

    def _tokenize(self, text: str) -> list[int]:
        ids = self._tokenizer(text, truncation=True, max_length=self._length)["input_ids"]
        return ids + [-1] * (self._length - len(ids))
