"""From the words of a query to the one object that they name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from configwm_core.arrays import Array, load_arrays, save_arrays
from configwm_core.errors import UnknownQuery


@dataclass(frozen=True)
class Query:
    text: str
    name: str  # the object that it picks, one of the manifest's
    embedding: Array  # float32 (E,), one of `Language.embeddings(name)`


class Language:
    """The phrases of a model folder (language.npz)."""

    def __init__(
        self, folder: Path, aliases: Mapping[str, str] | None = None, text_encoder: str | Path | None = None
    ) -> None:
        self._stored = load_arrays(folder / "language.npz")

    def embeddings(self, name: str) -> Array:
        """Sentence embeddings (N, E) of the usual phrases for an object: what the encoder is trained on."""
        return self._stored["embeddings"][self._stored["names"] == name].astype(np.float32)

    def resolve(self, text: str) -> Query:
        for name in self._stored["names"]:
            if name in text:
                return Query(text, str(name), self.embeddings(name)[0])
        raise UnknownQuery(text)


def write_language(folder: Path, objects: Sequence[str]) -> None:
    """Write language.npz for a new model."""
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer

    repo = "Xenova/all-MiniLM-L6-v2"
    tokenizer = Tokenizer.from_file(hf_hub_download(repo, "tokenizer.json"))
    tokenizer.no_padding()
    session = InferenceSession(hf_hub_download(repo, "onnx/model_quantized.onnx"))
    rows = [(name, form.format(name)) for name in objects for form in ("the {}", "{}", "move the {}", "push the {}")]
    vectors = []
    for _, phrase in rows:
        ids = np.array([tokenizer.encode(phrase).ids])
        mean = session.run(None, {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0})[0][0].mean(0)
        vectors.append(mean / np.linalg.norm(mean))
    save_arrays(folder / "language.npz", names=[name for name, _ in rows], embeddings=np.array(vectors, np.float16))
