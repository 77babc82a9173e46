"""encoder.safetensors: a trained encoder, to start another from.

Releases of transformers rename a backbone's weights in memory, so they are stored under their published names.
"""

import tempfile
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file

from configwm_core.errors import InputError
from configwm_core.learn.paper.encoder import ConfigurableEncoder

WEIGHTS = "encoder.safetensors"
FORMAT = {"format_version": "1"}
BACKBONE = "backbone.model."


def save_weights(encoder: ConfigurableEncoder, path: Path) -> None:
    tensors = {name: tensor for name, tensor in encoder.state_dict().items() if not name.startswith(BACKBONE)}
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        encoder.backbone.model.save_pretrained(scratch)
        for shard in Path(scratch).glob("*.safetensors"):
            tensors |= {BACKBONE + name: tensor for name, tensor in load_file(shard).items()}
        save_file({name: tensor.bfloat16().contiguous() for name, tensor in tensors.items()}, path, FORMAT)


def load_weights(encoder: ConfigurableEncoder, path: Path) -> None:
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
