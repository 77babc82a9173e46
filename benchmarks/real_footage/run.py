"""Import, label and train on public recordings of real robots.

    python benchmarks/real_footage/run.py CLONES out/real_footage

CLONES holds the repositories that docs/results.md names. The masks are judged by eye, from the sheets that this writes.
A stage whose result is in the folder is not repeated.
"""

import sys
from itertools import cycle, product
from pathlib import Path
from typing import Annotated, Any

import droid
import encoders
import numpy as np
import typer
import yaml

from configwm_core.data.dataset import Dataset
from configwm_core.learn.label.marks import Marks, parse_marks, parse_moment
from configwm_core.learn.label.pictures import COLUMNS, ROWS, draw_sheet

sys.path.append(str(Path(__file__).parents[1] / "so101"))
from stages import Stages, configwm


def label(data: Path, marks: dict[str, list[str]]) -> dict[str, Any]:
    dataset, given = Dataset(data), []
    for moment, texts in marks.items():
        frame, _, camera = moment.partition(" ")
        given += parse_marks(texts, parse_moment(dataset, frame, camera))
    Marks().updated(given).save(data)
    return configwm("label", data)


def sheets(data: Path, seed: int) -> list[str]:
    """Two sheets of frames drawn at random from all the dataset's: one for each camera, if it has two."""
    dataset, rng, paths = Dataset(data), np.random.default_rng(seed), [data / f"sample_{page}.png" for page in (1, 2)]
    frames = [(number, at, "") for number in dataset.numbers() for at in range(len(dataset.actions(number)) + 1)]
    pages = np.sort(rng.choice(len(frames), (2, ROWS * COLUMNS), replace=False))
    for path, page, view in zip(paths, pages, cycle(dataset.by_camera().values())):
        draw_sheet(view, Marks.load(data).parts, [frames[index] for index in page], path)
    return list(map(str, paths))


def measure(clones: Path, out: Path, footage: dict[str, Any], seed: int, train: bool) -> None:
    stages, data = Stages(out), out / "data"
    if "droid" in footage:
        stages.run("import", droid.convert, clones, data, footage["droid"])
    else:
        sources = [clones / path for path in footage["import"]]
        stages.run("import", configwm, "import", *sources, *footage.get("options", ()), "--out", data)
    stages.run("label", label, data, footage["marks"])
    stages.run("sheets", sheets, data, footage.get("seed", seed))
    if "droid" in footage:
        stages.run("carries_px", droid.held_out_carries, data)
    if train:
        other = footage.get("elsewhere", {"droid": [], "lacks": []})
        pictures = [it for own in product(other["droid"], droid.CAMERAS) for it in droid.frames_of(clones, *own)]
        stages.run(
            "encoder", encoders.score, data, out / "encoder", footage.get("unseen", []), pictures, other["lacks"]
        )


def main(
    clones: Path,
    out: Path,
    only: Annotated[list[str] | None, typer.Option()] = None,
    seed: int = 40,
    train: bool = True,
) -> None:
    """--only takes a name in footage.yaml. --seed chooses the frames of the sheets."""
    for name, footage in yaml.safe_load(Path(__file__).with_name("footage.yaml").read_text()).items():
        if not only or name in only:
            measure(clones, out / name, footage, seed, train)
            print(name, (out / name / "results.json").read_text())


if __name__ == "__main__":
    typer.run(main)
