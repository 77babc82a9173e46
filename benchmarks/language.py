"""How the grammar does on phrasings that it was not tuned on. `python benchmarks/language.py` lists its mistakes."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import yaml

from configwm_core.errors import UnknownQuery
from configwm_core.model.language import Language, means_everything, write_language
from configwm_core.model.manifest import locate

PHRASINGS = Path(__file__).with_name("phrasings.yaml")


def answer(language: Language, text: str) -> str | None:
    try:
        return "everything" if means_everything(text) and language.select(text) else ", ".join(language.select(text))
    except UnknownQuery:
        return None


def answers() -> Iterator[tuple[str, str, str | None, str | None]]:
    """For each query: its kind, its text, the objects that it should pick and those that it did."""
    for scene in yaml.safe_load(PHRASINGS.read_bytes())["scenes"]:
        with tempfile.TemporaryDirectory() as scratch:
            folder = locate(scene.pop("model"))
            if objects := scene.pop("objects", None):
                shutil.copy(folder / "manifest.json", scratch)
                folder = Path(scratch)
                write_language(folder, objects)
            language = Language(folder)
            queries = [("requests", text, name) for name, texts in scene.pop("requests").items() for text in texts]
            queries += [(kind, text, None) for kind, texts in scene.items() for text in texts]
            for kind, text, wanted in queries:
                yield kind, text, wanted, answer(language, text)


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
