"""From the words of a query to the one object that they name, and the embedding that configures the encoder."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from configwm_core.arrays import Array, load_arrays, save_arrays
from configwm_core.errors import InputError, UnknownQuery
from configwm_core.model.manifest import read_manifest
from configwm_core.model.text_encoder import download, load_text_encoder, open_text_encoder
from configwm_core.model.wording import Wording, words

PHRASES = ("the {}", "{}", "move the {}", "push the {}")  # models are trained on these, in this order
MAX_QUERY_CHARS = 200
EVERYTHING = re.compile(
    r"(please )?((move|tidy|tidy up|arrange) )?(everything|all|all (the )?objects|every object)( please)?"
    r"|(please )?tidy( up)?( the table)?( please)?"
)


@dataclass(frozen=True)
class Query:
    name: str  # the object that it picks, one of the manifest's
    embedding: Array  # float32 (E,), one of `Language.embeddings(name)`


class Language:
    """The objects of a model folder (language.npz), and the queries that pick one.

    `aliases` maps a user's own words to objects. `text_encoder` is a folder or a hub name, loaded now;
    without it the usual encoder is loaded if it is on this machine. Nothing is ever downloaded later.
    """

    def __init__(
        self, folder: Path, aliases: Mapping[str, str] | None = None, text_encoder: str | Path | None = None
    ) -> None:
        self._stored = load_arrays(folder / "language.npz", "names", "embeddings")
        self.objects: list[str] = list(dict.fromkeys(self._stored["names"].tolist()))
        self._folder = folder
        self._usual = {
            tuple(words(phrase.format(name))): (name, row)
            for name in self.objects
            for row, phrase in enumerate(PHRASES)
        }
        self._wording = Wording(self.objects, aliases or {})
        self._encoder = load_text_encoder(text_encoder)
        if self._encoder and len(self._encoder.embed("")) != self._stored["embeddings"].shape[1]:
            raise InputError(f"the text encoder '{text_encoder}' is not the one that this model was trained with")

    def embeddings(self, name: str) -> Array:
        """Sentence embeddings (N, E) of the usual phrases for an object: what the encoder is trained on."""
        return self._stored["embeddings"][self._stored["names"] == name].astype(np.float32)

    def resolve(self, text: str) -> Query:
        """The object that `text` asks for, with the nearest of its usual phrases. In any doubt, UnknownQuery."""
        try:
            name, row = self._pick(text)
        except UnknownQuery as reason:
            shown = repr(text[:MAX_QUERY_CHARS])
            raise UnknownQuery(f"the query {shown} {reason}. Known objects: {', '.join(self.objects)}") from None
        return Query(name, self.embeddings(name)[row])

    def select(self, text: str) -> tuple[str, ...]:
        """The objects that `text` asks for. An arm's model also takes `everything`, and plain names in a list."""
        if not self._takes_several or len(text) > MAX_QUERY_CHARS:
            return (self.resolve(text).name,)
        if means_everything(text):
            return tuple(self.objects)
        items = [item for item in re.split(r",|\band\b|&", text, flags=re.IGNORECASE) if words(item)]
        with suppress(UnknownQuery):  # then it is judged, or refused, as a whole
            readings = [self._wording.read(item) for item in items]
            if len(readings) > 1 and not any(rest for _, rest in readings):
                return tuple(dict.fromkeys(name for name, _ in readings))
        return (self.resolve(text).name,)

    @cached_property
    def _takes_several(self) -> bool:
        return read_manifest(self._folder).family == "arm"

    def _pick(self, text: str) -> tuple[str, int]:
        if len(text) > MAX_QUERY_CHARS:
            raise UnknownQuery(f"is over the limit of {MAX_QUERY_CHARS} characters")
        if not (said := tuple(words(text))):
            raise UnknownQuery("is empty")
        if said in self._usual:
            return self._usual[said]
        name, rest = self._wording.read(text)
        if not self._encoder:
            if rest:
                raise UnknownQuery(f"needs the text encoder: say 'the {name}', or run 'configwm download' and restart")
            return name, 0
        if rest and not (rest.isascii() and self._encoder.is_request(rest)):
            raise UnknownQuery(f"does not clearly ask for a move; if it is meant to, say 'the {name}'")
        return name, int(np.argmax(self.embeddings(name) @ self._encoder.embed(" ".join(said))))


def means_everything(text: str) -> bool:
    return len(text) <= MAX_QUERY_CHARS and bool(EVERYTHING.fullmatch(" ".join(words(text))))


def write_language(folder: Path, objects: Sequence[str]) -> None:
    """Write language.npz for a new model. This downloads the text encoder if need be."""
    spelt = {tuple(words(name)) for name in objects}
    if len(spelt) < len(objects) or () in spelt:
        raise InputError(f"each object needs a name of its own, made of words; these are {list(objects)}")
    encoder = open_text_encoder(download())
    embeddings = [encoder.embed(phrase.format(name)) for name in objects for phrase in PHRASES]
    names = np.repeat(objects, len(PHRASES))
    save_arrays(folder / "language.npz", names=names, embeddings=np.array(embeddings, np.float16))
