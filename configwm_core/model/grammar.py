"""Parse a query with the grammar in query.lark. Every word has a place in the parse, or the query is refused."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Token, Tree
from lark.exceptions import UnexpectedCharacters, UnexpectedEOF
from lark.lexer import PatternRE

from configwm_core.errors import UnknownQuery

SHOWN_CHARS = 80  # of the part that a refusal quotes


@dataclass(frozen=True)
class Span:
    """One word of a query, or a run of words that describe an object."""

    said: str
    describes: tuple[str, ...] = ()  # the same in the model's own words


@dataclass(frozen=True)
class Mention:
    """The words for one object."""

    name: Span
    has_determiner: bool  # "the red"
    has_stand_in: bool  # "red one"


@dataclass(frozen=True)
class Request:
    mentions: tuple[Mention, ...]  # none if it asks for everything
    needs_gripper: bool


def parse(spans: Sequence[Span]) -> Request:
    """What a query asks for. Otherwise UnknownQuery, whose text continues the sentence "the query ..."."""
    line = "".join(f"#{place} " if span.describes else f"{span.said} " for place, span in enumerate(spans))
    try:
        tree = parser().parse(line)
    except UnexpectedCharacters as error:
        rest = " ".join(span.said for span in spans[line.count(" ", 0, error.pos_in_stream) :])
        shown = re.sub(" (?=[,?])", "", rest.lstrip(", "))[:SHOWN_CHARS]
        raise UnknownQuery(f"has a part that is not understood: {shown!r}") from None
    except UnexpectedEOF:
        raise UnknownQuery(f"is not a whole request: more must follow {spans[-1].said!r}") from None
    objects = sorted(tree.find_data("object"), key=lambda node: _tokens(node)[0].start_pos or 0)
    return Request(tuple(_mention(node, spans) for node in objects), any(tree.find_data("carrying")))


@cache
def parser() -> Lark:
    options: dict[str, Any] = {"parser": "earley", "edit_terminals": _match_whole_words}  # lark 0.12's stubs lack it
    return Lark(Path(__file__).with_name("query.lark").read_text(), **options)


@cache
def vocabulary() -> frozenset[str]:
    """The words that the grammar has."""
    return frozenset(word for terminal in parser().terminals for word in re.findall("[a-z]+", terminal.pattern.value))


def _match_whole_words(terminal: Any) -> None:
    terminal.pattern = PatternRE(f"(?:, )?(?:{terminal.pattern.to_regexp()}) ")


def _tokens(node: Tree) -> list[Token]:
    return [child for child in node.children if isinstance(child, Token)]


def _mention(node: Tree, spans: Sequence[Span]) -> Mention:
    kinds = {token.type for token in _tokens(node)}
    parts = [spans[int(token.strip(", #"))] for token in _tokens(node) if token.type == "NAME"]
    if "THAT_IS" in kinds:  # "the block that is red" is the red block
        parts.reverse()
    name = Span(" ".join(part.said for part in parts), tuple(word for part in parts for word in part.describes))
    return Mention(name, "DETERMINER" in kinds, "THING" in kinds)
