"""Results as a table, plots and GIFs."""

import json
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from configwm_core.arrays import Image
from configwm_core.evaluation.episode import Outcome, Trial, play
from configwm_core.evaluation.runner import MakeEnv, Result
from configwm_core.files import write_png, write_text
from configwm_core.gif import write_gif
from configwm_core.planning.published import BLIND

Row = dict[str, Any]
AXES = {"distractors": "Distractors", "offset": "Goal distance (steps)"}
NOTES = {"told_offset": "told the offset", "perturb": "perturbed", "wrong_query": "wrong query"}


def markdown(header: Sequence[str], lines: Iterable[Sequence[object]]) -> str:
    """A table that also lines up as plain text."""
    cells = [[str(cell) for cell in line] for line in (header, *lines)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in cells)


def percent(row: Row, key: str = "success") -> str:
    low, high = row[f"{key}_interval"]
    return f"{100 * row[key]:.1f} ({100 * low:.0f}-{100 * high:.0f})"


def counts(row: Row) -> tuple[str, str]:
    """Detours among the successes, and stalls among the failures."""
    successes = round(row["success"] * row["episodes"])
    return f"{row['detours']}/{successes}", f"{row['stalls']}/{row['episodes'] - successes}"


def label(row: Row) -> str:
    return ", ".join([row["planner"], *(note for key, note in NOTES.items() if row[key])])


def table(rows: Sequence[Row], timed: bool = True) -> str:
    def cells(row: Row) -> dict[str, object]:
        keys = ("task", "episodes") if row.get("task") else (*AXES, "episodes")
        shown = {"Planner": label(row), **{key.capitalize(): row[key] for key in keys}}
        shown |= {"Success %": percent(row), "Settled %": percent(row, "settled")}
        shown["False reached %"] = f"{100 * row['false_reached']:.1f}"
        shown["Detours"], shown["Stalls"] = counts(row)
        if moved := row.get("disturbed"):
            shown["Others moved (median, max)"] = "{median:.1f}, {max:.1f} tolerances".format(**moved)
            shown["Over one tolerance %"] = f"{100 * moved['over_tolerance']:.0f}"
        return shown | ({"ms": f"{row['decision_ms']:.1f}"} if timed else {})

    lines = [cells(row) for row in rows]
    header = max((list(line) for line in lines), key=len)
    return markdown(header, [[line.get(name, "") for name in header] for line in lines])


def plot(rows: Sequence[Row], along: str, path: Path) -> None:
    """Success against one of AXES, with its intervals: a panel for each world."""
    from matplotlib.figure import Figure

    (other,) = set(AXES) - {along}
    worlds = list(dict.fromkeys(row["world"] for row in rows))
    figure = Figure((1 + 3.2 * len(worlds), 3.2), layout="constrained")
    for axes, world in zip(figure.subplots(1, len(worlds), sharey=True, squeeze=False)[0], worlds, strict=True):
        curves: dict[str, list[Row]] = {}
        for row in sorted((row for row in rows if row["world"] == world), key=lambda row: row[along]):
            curves.setdefault(f"{label(row)}, {other} {row[other]}", []).append(row)
        for name, points in curves.items():
            x, y, interval = (np.array([row[key] for row in points]) for key in (along, "success", "success_interval"))
            axes.errorbar(x, 100 * y, 100 * np.abs(interval.T - y), marker="o", markersize=4, capsize=2, label=name)
        axes.set(title=world.replace("$", r"\$"), xlabel=AXES[along], ylabel="Success (%)", ylim=(-3, 103))
        axes.set_xticks(sorted({row[along] for points in curves.values() for row in points}))
        axes.label_outer()
        axes.legend(fontsize="x-small")
    write_png(path, figure, dpi=100)


def write_gifs(result: Result, make_env: MakeEnv, folder: Path, most: int) -> None:
    """Play the first successes and failures again, each beside its goal image."""
    trial = result.trial
    with closing(make_env(trial.world, trial.distractors)) as env:
        agent = trial.load_agent(env)
        for success, word in ((True, "success"), (False, "failure")):
            for outcome in [outcome for outcome in result.outcomes if _is_hit(trial, outcome) == success][:most]:
                frames: list[Image] = []
                play(trial, env, agent, outcome.seed, frames)
                goals = trial.task or f"d{trial.distractors}-o{trial.offset}"
                path = folder / f"{word}-{trial.planner}-{goals}-{outcome.seed}.gif"
                write_gif([np.hstack([frame, frames[0]]) for frame in frames[1:]], path, env.action_spec.step_s)


def _is_hit(trial: Trial, outcome: Outcome) -> bool:
    """Whether the episode counts towards its protocol's headline figure."""
    return outcome.settled if trial.task else outcome.success


def write_report(results: Sequence[Result], make_env: MakeEnv, folder: Path, gifs: int) -> None:
    rows = [result.row() for result in results]
    write_text(folder / "results.json", json.dumps({"format_version": 1, "rows": rows}, indent=1) + "\n")
    write_text(folder / "results.md", table(rows) + "\n")
    records = ({"row": i, **vars(outcome)} for i, result in enumerate(results) for outcome in result.outcomes)
    write_text(folder / "episodes.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    if not any(row["task"] for row in rows):
        for along in AXES:
            plot(rows, along, folder / f"success_by_{along}.png")
    for result in results:
        if gifs and result.trial.planner not in BLIND:
            write_gifs(result, make_env, folder, gifs)
