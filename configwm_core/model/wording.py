"""Which object the words of a query describe.

Colours and nouns are matched by a word list and not by embeddings, which put "crimson" nearest to purple
and "navy" nearest to orange, and do not notice "not".
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby

from configwm_core.errors import InputError, UnknownQuery


def _listed(text: str) -> frozenset[str]:
    return frozenset(word.replace("-", " ") for word in text.split())


SYNONYMS = {
    "red": _listed("reddish crimson scarlet ruby cherry vermilion blood-red brick-red fire-engine-red"),
    "blue": _listed("bluish blueish navy cobalt sapphire ultramarine royal-blue midnight-blue"),
    "green": _listed("greenish emerald lime jade grass-green forest-green leaf-green"),
    "orange": _listed("orangish orangey tangerine pumpkin carrot-coloured carrot-colored"),
    "purple": _listed("purplish violet lilac lavender plum amethyst mauve"),
    "cyan": _listed("turquoise aqua aquamarine teal light-blue sky-blue baby-blue pale-blue aqua-blue turquoise-blue"),
    "yellow": _listed("yellowish lemon gold golden canary mustard"),
    "pink": _listed("pinkish rose rosy fuchsia bubblegum hot-pink"),
    "brown": _listed("brownish chocolate chestnut coffee-coloured coffee-colored mocha sepia"),
    "grey": _listed("gray greyish grayish"),
    "block": _listed("brick t tee t-shape t-shaped tblock tetromino"),
    "cube": _listed("block brick box die dice"),
    "ball": _listed("sphere orb dot circle disc disk marble puck agent"),
    "arm": _listed("reacher manipulator limb linkage robot-arm robotic-arm"),
    "mug": _listed("cup"),
    "cup": _listed("mug"),
}
# Shades that lie between two colours are listed too, so that they are refused and not passed over.
COLOURS = _listed(
    "red blue green orange purple cyan yellow pink brown grey black white silver beige cream ivory tan khaki bronze "
    "copper magenta maroon burgundy indigo amber olive coral salmon peach azure mint chartreuse ochre rust"
)
REFUSING = _listed(
    "no not non never none nothing neither nor without except excluding besides but instead rather other another else "
    "dont doesnt didnt isnt arent wont cant cannot shouldnt mustnt stop halt cancel abort pause wait freeze hold "
    "leave avoid ignore skip forget keep stay alone or either both all every each any anything everything "
    "if unless later tomorrow opposite quit cease refrain remain stays away done already enough untouched"
)
QUESTIONS = _listed("what whats where wheres which why when who whose is are was were did does has")
RELATIONS = _listed(
    "to toward towards into onto from near nearest closest beside behind by against above below under beneath over "
    "around past between touching facing than off atop after before alongside using inside underneath"
)
LINKS = _listed("on of at in with for like")  # relations too, once something else has been named
ARTICLES = _listed("the a an this that my our your")
PRONOUNS = _listed("one thing object piece item shape")
SHADES = _listed("coloured colored colour color bright dark deep")
JOINERS = _listed("to into onto toward towards over back please now next first then again")
PLAIN = (ARTICLES | PRONOUNS | SHADES | JOINERS) | _listed(
    "move push put place bring take get slide shove nudge guide steer drive carry pick up lift grab shift drag pull "
    "roll swing rotate go do try continue proceed relocate reposition transfer transport deliver tow shunt bump scoot "
    "haul send align arrange can could would will you i id me want need like kindly thanks pls plz ok okay lets hey hi "
    "robot it its in for only just gently carefully slowly quickly there here home goal target task position pose spot"
)
# What may follow a name. Any other word may be a noun that makes it something else, as in "the mug lid".
FOLLOWERS = (PLAIN | RELATIONS | LINKS) | _listed(
    "and so as until till when where across through along via round down out forward forwards backward backwards left "
    "right straight is be should must shall may ought has have needs wants goes gets belongs reach reaches match "
    "matches look looks end ends arrive arrives"
)
IDIOMS = {
    **dict.fromkeys(_listed("switch-to change-to go-after concentrate-on on-to see-to attend-to hold-of"), "take"),
    **dict.fromkeys(_listed("that-is which-is thats"), "coloured"),
    **dict.fromkeys(_listed("if-you-please if-you-can if-you-could if-you-would if-you-dont-mind"), "please"),
    **dict.fromkeys(_listed("if-possible why-dont-you all-the-way right-away off-you-go"), "please"),
    **dict.fromkeys(_listed("other-room other-side other-end opposite-room opposite-side"), "goal"),
}


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub("['\u2019]", "", unicodedata.normalize("NFKC", text).casefold()))


class Wording:
    """The words for a model's objects."""

    def __init__(self, objects: Sequence[str], aliases: Mapping[str, str]) -> None:
        self._spelt = {name: " ".join(words(name)) for name in objects}
        self._keys = {name: [w for w in words(name) if w not in ARTICLES | LINKS] or words(name) for name in objects}
        own = {word for key in self._keys.values() for word in key}
        self._describing = own | COLOURS
        pairs = [(other, word) for word in SYNONYMS if word in self._describing for other in SYNONYMS[word]]
        meanings = Counter(other for other, _ in pairs)
        self._table = {
            **IDIOMS,
            **{other: word for other, word in pairs if meanings[other] == 1},
            **{same: same for same in (*own, *self._spelt.values())},
            **dict(self._alias(alias, name) for alias, name in aliases.items()),
        }

    def read(self, text: str) -> tuple[str, str | None]:
        """The object that `text` describes; and, if it has words not listed here, `text` with "object" in its place."""
        line = _replace(" ".join(words(text)), self._table)
        around = _replace(line, dict.fromkeys(self._spelt.values(), "it")).split()
        if refusing := REFUSING.intersection(around) or QUESTIONS.intersection(around[:1]):
            raise UnknownQuery(f"has '{min(refusing)}' in it; name only the object to move")
        said = line.split()
        if said[1:2] == ["the"] and said[0] in PLAIN:  # a verb, even if some object's name has it too
            said[0] = "move"
        name = self._described(said)
        plain = set(around) <= PLAIN | self._describing
        places = [place for place, word in enumerate(said) if word in self._describing]
        lead, inside = said[: places[0]], set(said[places[0] : places[-1]]) - set(words(name))
        tail = [word for word in said[places[-1] + 1 :] if word not in SHADES]
        if _is_landmark(lead) or RELATIONS & inside:
            raise UnknownQuery("uses a known object only to point at something else")
        literal = plain and bool(COLOURS.intersection(words(text)))
        if not _is_the_object(set(self._keys[name]), set(said), lead, tail, literal):
            raise UnknownQuery("may describe something that the model does not know")
        if plain:
            return name, None
        marked = ["object" if word in self._describing | PRONOUNS | SHADES else word for word in said]
        if places[-1] - places[0] <= 2:  # one word inside a name is an adjective
            del marked[places[0] : places[-1]]
        return name, " ".join(word for word, _ in groupby(marked))

    def _described(self, said: list[str]) -> str:
        described = [word for word, _ in groupby(said) if word in self._describing]
        nouns = [word for word in described if word not in COLOURS]
        fits = [
            name
            for name, key in self._keys.items()
            if set(described) <= set(key)
            and nouns == [word for word in key if word in nouns]
            and (not nouns or key[-1] in described)
        ]
        fits = [name for name in fits if set(self._keys[name]) == set(described)] or fits
        if not described or not fits:
            raise UnknownQuery("does not name exactly one known object")
        if len(fits) > 1:
            raise UnknownQuery("fits several objects")
        return fits[0]

    def _alias(self, alias: str, name: str) -> tuple[str, str]:
        if name not in self._spelt:
            raise InputError(f"the alias '{alias}' stands for '{name}': choose from {', '.join(self._spelt)}")
        spelt = " ".join(words(alias)).removeprefix("the ")
        if set(spelt.split()) <= PLAIN | REFUSING or spelt in set(self._spelt.values()) - {self._spelt[name]}:
            raise InputError(f"the alias '{alias}' already means something else: choose another")
        return spelt, self._spelt[name]


def _is_landmark(lead: list[str]) -> bool:
    """Whether the words before a name make it a place, as in "the one behind the red block"."""
    bare = _bare(lead)
    phrase = max((place for place, word in enumerate(lead) if word in ARTICLES), default=len(lead))
    other_named = len(lead) > phrase > 0 and (ARTICLES | {"it"}).intersection(lead[:phrase])
    relations = RELATIONS | LINKS if other_named and not {"goal", "task", "go"} & set(bare[-2:]) else RELATIONS
    return bool(relations.intersection(bare[-1:] + lead[:phrase][-1:]))


def _is_the_object(key: set[str], said: set[str], lead: list[str], tail: list[str], literal: bool) -> bool:
    """Whether the words of a name, between `lead` and `tail`, describe that object and not "the red block holder".

    A colour can stand alone only if it is `literal`, and has no article: "lemon" and "the orange" are fruit.
    """
    before, after = set(_bare(lead)[-1:]), "".join(tail[:1])
    if key <= said:
        return not after or after in FOLLOWERS or after.endswith(("ly", "ed", "ing"))
    if "of" in tail[:2] or (after and after not in PRONOUNS | JOINERS and not PRONOUNS & before):
        return False
    if key & said <= COLOURS:
        alone = literal and not {*ARTICLES, "it", "go"} & set(lead[-1:])
        return alone or bool(PRONOUNS & {after, *before})
    return before <= PLAIN


def _bare(lead: list[str]) -> list[str]:
    return [word for word in lead if word not in ARTICLES | SHADES]


def _replace(line: str, table: Mapping[str, str]) -> str:
    """Replace whole words and phrases in one pass, the longest first."""
    phrases = "|".join(map(re.escape, sorted(table, key=len, reverse=True)))
    return re.sub(rf"\b(?:{phrases})\b", lambda found: table[found[0]], line)
