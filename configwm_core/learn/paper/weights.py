"""The encoder's weights: pretrained parts from a hub or folder, and encoder.safetensors to start another from.

Releases of transformers rename a backbone's weights in memory, so the file has them under their published names.
"""

import tempfile
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoTokenizer, ViTConfig, ViTModel
from transformers.utils import logging

from configwm_core.errors import InputError
from configwm_core.learn.loop import device
from configwm_core.learn.paper.encoder import Backbone, ConfigurableEncoder, Vocabulary
from configwm_core.learn.paper.settings import PaperSettings

WEIGHTS = "encoder.safetensors"
FORMAT = {"format_version": "1"}
BACKBONE = "backbone.model."
VIT_TINY = {"hidden_size": 192, "num_attention_heads": 3, "intermediate_size": 768, "patch_size": 14}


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
    if chosen.recompute:
        for model in (encoder.backbone.model, language):
            enable = getattr(model, "activation_checkpointing_enable", None)  # transformers has renamed it
            (enable or model.gradient_checkpointing_enable)({"use_reentrant": False})
    if chosen.weights:
        _load_weights(encoder, chosen.weights.expanduser())
    return encoder, Vocabulary(_pretrained(AutoTokenizer, "language_model", name), table, chosen.query_tokens)


def save_weights(encoder: ConfigurableEncoder, path: Path) -> None:
    tensors = {name: tensor for name, tensor in encoder.state_dict().items() if not name.startswith(BACKBONE)}
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        encoder.backbone.model.save_pretrained(scratch)
        for shard in Path(scratch).glob("*.safetensors"):
            tensors |= {BACKBONE + name: tensor for name, tensor in load_file(shard).items()}
        save_file({name: tensor.bfloat16().contiguous() for name, tensor in tensors.items()}, path, FORMAT)


def _load_weights(encoder: ConfigurableEncoder, path: Path) -> None:
    model = encoder.backbone.model
    try:
        with safe_open(path, "pt") as file:
            if file.metadata() != FORMAT:
                raise InputError(f"{path} is not an {WEIGHTS} that this release reads: upgrade, or train it again")
        tensors = load_file(path)
        published = {name.removeprefix(BACKBONE): tensors.pop(name) for name in list(tensors) if BACKBONE in name}
        loaded, faults = type(model).from_pretrained(
            None, config=model.config, state_dict=published, dtype=torch.float32, output_loading_info=True
        )
        found = {name: tensor for name, tensor in loaded.state_dict().items() if name not in faults["missing_keys"]}
        encoder.load_state_dict(tensors | {BACKBONE + name: tensor for name, tensor in found.items()})
    except (OSError, SafetensorError, RuntimeError) as error:
        raise InputError(
            f"encoder.weights must be an {WEIGHTS} made with the same backbone, language_model and layers: "
            f"{' '.join(str(error).split())[:200]}"
        ) from None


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
