"""Stage 1: the encoder, built from pretrained parts and trained to see the clean, queried scene."""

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
from transformers import AutoModel, AutoTokenizer, ViTConfig, ViTModel
from transformers.utils import logging

from configwm_core.errors import InputError
from configwm_core.learn.loop import device, fit, processes
from configwm_core.learn.muon import quick_dtype
from configwm_core.learn.paper.encoder import Backbone, ConfigurableEncoder, Vocabulary
from configwm_core.learn.paper.footage import Footage
from configwm_core.learn.paper.losses import patch_info_nce
from configwm_core.learn.paper.pairs import ImagePairs
from configwm_core.learn.paper.settings import PaperSettings
from configwm_core.learn.paper.weights import WEIGHTS, load_weights, save_weights

VIT_TINY = {"hidden_size": 192, "num_attention_heads": 3, "intermediate_size": 768, "patch_size": 14}


def precision(settings: PaperSettings) -> AbstractContextManager[Any]:
    mixed = settings.mixed_precision and quick_dtype(device()) == torch.bfloat16
    return torch.autocast(device().type, torch.bfloat16, mixed)


def own_rows(count: int) -> slice:
    """This process's share of a batch."""
    world = processes()
    return slice(
        world.process_index * count // world.num_processes, (world.process_index + 1) * count // world.num_processes
    )


def load_backbone(settings: PaperSettings) -> Backbone:
    if settings.encoder.kind == "scratch":
        model = ViTModel(ViTConfig(image_size=settings.image_size, **VIT_TINY), add_pooling_layer=False)
    else:
        model = _pretrained(AutoModel, "backbone", settings.encoder.backbone, dtype=torch.float32)
    patch = getattr(model.config, "patch_size", None)
    if not isinstance(patch, int) or settings.image_size % patch:
        raise InputError(f"the backbone must be a vision transformer whose patch size ({patch}) divides image_size")
    return Backbone(model, settings.image_size)


def load_encoder(settings: PaperSettings) -> tuple[ConfigurableEncoder, Vocabulary]:
    chosen, name = settings.encoder, settings.encoder.language_model
    language = _pretrained(AutoModel, "language_model", name, dtype=torch.float32, num_hidden_layers=chosen.layers)
    table = language.get_input_embeddings().weight.detach().to(device())
    language.set_input_embeddings(None)
    encoder = ConfigurableEncoder(load_backbone(settings), language)
    for model in (encoder.backbone.model, language) if chosen.recompute else ():
        model.gradient_checkpointing_enable({"use_reentrant": False})
    if chosen.weights:
        load_weights(encoder, chosen.weights.expanduser())
    return encoder, Vocabulary(_pretrained(AutoTokenizer, "language_model", name), table, chosen.query_tokens)


def learn_encoder(
    sources: Sequence[Footage | ImagePairs], settings: PaperSettings, work: Path
) -> tuple[ConfigurableEncoder, Vocabulary]:
    (encoder, vocabulary), schedule, checkpoint = load_encoder(settings), settings.encoder, work / "encoder.state"
    teacher = load_backbone(settings).to(device()).requires_grad_(False).eval()
    batches = _batches(sources, settings, int(load_file(checkpoint)["step"]) if checkpoint.exists() else 0)

    def loss(_: np.random.Generator) -> Tensor:
        images, queries, keys = next(batches)
        cluttered, clean = images.to(device(), non_blocking=True).unbind(1)
        with precision(settings):
            return patch_info_nce(encoder(cluttered, vocabulary(queries)), teacher(clean), keys.to(device()))

    fit(encoder, loss, schedule, checkpoint, settings.seed)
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


def _pretrained(kind: Any, key: str, name: str, **options: Any) -> Any:
    logging.set_verbosity_error()  # it would list every layer that is left out
    logging.disable_progress_bar()
    try:
        return kind.from_pretrained(name, **options)
    except (OSError, ValueError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            f"cannot load encoder.{key} '{name}': give a folder, or a hub name that you have access to. {reason}"
        ) from None
