"""Which objects the words of a parse mean: names, plurals, "the other two" and "it"."""

from collections.abc import Sequence

from configwm_core.errors import UnknownQuery
from configwm_core.goals.clause import Clause
from configwm_core.model.grammar import Node, Span
from configwm_core.model.numerals import number
from configwm_core.model.wording import Wording

Names = tuple[str, ...]  # none means everything
MENTIONS = ("object", "shared", "group", "others", "possessor", "it", "them")


class Mentions:
    """For one clause. `before` are the clauses that came before it, and `taken` what was just picked up."""

    def __init__(self, wording: Wording, before: Sequence[Clause], taken: Names | None = None) -> None:
        self._wording, self._last = wording, before[-1] if before else None
        self._previous = before[-1].objects if before and taken is None else taken
        self._is_taken = taken is not None
        self._named = [name for clause in before for name in clause.objects + clause.references]

    def objects(self, node: Node) -> Names:
        """Those that are to be moved."""
        names = tuple(dict.fromkeys(name for mention in node.all(*MENTIONS) for name in self._names(mention)))
        self._named += names
        return names

    def references(self, relation: Node, moved: Names) -> Names:
        if relation.first("it"):
            return (self._other_it(relation.kind, moved),)
        return tuple(name for mention in relation.all(*MENTIONS) for name in self._names(mention))

    def previous(self, word: str) -> Names:
        """What the clause before has moved."""
        if self._previous is None or (word == "it" and len(self._previous) != 1 and not self._is_taken):
            raise UnknownQuery(f"does not say which object {word!r} is: name it")
        return self._previous

    def container(self) -> Names:
        """What the clause before has put something in."""
        if not self._last or self._last.relation != "in":
            raise UnknownQuery("names an object without saying where it goes")
        return self._last.references

    def one(self, node: Node, noun: Node | None = None) -> str:
        """An `object` node, perhaps with the plural that it shares, as in "the red and blue cubes"."""
        parts = [it.span for it in node.all("NAME", "PLURAL")]
        parts = parts[::-1] if node.first("that_is") else parts  # "the block that is red" is the red block
        parts += [it.span for it in noun.all("PLURAL")] if noun else []
        name = Span(" ".join(part.said for part in parts), tuple(word for part in parts for word in part.means))
        return self._wording.identify(name, bool(node.first("the")), bool(noun or node.first("thing")))

    def _names(self, node: Node) -> Names:
        if node.kind in ("it", "them"):
            return self.previous(node.kind)
        if node.kind == "shared":
            return tuple(self.one(it, node.first("plural")) for it in node.all("object"))
        if node.kind in ("group", "others"):
            return self._group(node)
        return (self.one(node),)

    def _group(self, node: Node) -> Names:
        wording, own = self._wording, Node("", tuple(it for it in node.children if it.kind != "excepted"))
        noun, count = own.first("NAME", "PLURAL"), own.first("NUMBER", "both", "single")
        names = wording.fitting(noun.span.means if noun else ())
        if node.kind == "others":
            if not self._named:
                raise UnknownQuery("does not say which objects the others are: name them")
            kinds = {wording.noun(name) for name in (self._named[:1] if count and not noun else names)}
            names = [name for name in names if name not in self._named and wording.noun(name) in kinds]
        wanted = {"both": 2, "single": 1}.get(count.kind) or number(count.span.means) if count else len(names)
        if len(names) != wanted:
            raise UnknownQuery(f"speaks of {wanted:g} objects where the model knows {len(names)}: name them")
        excepted = self.objects(it) if (it := node.first("excepted")) else ()
        if not (names := [name for name in names if name not in excepted]):
            raise UnknownQuery("leaves no object to be moved")
        is_pair = count and wanted == 2
        return () if len(names) == len(wording.objects) and not is_pair else tuple(names)

    def _other_it(self, relation: str, moved: Names) -> str:
        """The "it" of "next to it" must have one meaning. Only the top of a stack is free, and a container has room."""
        last = self._last
        if last and last.relation == relation == "in":
            return self.container()[0]
        if (
            last
            and relation == "on"
            and (last.relation == "stack" or (last.relation == "on" and len(last.objects) == 1))
        ):
            fits = list(last.objects[-1:])
        else:
            fits = (
                [name for name in last.objects + last.references if name not in moved] if last and last.objects else []
            )
        if len(fits) != 1:
            raise UnknownQuery("does not say which object 'it' is: name it")
        return fits[0]
