"""How the grammar does on phrasings that it was not tuned on.

    python benchmarks/language.py [PHRASINGS.yaml]

It lists each query that is refused or misread, and then the counts.
"""

import math
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml

from configwm_core.errors import UnknownQuery
from configwm_core.goals.clause import Clause, needs_point
from configwm_core.goals.sentence import sentence
from configwm_core.model.language import Language, write_language
from configwm_core.model.manifest import PUSH_FIT, locate, read_manifest

PHRASINGS = Path(__file__).with_name("phrasings.yaml")
GOALS = dict.fromkeys(("breakfast", "layout 2"))
BLOCKS = ("red block", "green block", "blue block")

Clauses = Sequence[Clause] | None  # None is a refusal


def language_of(scene: str, scratch: Path) -> Language:
    """The shipped arm, or a pusher that knows three blocks."""
    if scene == "arm":
        return Language(locate("so101"), goals=GOALS)
    manifest = read_manifest("push_t").model_copy(update={"objects": BLOCKS, "files": {PUSH_FIT: ""}})
    (scratch / "manifest.json").write_text(manifest.model_dump_json())
    write_language(scratch, BLOCKS)
    return Language(scratch, goals=GOALS)


def answer(language: Language, text: str) -> Clauses:
    """No click is given, so the agent would refuse a query that needs one."""
    try:
        clauses = language.understand(text)
    except UnknownQuery:
        return None
    return None if needs_point(clauses) else clauses


def labelled(fields: dict[str, Any]) -> Clause:
    angle = {"angle_rad": math.radians(fields.pop("angle_deg"))} if "angle_deg" in fields else {}
    return Clause(**fields, **angle)


def effect(clauses: Sequence[Clause], known: Sequence[str]) -> list[set[tuple[Any, ...]]]:
    """What each stage asks of each object, so that two ways to write one task compare as equal."""
    stages: list[set[tuple[Any, ...]]] = []
    for it in clauses:
        stages += [set()] if it.then or not stages else []
        names = it.objects or [name for name in known if name not in it.references]
        if it.relation in ("stack", "line_up"):
            relation = "on" if it.relation == "stack" else "row"
            stages[-1] |= {(name, relation, (before,), 0, 0, "") for before, name in pairwise(names)}
        else:
            references = tuple(sorted(names if it.relation == "swap" else it.references))
            amounts = round(1e4 * (it.distance_m or 0)), round(math.degrees(it.angle_rad or 0)) % 360
            stages[-1] |= {(name, it.relation, references, *amounts, it.goal) for name in names}
    return stages


def answers(path: Path) -> Iterator[tuple[str, str, str, Clauses]]:
    """For each query: its kind, its text, the verdict and what was understood."""
    for scene, queries in yaml.safe_load(path.read_bytes()).items():
        with tempfile.TemporaryDirectory() as scratch:
            language = language_of(scene, Path(scratch))
            for query in queries:
                wanted = [labelled(fields) for fields in query["means"] or ()]
                read = answer(language, query["say"])
                is_right = read and effect(read, language.objects) == effect(wanted, language.objects)
                verdict = "refused" if read is None else "right" if is_right else "wrong"
                yield "requests" if wanted else "to_be_refused", query["say"], verdict, read


def tally(path: Path = PHRASINGS, verbose: bool = False) -> dict[str, dict[str, int]]:
    counts: dict[str, Counter[str]] = {}
    for kind, text, verdict, read in answers(path):
        counts.setdefault(kind, Counter())[verdict] += 1
        if verbose and verdict != ("right" if kind == "requests" else "refused"):
            print(f"{verdict}: {text!r}" + (f" was read as {sentence(read)!r}" if read else ""))
    return {kind: dict(count) for kind, count in counts.items()}


if __name__ == "__main__":
    print(tally(Path(sys.argv[1]) if sys.argv[1:] else PHRASINGS, verbose=True))
