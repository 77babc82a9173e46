"""A table of docs/results.md: paper_small, its variants and its baselines on Two-Room, with the paper's CEM.

python benchmarks/paper_model.py OUT [VARIANT ...]

Finished work in OUT is kept, so variants can run one at a time or, once the data is there, side by side.
"""

import json
import time
from pathlib import Path
from typing import Annotated, Any

import typer

import configwm_sim
from configwm_core.evaluation.episode import Trial
from configwm_core.evaluation.report import markdown, percent
from configwm_core.evaluation.runner import evaluate
from configwm_core.settings import override, read_yaml
from configwm_sim.collect import collect

EPISODES = {"two_room": 260, "push_t": 60, "cube": 60}
CLEAN = {"dynamics": {"distractors": 0}}
VARIANTS: dict[str, dict[str, Any]] = {
    "configwm": {"preset": "paper_small"},
    "configwm_clean": {"preset": "paper_small", "encoder": {"steps": 0}, **CLEAN},
    "unified": {"preset": "paper_small", "seed": 2, "encoder": {"steps": 600}, **CLEAN},
    "dinov2_wm": {"preset": "dinov2_wm"},
    "dinov2_wm_clean": {"preset": "dinov2_wm", **CLEAN},
    "lewm": {"preset": "lewm"},
    "lewm_clean": {"preset": "lewm", **CLEAN},
}


def trained(out: Path, name: str, changes: dict[str, Any]) -> Path:
    if not ((model := out / name) / "manifest.json").exists():
        from configwm_core.learn.train import train

        data = [out / "data" / world for world in (EPISODES if name == "unified" else ["two_room"])]
        for folder in data:
            if not folder.exists():
                collect(folder.name, EPISODES[folder.name], folder, side=112)
        settings = override(VARIANTS[name], changes)
        if name in ("configwm_clean", "unified"):
            weights = trained(out, "configwm", changes) / "encoder.safetensors"
            settings = override(settings, {"encoder": {"weights": str(weights)}})
        (config := out / f"{name}.yaml").write_text(json.dumps(settings))
        started = time.monotonic()
        typer.echo(f"{name}: {train(data, model, config)} in {time.monotonic() - started:.0f} s", err=True)
    return model


def main(
    out: Path,
    variants: Annotated[list[str] | None, typer.Argument(help=", ".join(VARIANTS))] = None,
    config: Annotated[Path | None, typer.Option(help="Settings to lay over each variant's.")] = None,
    episodes: int = 50,
    seeds: str = "40",
    jobs: int = -1,
) -> None:
    lines = []
    for name in variants or VARIANTS:
        model = trained(out, name, read_yaml(config) if config else {})
        shared = {"model": str(model), "world": "two_room", "planner": "cem", "episodes": episodes}
        trials = [Trial.model_validate(shared | {"seeds": seeds.split(","), "distractors": level}) for level in (0, 8)]
        rows = [result.row() for result in evaluate(trials, configwm_sim.make, jobs)]
        (out / f"{name}.json").write_text(json.dumps(rows, indent=1))
        lines.append([name, *(percent(row, key) for key in ("success", "settled") for row in rows)])
    print(markdown(["Model", "Success d0", "Success d8", "Settled d0", "Settled d8"], lines))


if __name__ == "__main__":
    typer.run(main)
