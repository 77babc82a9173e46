"""The sentence encoder that training writes language.npz with: MiniLM on ONNX Runtime. It needs the `text` extra."""

from pathlib import Path

import numpy as np
import onnxruntime

from configwm_core.arrays import Array
from configwm_core.errors import InputError

HUB_NAME = "Xenova/all-MiniLM-L6-v2"
FILES = ("tokenizer.json", "onnx/model_quantized.onnx")


class TextEncoder:
    def __init__(self, folder: Path) -> None:
        from tokenizers import Tokenizer

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        try:
            self._tokenizer = Tokenizer.from_file(str(folder / FILES[0]))
            self._tokenizer.no_padding()
            self._session = onnxruntime.InferenceSession(folder / FILES[1], options, providers=["CPUExecutionProvider"])
        except Exception as error:  # both libraries raise plain Exception
            raise InputError(f"{folder} must hold {' and '.join(FILES)} of {HUB_NAME}: {error}") from None

    def embed(self, text: str) -> Array:
        """A unit vector (E,)."""
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean: Array = self._session.run(None, inputs)[0][0].mean(0)
        return mean / np.linalg.norm(mean)


def download() -> Path:
    """The text encoder's folder in the Hugging Face cache. It is fetched unless it is there."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    paths = [try_to_load_from_cache(HUB_NAME, name) for name in FILES]
    try:
        if not all(isinstance(path, str) for path in paths):
            paths = [hf_hub_download(HUB_NAME, name) for name in FILES]
    except Exception as error:  # the hub's own errors and its HTTP client's share no base class
        reason = str(error).strip().partition("\n")[0]
        raise InputError(f"the text encoder '{HUB_NAME}' cannot be downloaded: {reason}") from None
    return Path(str(paths[0])).parent
