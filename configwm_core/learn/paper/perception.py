"""Stage 1: the encoder learns to see the clean, queried scene."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from joblib import cpu_count
from safetensors.torch import load_file
from torch import Tensor
from torch.utils.data import DataLoader

from configwm_core.errors import InputError
from configwm_core.learn.loop import device, fit, processes
from configwm_core.learn.muon import quick_dtype
from configwm_core.learn.paper.encoder import ConfigurableEncoder, Vocabulary
from configwm_core.learn.paper.footage import Footage
from configwm_core.learn.paper.losses import patch_info_nce
from configwm_core.learn.paper.pairs import ImagePairs
from configwm_core.learn.paper.settings import PaperSettings
from configwm_core.learn.paper.sharing import own_rows
from configwm_core.learn.paper.weights import WEIGHTS, load_backbone, load_encoder, save_weights


def precision(settings: PaperSettings) -> AbstractContextManager[Any]:
    mixed = settings.mixed_precision and quick_dtype(device()) == torch.bfloat16
    return torch.autocast(device().type, torch.bfloat16, mixed)


def learn_encoder(
    sources: Sequence[Footage | ImagePairs], settings: PaperSettings, work: Path
) -> tuple[ConfigurableEncoder, Vocabulary]:
    encoder, vocabulary = load_encoder(settings)
    checkpoint = work / "encoder.state"
    teacher = load_backbone(settings).to(device()).requires_grad_(False).eval()
    batches = _batches(sources, settings, int(load_file(checkpoint)["step"]) if checkpoint.exists() else 0)

    def loss(_: np.random.Generator) -> Tensor:
        images, queries, keys = next(batches)
        cluttered, clean = images.to(device(), non_blocking=True).unbind(1)
        with precision(settings):
            return patch_info_nce(encoder(cluttered, vocabulary(queries)), teacher(clean), keys.to(device()))

    fit(encoder, loss, settings.encoder, checkpoint, settings.seed)
    encoder.load_state_dict({name: tensor.bfloat16() for name, tensor in encoder.state_dict().items()})  # as stored
    if processes().is_main_process:
        save_weights(encoder, work / "model" / WEIGHTS)
    return encoder, vocabulary


def _batches(sources: Sequence[Footage | ImagePairs], settings: PaperSettings, first: int) -> Iterator[Any]:
    """Each batch comes whole from one source, so that no negative is told apart by its world alone."""
    schedule, own, on_gpu = settings.encoder, own_rows(settings.encoder.batch), device().type == "cuda"

    def make(step: Any) -> object:
        rng = np.random.default_rng([settings.seed, step])
        pairs = sources[int(rng.integers(len(sources)))].draw(schedule.batch, rng)[own]
        try:
            images = torch.from_numpy(np.array([pair.images() for pair in pairs]))
        except InputError as error:
            return error  # raised in a worker, it would reach the user wrapped in a traceback
        return images, [pair.query for pair in pairs], torch.tensor([pair.key for pair in pairs])

    steps: Any = range(first, schedule.steps)
    workers = min(schedule.workers, cpu_count() - 1) if on_gpu else 0  # a CPU trains far slower than it pastes
    for batch in DataLoader(
        steps,
        None,
        collate_fn=make,
        num_workers=workers,
        pin_memory=on_gpu,
        worker_init_fn=lambda _: cv2.setNumThreads(0),  # its thread pool does not survive a fork
        multiprocessing_context="fork" if workers else None,
    ):
        if isinstance(batch, InputError):
            raise batch
        yield batch
