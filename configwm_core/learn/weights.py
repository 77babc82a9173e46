"""A network's trainable weights in a model folder. Its graph cannot be trained further, since export folds layers."""

from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from configwm_core.errors import InputError

FORMAT_VERSION = 1

Weights = dict[str, Tensor]


def save_weights(module: nn.Module, path: Path) -> None:
    weights = {name: tensor.cpu().contiguous().clone() for name, tensor in module.state_dict().items()}
    save_file(weights, path, {"format_version": str(FORMAT_VERSION)})


def read_weights(path: Path) -> Weights:
    try:
        with safe_open(path, "pt") as file:
            version = (file.metadata() or {}).get("format_version")
        if version != str(FORMAT_VERSION):
            raise InputError(f"{path} has format version {version} and this release reads {FORMAT_VERSION}: upgrade it")
        return load_file(path)
    except SafetensorError as error:
        raise InputError(f"{path} is damaged ({error}): copy the whole model folder again") from None


def take_over(module: nn.Module, path: Path | None, prefix: str = "") -> bool:
    """Give `module` the stored weights whose names begin with `prefix`, unless there are none or they do not fit."""
    stored = read_weights(path) if path else {}
    weights = {name.removeprefix(prefix): tensor for name, tensor in stored.items() if name.startswith(prefix)}
    if {name: it.shape for name, it in weights.items()} != {name: it.shape for name, it in module.state_dict().items()}:
        return False
    module.load_state_dict(weights)
    return True
