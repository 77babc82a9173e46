"""Stage 1: the encoder, built from pretrained parts and trained to see the clean, queried scene."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor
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

WEIGHTS = "encoder.safetensors"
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
        try:
            encoder.load_state_dict(load_file(chosen.weights.expanduser()))
        except (OSError, SafetensorError, RuntimeError) as error:
            raise InputError(
                f"encoder.weights must be an {WEIGHTS} made with the same backbone, language_model and layers: "
                f"{' '.join(str(error).split())[:200]}"
            ) from None
    return encoder, Vocabulary(_pretrained(AutoTokenizer, "language_model", name), table, chosen.query_tokens)


def learn_encoder(
    sources: Sequence[Footage | ImagePairs], settings: PaperSettings, work: Path
) -> tuple[ConfigurableEncoder, Vocabulary]:
    """Each batch comes whole from one source, so that no negative is told apart by its world alone."""
    (encoder, vocabulary), schedule = load_encoder(settings), settings.encoder
    teacher = load_backbone(settings).to(device()).requires_grad_(False).eval()

    def loss(rng: np.random.Generator) -> Tensor:
        pairs = sources[rng.integers(len(sources))].draw(schedule.batch, rng)[own_rows(schedule.batch)]
        cluttered, clean = torch.from_numpy(np.array([pair.images() for pair in pairs])).to(device()).unbind(1)
        keys, query = torch.tensor([pair.key for pair in pairs], device=device()), vocabulary([p.query for p in pairs])
        with precision(settings):
            return patch_info_nce(encoder(cluttered, query), teacher(clean), keys)

    fit(encoder, loss, schedule, work / "encoder.state", settings.seed)
    stored = {name: weights.bfloat16().contiguous() for name, weights in encoder.state_dict().items()}
    encoder.load_state_dict(stored)  # the dynamics then learn from exactly the encoder that can be used again
    if processes().is_main_process:
        save_file(stored, work / "model" / WEIGHTS)
    return encoder, vocabulary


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
