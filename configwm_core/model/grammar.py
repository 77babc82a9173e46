"""Parse a query with query.lark. Every word has a place in a parse, or the query is refused."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Token
from lark.exceptions import UnexpectedCharacters, UnexpectedEOF
from lark.lexer import PatternRE

from configwm_core.errors import UnknownQuery

SHOWN_CHARS = 80  # of the part that a refusal quotes
MAX_PARSES = 64
MARKS = {"NAME": "#", "PLURAL": "%", "SAVED": "@"}


@dataclass(frozen=True)
class Span:
    """One word of a query, or a run of words that name something."""

    said: str
    means: tuple[str, ...]  # the same in the grammar's or the model's own words
    kind: str = ""  # one of `MARKS`, if it is not a word of the grammar


@dataclass(frozen=True)
class Node:
    """A rule that has a meaning, with those below it; or a name or a number, with its words."""

    kind: str
    children: tuple["Node", ...] = ()
    span: Span = Span("", ())

    def all(self, *kinds: str) -> Iterator["Node"]:
        """The outermost nodes of those kinds below this one, in the query's order."""
        for child in self.children:
            yield from (child,) if child.kind in kinds else child.all(*kinds)

    def first(self, *kinds: str) -> "Node | None":
        return next(self.all(*kinds), None)


Parses = list[tuple[Node, ...]]


def parse(spans: Sequence[Span], rule: str = "start") -> list[Node]:
    """The different parses. Otherwise UnknownQuery, whose text continues the sentence "the query ..."."""
    line = "".join(f"{MARKS[it.kind]}{place} " if it.kind else f"{it.means[0]} " for place, it in enumerate(spans))
    try:
        forest = parser().parse(line, start=rule)
    except UnexpectedCharacters as error:
        rest = " ".join(span.said for span in spans[line.count(" ", 0, error.pos_in_stream) :])
        shown = re.sub(" (?=[,?])", "", rest.lstrip(", "))[:SHOWN_CHARS]
        raise UnknownQuery(f"has a part that is not understood: {shown!r}") from None
    except UnexpectedEOF:
        raise UnknownQuery(f"is not a whole request: more must follow {spans[-1].said!r}") from None
    return [root for (root,) in _parses(forest, spans, {})]


@cache
def parser() -> Lark:
    grammar = "".join(Path(__file__).with_name(name).read_text("utf-8") for name in ("query.lark", "words.lark"))
    options: dict[str, Any] = {"ambiguity": "forest", "edit_terminals": _match_whole_words}  # not in lark 0.12's stubs
    return Lark(grammar, parser="earley", start=["start", "object"], **options)


@cache
def vocabulary() -> frozenset[str]:
    """The words that the grammar has, and a few parts of words."""
    return frozenset(word for terminal in parser().terminals for word in re.findall("[a-z]+", terminal.pattern.value))


def _match_whole_words(terminal: Any) -> None:
    terminal.pattern = PatternRE(f"(?:, )?(?:{terminal.pattern.to_regexp()}) ")


def _parses(node: Any, spans: Sequence[Span], known: dict[int, Parses]) -> Parses:
    """Of a node of Lark's packed forest. Parses that differ only in rules without a meaning are one."""
    node = getattr(node, "token", node)
    if node is None:
        return [()]
    if isinstance(node, Token):
        return [_leaf(node, spans)]
    if id(node) not in known:
        found: Parses = []
        for way in node.children:
            pairs = [
                left + right for left in _parses(way.left, spans, known) for right in _parses(way.right, spans, known)
            ]
            kind = "_" if node.is_intermediate else str(way.rule.alias or way.rule.origin.name)
            found += pairs if kind.startswith("_") else [(Node(kind, children),) for children in pairs]
        known[id(node)] = list(dict.fromkeys(found))
        if len(known[id(node)]) > MAX_PARSES:
            raise UnknownQuery("can be read in too many ways: make it shorter")
    return known[id(node)]


def _leaf(token: Token, spans: Sequence[Span]) -> tuple[Node, ...]:
    text = token.strip(", ")
    if token.type in MARKS:
        return (Node(str(token.type), span=spans[int(text[1:])]),)
    if token.type in ("NUMBER", "COUNT", "DEGREES"):
        return (Node("NUMBER", span=Span(text, tuple(text.split()))),)
    return ()
