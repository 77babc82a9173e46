"""From the words of a query to clauses, and to the embedding that configures the encoder."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from configwm_core.arrays import Array, load_arrays, save_arrays
from configwm_core.errors import InputError, UnknownQuery
from configwm_core.goals.clause import LIFTING, MAX_CLAUSES, Clause
from configwm_core.goals.sentence import sentence
from configwm_core.model.grammar import Span, parse, parser, vocabulary
from configwm_core.model.manifest import PUSH_FIT, Manifest, read_manifest
from configwm_core.model.mentions import Mentions
from configwm_core.model.reading import Reading, read
from configwm_core.model.text_encoder import TextEncoder, download
from configwm_core.model.wording import Wording, Words, goal_phrases, words
from configwm_core.settings import validate

PHRASES = ("the {}", "{}", "move the {}", "push the {}")  # models are trained on these, in this order
MAX_QUERY_CHARS, MAX_QUERY_WORDS = 500, 150  # commas and symbols count as words
SHOWN_CHARS = 200  # of a query that a refusal repeats


@dataclass(frozen=True)
class Query:
    name: str  # the object that it picks, one of the manifest's
    embedding: Array  # float32 (E,), one of `Language.embeddings(name)`


class Language:
    """The objects of a model folder (language.npz), and the queries that ask for them.

    A query is understood whole or refused with UnknownQuery. `aliases` maps a user's own words to objects, and the
    keys of `goals` are the names of the saved goals at the time.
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

    def understand(self, query: str | Sequence[Clause]) -> tuple[Clause, ...]:
        """The clauses of a query, or typed clauses with the model's own names, if this kind of model takes them."""
        with self._explained(query):
            reading = self._read(query) if isinstance(query, str) else Reading(self._typed(query), False)
            self._check(reading)
        return reading.clauses

    def select(self, text: str) -> tuple[str, ...]:
        """The objects that `text` asks to be moved."""
        return tuple(dict.fromkeys(name for it in self.understand(text) for name in it.objects or self.objects))

    def resolve(self, text: str) -> Query:
        """The one object that `text` asks for."""
        return self.embed(self.understand(text), text)

    def embed(self, clauses: Sequence[Clause], text: str = "") -> Query:
        """The one object that goes to its place in a picture. Any `text` but a usual phrase counts as "the NAME"."""
        with self._explained(text or clauses):
            name = _only_object(clauses)
        _, row = self._usual.get(words(text), ("", 0))
        return Query(name, self.embeddings(name)[row])

    def _read(self, text: str) -> Reading:
        if len(text) > MAX_QUERY_CHARS:
            raise UnknownQuery(f"is over the limit of {MAX_QUERY_CHARS} characters")
        if not (said := words(text)):
            raise UnknownQuery("is empty")
        if len(said) > MAX_QUERY_WORDS:
            raise UnknownQuery(f"is over the limit of {MAX_QUERY_WORDS} words")
        if said in self._usual:
            return Reading((Clause(objects=(self._usual[said][0],)),), False)
        *earlier, last = dict.fromkeys(map(tuple, self._markings(said)))
        for spans in earlier:
            with suppress(UnknownQuery):
                return self._only_reading(spans)
        return self._only_reading(last)

    def _markings(self, said: Words) -> Iterator[list[Span]]:
        """A word's meaning in the grammar comes before that as a name: "tidy the table" is no "toy table"."""
        if vocabulary().issuperset(word for word in said if word.isalpha()):
            yield [Span(word, (word,)) for word in said]
        goals = goal_phrases(self.goals)
        is_taken = {it: vocabulary().issuperset(it) or self._wording.describes(it) for it in goals}
        yield self._wording.spans(said, {phrase: name for phrase, name in goals.items() if not is_taken[phrase]})
        yield self._wording.spans(said, goals)

    def _only_reading(self, spans: Sequence[Span]) -> Reading:
        readings, faults = {}, []
        for tree in parse(spans):
            try:
                reading = read(tree, self._wording)
                readings[reading.clauses] = reading
            except UnknownQuery as fault:
                faults.append(str(fault))
        if len(readings) > 1:
            one, other, *_ = sorted(map(sentence, readings))
            raise UnknownQuery(f"can mean {one!r} or {other!r}: say which")
        if not readings:
            raise UnknownQuery(min(faults))
        return readings.popitem()[1]

    def _typed(self, clauses: Sequence[Clause]) -> tuple[Clause, ...]:
        if not isinstance(clauses, Sequence) or not clauses or not all(isinstance(it, Clause) for it in clauses):
            raise InputError("a task is a query in words, or a list of one or more clauses")
        named = []
        for clause in clauses[: MAX_CLAUSES + 1]:
            if clause.goal and clause.goal not in self.goals:
                raise UnknownQuery(f"has {clause.goal!r}, which is not a saved goal")
            names = {field: tuple(map(self._name, getattr(clause, field))) for field in ("objects", "references")}
            named.append(validate(Clause, clause.model_dump() | names, "a clause"))
        return tuple(named)

    def _name(self, text: str) -> str:
        """Of one object, said as in a query."""
        if text in self.objects:
            return text
        if 0 < len(said := words(text)) <= MAX_QUERY_WORDS:
            with suppress(UnknownQuery):
                return Mentions(self._wording, ()).one(parse(self._wording.spans(said, {}), "object")[0])
        raise UnknownQuery(f"has {text!r}, which is not one known object")

    def _check(self, reading: Reading) -> None:
        manifest, clauses = self._manifest, reading.clauses
        if len(clauses) > MAX_CLAUSES:
            raise UnknownQuery(f"has more than {MAX_CLAUSES} clauses")
        if not any(channel.kind == "grip" for channel in manifest.action.channels):
            if any(clause.relation in LIFTING for clause in clauses):
                raise UnknownQuery("puts one object on or in another, and this robot has no gripper to lift it with")
            if reading.needs_gripper:
                raise UnknownQuery("asks to pick up or carry, which needs a model with a grip channel; say 'move'")
        if manifest.family != "arm" and PUSH_FIT not in manifest.files:
            _only_object(clauses)

    @cached_property
    def _manifest(self) -> Manifest:
        return read_manifest(self._folder)

    @contextmanager
    def _explained(self, query: str | Sequence[Clause]) -> Iterator[None]:
        try:
            yield
        except UnknownQuery as reason:
            subject = f"the query {query[:SHOWN_CHARS]!r}" if isinstance(query, str) else "the task"
            saved = f". Saved goals: {', '.join(sorted(self.goals))[:SHOWN_CHARS]}" if len(self.goals) else ""
            raise UnknownQuery(f"{subject} {reason}. Known objects: {', '.join(self.objects)}{saved}") from None


def _only_object(clauses: Sequence[Clause]) -> str:
    """What a model that knows no table can take: one object, to its place in a picture."""
    if len(clauses) != 1 or clauses[0].relation != "shown":
        raise UnknownQuery(f"asks to {sentence(clauses)}, and this model takes only one object and a goal image")
    if len(names := clauses[0].objects) != 1:
        raise UnknownQuery(f"asks for {' and '.join(names) or 'everything'}; name one object")
    return names[0]


def write_language(folder: Path, objects: Sequence[str]) -> None:
    """Write language.npz for a new model. This downloads the text encoder if need be."""
    spelt = {tuple(filter(str.isalnum, words(name))) for name in objects}
    if len(spelt) < len(objects) or () in spelt:
        raise InputError(f"each object needs a name of its own, made of words; these are {list(objects)}")
    encoder = TextEncoder(download())
    embeddings = [encoder.embed(phrase.format(name)) for name in objects for phrase in PHRASES]
    names = np.repeat(objects, len(PHRASES))
    save_arrays(folder / "language.npz", names=names, embeddings=np.array(embeddings, np.float16))
