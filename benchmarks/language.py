"""How the resolver does on phrasings that it was not tuned on. `python benchmarks/language.py` lists its mistakes."""

import tempfile
from collections import Counter
from pathlib import Path

import yaml

from configwm_core.errors import UnknownQuery
from configwm_core.model.language import Language, write_language
from configwm_sim.world import COLOURS

PHRASINGS = Path(__file__).with_name("phrasings.yaml")


def answers() -> list[tuple[str, str, str | None, str | None]]:
    """For each query: its kind, its text, the object that it should pick and the one that it did."""
    found = []
    for scene in yaml.safe_load(PHRASINGS.read_bytes())["scenes"]:
        objects = scene.pop("objects")
        with tempfile.TemporaryDirectory() as folder:
            names = objects if isinstance(objects, list) else [f"{colour} {objects['noun']}" for colour in COLOURS]
            write_language(Path(folder), names)
            language = Language(Path(folder))
        queries = [("requests", text, name) for name, texts in scene.pop("requests").items() for text in texts]
        queries += [(kind, text, None) for kind, texts in scene.items() for text in texts]
        for kind, text, wanted in queries:
            try:
                found.append((kind, text, wanted, language.resolve(text).name))
            except UnknownQuery:
                found.append((kind, text, wanted, None))
    return found


def tally() -> dict[str, dict[str, int]]:
    counts: dict[str, Counter[str]] = {}
    for kind, _, wanted, picked in answers():
        verdict = "refused" if picked is None else "right" if picked == wanted else "wrong"
        counts.setdefault(kind, Counter())[verdict] += 1
    return {kind: dict(count) for kind, count in counts.items()}


if __name__ == "__main__":
    for kind, text, wanted, picked in answers():
        if picked != wanted:
            print(f"{kind}: {text!r} gave {picked}")
    print(tally())
