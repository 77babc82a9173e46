"""From the words of a query to the objects that they ask for, and the embedding that configures the encoder."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from configwm_core.arrays import Array, load_arrays, save_arrays
from configwm_core.errors import InputError, UnknownQuery
from configwm_core.goals.clause import Clause
from configwm_core.model.grammar import Span, parse, parser
from configwm_core.model.manifest import Manifest, read_manifest
from configwm_core.model.text_encoder import TextEncoder, download
from configwm_core.model.wording import Wording, words

PHRASES = ("the {}", "{}", "move the {}", "push the {}")  # models are trained on these, in this order
MAX_QUERY_CHARS = 200


@dataclass(frozen=True)
class Query:
    name: str  # the object that it picks, one of the manifest's
    embedding: Array  # float32 (E,), one of `Language.embeddings(name)`


class Language:
    """The objects of a model folder (language.npz), and the queries that ask for them.

    A query is understood whole or refused with UnknownQuery. `aliases` maps a user's own words to objects.
    """

    def __init__(
        self, folder: Path, aliases: Mapping[str, str] | None = None, goals: Mapping[str, Any] | None = None
    ) -> None:
        self.goals = {} if goals is None else goals
        self._stored = load_arrays(folder / "language.npz", "names", "embeddings")
        self.objects: list[str] = list(dict.fromkeys(self._stored["names"].tolist()))
        self._folder = folder
        self._usual = {
            words(phrase.format(name)): (name, row) for name in self.objects for row, phrase in enumerate(PHRASES)
        }
        self._wording = Wording(self.objects, aliases or {})
        parser()  # built now, so that no query waits for it

    def embeddings(self, name: str) -> Array:
        """Sentence embeddings (N, E) of the usual phrases for an object: what the encoder is trained on."""
        return self._stored["embeddings"][self._stored["names"] == name].astype(np.float32)

    def resolve(self, text: str) -> Query:
        """The one object that `text` asks for. Any wording but a usual phrase gets the embedding of "the NAME"."""
        with self._explained(text):
            names = self._read(text)
            if len(names) != 1:
                raise _not_one(names)
        _, row = self._usual.get(words(text), ("", 0))
        return Query(names[0], self.embeddings(names[0])[row])

    def understand(self, query: str | Sequence[Clause]) -> tuple[Clause, ...]:
        if isinstance(query, str):
            names = self.select(query)
            return (Clause(objects=() if means_everything(query) else names),)
        return tuple(query)

    def embed(self, clauses: Sequence[Clause], text: str = "") -> Query:
        """The one object that `clauses` take to a picture's place. `text` is how that was said."""
        names = clauses[0].objects
        if len(clauses) != 1 or len(names) != 1 or clauses[0].relation != "shown":
            raise UnknownQuery("this model takes one object and a goal image")
        _, row = self._usual.get(words(text), ("", 0))
        return Query(names[0], self.embeddings(names[0])[row])

    def select(self, text: str) -> tuple[str, ...]:
        """The objects that `text` asks for. Only an arm's model takes a list of them, or `everything`."""
        with self._explained(text):
            names = self._read(text)
            if len(names) != 1 and self._manifest.family != "arm" and "push.json" not in self._manifest.files:
                raise _not_one(names)
        return names or tuple(self.objects)

    def _read(self, text: str) -> tuple[str, ...]:
        """The objects that `text` names; none if it asks for everything."""
        if len(text) > MAX_QUERY_CHARS:
            raise UnknownQuery(f"is over the limit of {MAX_QUERY_CHARS} characters")
        if not (said := words(text)):
            raise UnknownQuery("is empty")
        if said in self._usual:
            return (self._usual[said][0],)
        spans = self._wording.spans(said)
        if any(span.describes for span in spans) and means_everything(text):  # even if a name has "table" in it
            return ()
        request = parse(spans)
        if request.needs_gripper and not any(channel.kind == "grip" for channel in self._manifest.action.channels):
            raise UnknownQuery("asks to pick up or carry, which needs a model with a grip channel; say 'move'")
        return tuple(dict.fromkeys(map(self._wording.identify, request.mentions)))

    @cached_property
    def _manifest(self) -> Manifest:
        return read_manifest(self._folder)

    @contextmanager
    def _explained(self, text: str) -> Iterator[None]:
        try:
            yield
        except UnknownQuery as reason:
            shown = repr(text[:MAX_QUERY_CHARS])
            raise UnknownQuery(f"the query {shown} {reason}. Known objects: {', '.join(self.objects)}") from None


def _not_one(names: Sequence[str]) -> UnknownQuery:
    return UnknownQuery(f"asks for {' and '.join(names) or 'everything'}; name one object")


def means_everything(text: str) -> bool:
    if len(text) > MAX_QUERY_CHARS or not (said := words(text)):
        return False
    try:
        return not parse([Span(word) for word in said]).mentions
    except UnknownQuery:
        return False


def write_language(folder: Path, objects: Sequence[str]) -> None:
    """Write language.npz for a new model. This downloads the text encoder if need be."""
    spelt = {tuple(filter(str.isalnum, words(name))) for name in objects}
    if len(spelt) < len(objects) or () in spelt:
        raise InputError(f"each object needs a name of its own, made of words; these are {list(objects)}")
    encoder = TextEncoder(download())
    embeddings = [encoder.embed(phrase.format(name)) for name in objects for phrase in PHRASES]
    names = np.repeat(objects, len(PHRASES))
    save_arrays(folder / "language.npz", names=names, embeddings=np.array(embeddings, np.float16))
