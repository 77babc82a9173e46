"""The so101 world's figures, with every model made by `configwm collect`, `label` and `train`.

    python benchmarks/so101/simulated.py model out/so101     # the shipped model, as out/so101/so101-15min
    python benchmarks/so101/simulated.py tasks out/so101     # move, tidy and stack, with and without search
    python benchmarks/so101/simulated.py minutes out/so101   # move against minutes of play
    python benchmarks/so101/simulated.py cameras out/so101   # one camera against two, on the same episodes

Each makes the models that it needs. A stage whose result is in the folder is not repeated.
"""

import json
import shutil
from collections import Counter
from pathlib import Path
from typing import Any

import typer
from stages import Stages, configwm

from configwm_core.evaluation.report import markdown, percent, table

STEPS_A_MINUTE = 600
SEEDS = "40,42,45"

app = typer.Typer(help=__doc__, add_completion=False)


def collect(world: str, minutes: float, data: Path) -> dict[str, Any]:
    """Whole one-minute episodes and then the rest, so that less play is the beginning of more."""
    shutil.rmtree(data, ignore_errors=True)
    whole, rest = divmod(round(minutes * STEPS_A_MINUTE), STEPS_A_MINUTE)
    parts = [(episodes, steps) for episodes, steps in ((whole, STEPS_A_MINUTE), (1, rest)) if episodes and steps]
    said = [
        configwm("collect", "--world", world, "--episodes", n, "--steps", steps, "--out", data) for n, steps in parts
    ]
    return said[0]


def make_model(out: Path, world: str, minutes: float) -> Path:
    name = f"{world.replace(':', '-')}-{minutes:g}min"
    stages, data = Stages(out), out / f"{name}-data"
    collected = stages.run(f"collect {data.name}", collect, world, minutes, data)
    stages.learn(data, out / name, collected["clicks"])
    return out / name


def score(model: Path, task: str, episodes: int, search: bool = True) -> tuple[dict[str, Any], list[bool]]:
    """One row of `configwm eval`, and whether each of its episodes settled."""
    report = model.with_name(f"{model.name}-{task}-{episodes}{'' if search else '-no-search'}")
    options = ["--task", task, "--episodes", episodes, "--seeds", SEEDS, "--out", report]
    options += [] if search else ["--set", "arm.search=false"]
    (row,) = Stages(model.parent).run(f"eval {report.name}", configwm, "eval", model, *options)["rows"]
    return row, [json.loads(line)["settled"] for line in (report / "episodes.jsonl").read_text().splitlines()]


@app.command()
def model(out: Path, minutes: float = 15) -> None:
    print(make_model(out, "so101", minutes))


@app.command()
def tasks(out: Path, episodes: int = 50) -> None:
    """--episodes is for each of three seeds, here and below."""
    model = make_model(out, "so101", 15)
    for search in (True, False):
        rows = [score(model, task, episodes, search)[0] for task in ("move", "tidy", "stack")]
        print("With search" if search else "Without search", table(rows), sep="\n", flush=True)


@app.command()
def minutes(out: Path, episodes: int = 50, amounts: str = "2.5,5,10,15") -> None:
    lines = []
    for amount in amounts.split(","):
        model = make_model(out, "so101", float(amount))
        row, _ = score(model, "move", episodes)
        verdict = json.loads((model / "manifest.json").read_text())["verdict"]
        lines.append([amount, verdict, percent(row, "settled"), f"{100 * row['false_reached']:.1f}"])
    print(markdown(["Minutes of play", "Verdict", "Move, settled %", "False reached %"], lines))


@app.command()
def cameras(out: Path, episodes: int = 50, task: str = "tidy", first: str = "behind") -> None:
    worlds = (f"so101:{first}", f"so101:{first}+side")
    (one, alone), (two, fused) = (score(make_model(out, world, 15), task, episodes) for world in worlds)
    lines = [[row["world"], percent(row, "settled"), f"{100 * row['false_reached']:.1f}"] for row in (one, two)]
    print(markdown(["World", f"{task.capitalize()}, settled %", "False reached %"], lines))
    pairs = Counter(zip(alone, fused, strict=True))
    print(f"Of {len(alone)} pairs, the second camera won {pairs[False, True]} and lost {pairs[True, False]}.")


if __name__ == "__main__":
    app()
