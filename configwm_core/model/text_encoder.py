"""The sentence encoder: MiniLM on ONNX Runtime. It needs the `text` extra."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import onnxruntime

from configwm_core.arrays import Array
from configwm_core.errors import InputError
from configwm_core.model.intent import OTHER_TALK, REQUESTS

HUB_NAME = "Xenova/all-MiniLM-L6-v2"
FILES = ("tokenizer.json", "onnx/model_quantized.onnx")
LEAST_SCORE = -0.1  # on a scale from -1 (other talk) to 1 (a request)


class TextEncoder:
    def __init__(self, folder: Path) -> None:
        from tokenizers import Tokenizer

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        try:
            self._tokenizer = Tokenizer.from_file(str(folder / FILES[0]))
            self._tokenizer.no_padding()
            self._session = onnxruntime.InferenceSession(folder / FILES[1], options, providers=["CPUExecutionProvider"])
            self._examples = np.array([self.embed(text) for text in REQUESTS + OTHER_TALK])
        except Exception as error:  # both libraries raise plain Exception
            raise InputError(f"{folder} must hold {' and '.join(FILES)} of {HUB_NAME}: {error}") from None
        signs = np.repeat([1.0, -1.0], [len(REQUESTS), len(OTHER_TALK)])
        self._weights = np.linalg.solve(self._likeness(self._examples) + 0.03 * np.eye(len(signs)), signs)

    def embed(self, text: str) -> Array:
        """A unit vector (E,)."""
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean: Array = self._session.run(None, inputs)[0][0].mean(0)
        return mean / np.linalg.norm(mean)

    def is_request(self, text: str) -> bool:
        """Whether `text` asks for "the object" to be moved, by kernel ridge regression on the examples."""
        return bool(self._likeness(self.embed(text)) @ self._weights > LEAST_SCORE)

    def _likeness(self, embeddings: Array) -> Array:
        return np.exp(2 * (embeddings @ self._examples.T - 1))


def download(source: str | Path = HUB_NAME) -> Path:
    """The folder of a text encoder: `source` itself, or that hub model, fetched unless it is in the cache."""
    if (folder := Path(source).expanduser()).is_dir():
        return folder
    from huggingface_hub import hf_hub_download

    try:
        if not (cached := _cached(str(source))):
            tokenizer, _ = (hf_hub_download(str(source), name) for name in FILES)
        return cached or Path(tokenizer).parent
    except Exception as error:  # the hub's own errors and its HTTP client's share no base class
        reason = str(error).strip().partition("\n")[0]
        raise InputError(f"the text encoder '{source}' is not a folder and cannot be downloaded: {reason}") from None


def load_text_encoder(source: str | Path | None) -> TextEncoder | None:
    """Without a source, the usual encoder if it is already on this machine."""
    if source:
        return open_text_encoder(download(source))
    folder = _cached(HUB_NAME) if find_spec("huggingface_hub") and find_spec("tokenizers") else None
    return open_text_encoder(folder) if folder else None


open_text_encoder = cache(TextEncoder)


def _cached(name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    paths = [try_to_load_from_cache(name, file) for file in FILES]
    return Path(str(paths[0])).parent if all(isinstance(path, str) for path in paths) else None
