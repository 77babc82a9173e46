"""The words for a model's objects: their names, parts of names, synonyms and aliases.

Synonyms are listed, since embeddings put "crimson" nearest to purple and "navy" nearest to orange.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

from configwm_core.errors import InputError, UnknownQuery
from configwm_core.model.grammar import Span, vocabulary
from configwm_core.model.numerals import VALUES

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
RESERVED = LINKS | STOPPING | {"goal", "target", "everything", "all", "it", "them", "one"}  # no alias is made of these
BEFORE_GERUND = {"mind", "start", "begin", "about", "before", "after"}


def words(text: str) -> Words:
    """Lower-case words and numbers, with a comma for each pause. A symbol, such as an arrow or a minus, is a word."""
    text = re.sub("['\u2018\u2019]", "", unicodedata.normalize("NFKC", text).casefold())
    text = re.sub(r'(?<=\d)"', " inch ", text) if text.count('"') == 1 else text
    text = re.sub(r'(?<=\w)-|-(?![\d.])|[_"`()\u2010\u201c\u201d]', " ", text)
    text = re.sub(r"(?:[,;:!\u2013\u2014]|\.(?!\d)|(?<=[^\s\d])\.)[,.;:!\u2013\u2014\s]*", ",", text.strip())
    return tuple(re.findall(r"\d*\.?\d+|[^\W\d]+|\S", text.strip(", ")))


class Wording:
    def __init__(self, objects: Sequence[str], aliases: Mapping[str, str]) -> None:
        self.objects = tuple(objects)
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
            **{(word,): (word,) for word in own if not word.isdigit()},
            **{self._spelt[name]: key for name, key in self._keys.items()},
            **dict(self._alias(alias, name) for alias, name in aliases.items()),
        }
        nouns = {key[-1] for key in self._keys.values()}
        self._plurals: dict[Words, Words] = {
            (said[0] + ending,): meant
            for said, meant in self._meanings.items()
            for ending in ("s", "es")
            if len(said) == 1 and meant[-1] in nouns and said[0] + ending not in vocabulary()
        }

    def spans(self, said: Words, goals: Mapping[Words, str]) -> list[Span]:
        """`said`, with each run of words that describe an object, or name one of the saved `goals`, as one span."""
        known = {
            **{phrase: ("PLURAL", meant) for phrase, meant in self._plurals.items()},
            **{phrase: ("NAME", meant) for phrase, meant in self._meanings.items()},
            **{phrase: ("SAVED", (name,)) for phrase, name in goals.items()},
        }
        longest, spans = max(map(len, known)), list[Span]()
        while said:
            phrase = next((said[:length] for length in range(longest, 0, -1) if said[:length] in known), said[:1])
            said = said[len(phrase) :]
            is_verb = len(phrase) == 1 and said[:1] in (("the",), ("you",))  # "can you place the place mat"
            if phrase not in known or (is_verb and phrase[0] in vocabulary()):
                spans.append(Span(phrase[0], (_infinitive(phrase[0], spans),)))
                continue
            kind, meant = known[phrase]
            span = Span(" ".join(phrase), meant, kind)
            if spans and self._continues(spans[-1], span):
                before = spans.pop()
                span = Span(f"{before.said} {span.said}", before.means + span.means, "NAME")
            spans.append(span)
        return spans

    def describes(self, said: Words) -> bool:
        return said in self._meanings or all((word,) in self._meanings for word in said)

    def identify(self, name: Span, has_determiner: bool = False, has_stand_in: bool = False) -> str:
        """The one object that has all of these words in its name, in that order. "Red one" has a stand-in."""
        # Without its noun, a name needs a stand-in or must be a plain colour: "lemon" and "the orange" are fruit.
        is_colour = name.said in COLOURS and not (has_determiner and name.said == "orange")
        described = _once(name.means)
        fits = [it for it, key in self._keys.items() if key in (described, name.means)] or [
            it for it in self.fitting(described) if self.noun(it) in described or has_stand_in or is_colour
        ]
        fits = [it for it in fits if self._spelt[it] == words(name.said)] or fits
        if len(fits) != 1:
            fault = "fits several objects" if fits else "is not a known object"
            raise UnknownQuery(f"has {name.said!r}, which {fault}")
        return fits[0]

    def fitting(self, described: Words) -> list[str]:
        """The objects that have all of these words in their names, in that order."""
        return [name for name, key in self._keys.items() if described == tuple(it for it in key if it in described)]

    def noun(self, name: str) -> str:
        return self._keys[name][-1]

    def _continues(self, before: Span, span: Span) -> bool:
        """Another colour begins another object, as in "line up red green blue"."""
        is_new = span.means[0] in COLOURS and not self.fitting(_once(before.means + span.means))
        return before.kind == span.kind == "NAME" and not is_new

    def _alias(self, alias: str, name: str) -> tuple[Words, Words]:
        if name not in self._spelt:
            raise InputError(f"the alias '{alias}' stands for '{name}': choose from {', '.join(self._spelt)}")
        spelt = tuple(" ".join(words(alias)).removeprefix("the ").split())
        if set(spelt) <= RESERVED or spelt in set(self._spelt.values()) - {self._spelt[name]}:
            raise InputError(f"the alias '{alias}' already means something else: choose another")
        return spelt, self._keys[name]


def goal_phrases(names: Iterable[str]) -> dict[Words, str]:
    """The ways to say saved goals' names. A name for stopping, or one that sounds like another, cannot be said."""
    spelt = {str(value): word for word, value in VALUES.items()}
    pairs = {
        (phrase, name) for name in names for phrase in (words(name), tuple(spelt.get(it, it) for it in words(name)))
    }
    counts = Counter(phrase for phrase, _ in pairs)
    return {phrase: name for phrase, name in pairs if counts[phrase] == 1 and not set(phrase) <= STOPPING}


def _once(described: Words) -> Words:
    """Without repeats: "navy blue" says blue twice."""
    return tuple(word for word, _ in groupby(described))


def _infinitive(word: str, before: Sequence[Span]) -> str:
    """For the grammar, "would you mind putting" is "would you mind put"."""
    if not word.endswith("ing") or not any(span.said in BEFORE_GERUND for span in before):
        return word
    stem = word.removesuffix("ing")
    stems = (stem + "e", stem, stem[:-1] if stem[-2:-1] == stem[-1:] else stem)
    return next((it for it in stems if len(it) > 2 and it in vocabulary() and it != "the"), word)
