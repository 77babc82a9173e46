"""The words for a model's objects: their names, parts of names, synonyms and aliases.

Synonyms are listed, since embeddings put "crimson" nearest to purple and "navy" nearest to orange.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby

from configwm_core.errors import InputError, UnknownQuery
from configwm_core.model.grammar import Mention, Span, vocabulary

Words = tuple[str, ...]

COLOURS = {
    "red": "reddish crimson scarlet ruby cherry vermilion blood-red brick-red fire-engine-red dark-red deep-red",
    "blue": "bluish blueish navy cobalt sapphire ultramarine royal-blue midnight-blue dark-blue deep-blue",
    "green": "greenish emerald lime jade grass-green forest-green leaf-green dark-green deep-green",
    "orange": "orangish orangey tangerine pumpkin carrot-coloured carrot-colored deep-orange",
    "purple": "purplish violet lilac lavender plum amethyst mauve dark-purple deep-purple",
    "cyan": "turquoise aqua aquamarine teal light-blue sky-blue baby-blue pale-blue aqua-blue turquoise-blue",
    "yellow": "yellowish lemon gold golden canary mustard",
    "pink": "pinkish rose rosy fuchsia bubblegum hot-pink pale-pink light-pink",
    "brown": "brownish chocolate chestnut coffee-coloured coffee-colored mocha sepia dark-brown",
    "grey": "gray greyish grayish",
    "gray": "grey greyish grayish",
    "black": "",
    "white": "",
}
SYNONYMS = {
    **{colour: f"{others} bright-{colour}" for colour, others in COLOURS.items()},
    "block": "brick t tee t-shape t-shaped tblock tetromino",
    "cube": "block brick box die dice",
    "ball": "sphere orb dot circle disc disk marble puck agent",
    "arm": "reacher manipulator limb linkage robot-arm robotic-arm",
    "mug": "cup",
    "cup": "mug",
}
LINKS = {"the", "a", "an", "my", "of", "on", "in", "at", "to", "for", "with", "and"}  # no part of a name by themselves
STOPPING = {"no", "not", "dont", "never", "stop", "halt", "cancel", "abort", "pause", "wait", "freeze", "hold", "quit"}


def words(text: str) -> Words:
    """Lower-case words, with a comma for each pause. A symbol, such as an arrow or a question mark, is a word."""
    text = re.sub("['\u2018\u2019]", "", unicodedata.normalize("NFKC", text).casefold())
    text = re.sub('[-_"`()\u2010\u201c\u201d]', " ", text)
    text = re.sub(r"[,.;:!\u2013\u2014][,.;:!\u2013\u2014\s]*", ",", text.strip()).strip(", ")
    return tuple(re.findall(r"\w+|\S", text))


class Wording:
    def __init__(self, objects: Sequence[str], aliases: Mapping[str, str]) -> None:
        self._spelt = {name: words(name) for name in objects}
        self._keys = {
            name: tuple(word for word in spelt if word.isalnum() and word not in LINKS) or spelt
            for name, spelt in self._spelt.items()
        }
        own = {word for key in self._keys.values() for word in key}
        pairs = [(words(other), word) for word in own for other in SYNONYMS.get(word, "").split()]
        meanings = Counter(other for other, _ in pairs)
        self._meanings: dict[Words, Words] = {
            **{other: (word,) for other, word in pairs if meanings[other] == 1 and not set(other) <= own},
            **{(word,): (word,) for word in own},
            **{self._spelt[name]: key for name, key in self._keys.items()},
            **dict(self._alias(alias, name) for alias, name in aliases.items()),
        }
        self._longest = max(map(len, self._meanings), default=0)

    def spans(self, said: Words) -> list[Span]:
        """`said`, with each run of words that describe objects as one span."""
        spans: list[Span] = []
        while said:
            phrases = (said[:length] for length in range(self._longest, 0, -1))
            phrase = next((phrase for phrase in phrases if phrase in self._meanings), said[:1])
            said = said[len(phrase) :]
            is_verb = len(phrase) == 1 and said[:1] in (("the",), ("you",))  # "can you place the place mat"
            span = Span(" ".join(phrase), () if is_verb else self._meanings.get(phrase, ()))
            if span.describes and spans and spans[-1].describes:
                before = spans.pop()
                span = Span(f"{before.said} {span.said}", before.describes + span.describes)
            spans.append(span)
        return spans

    def identify(self, mention: Mention) -> str:
        """The one object that has all of the mention's words in its name, in that order."""
        said = mention.name.said
        described = tuple(word for word, _ in groupby(mention.name.describes))  # "navy blue" says blue twice
        # Without its noun, a name needs a stand-in or must be a plain colour: "lemon" and "the orange" are fruit.
        needs_noun = not mention.has_stand_in and (mention.has_determiner or said not in COLOURS)
        fits = [name for name, key in self._keys.items() if key in (described, mention.name.describes)] or [
            name
            for name, key in self._keys.items()
            if described == tuple(word for word in key if word in described)
            and (key[-1] in described or not needs_noun)
        ]
        fits = [name for name in fits if self._spelt[name] == words(said)] or fits
        if len(fits) != 1:
            raise UnknownQuery(f"has {said!r}, which {'fits several objects' if fits else 'is not a known object'}")
        return fits[0]

    def _alias(self, alias: str, name: str) -> tuple[Words, Words]:
        if name not in self._spelt:
            raise InputError(f"the alias '{alias}' stands for '{name}': choose from {', '.join(self._spelt)}")
        spelt = tuple(" ".join(words(alias)).removeprefix("the ").split())
        if set(spelt) <= vocabulary() | STOPPING or spelt in set(self._spelt.values()) - {self._spelt[name]}:
            raise InputError(f"the alias '{alias}' already means something else: choose another")
        return spelt, self._keys[name]
