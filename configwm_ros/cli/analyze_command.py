from pathlib import Path
from typing import Annotated

from typer import Option

from configwm_ros.cli.options import Distractors, Model, World, world_of
from configwm_ros.cli.output import Json, show


def run(
    model: Model,
    world: World = None,
    distractors: Distractors = "8",
    frames: Annotated[int, Option(min=10, max=4000, help="Test frames, which retrieval also ranks.")] = 400,
    seed: Annotated[int, Option(min=0)] = 40,
    out: Annotated[Path | None, Option(help="A folder for JSON, the table and pictures. Needs torch.")] = None,
    decoder_steps: Annotated[int, Option(min=1, max=1_000_000, help="For the pictures in --out.")] = 1500,
    as_json: Json = False,
) -> None:
    """Probe, retrieve and decode a model's states."""
    import json
    from contextlib import closing

    import numpy as np

    from configwm_core.errors import InputError
    from configwm_core.evaluation.analysis import gather_samples, measure
    from configwm_core.evaluation.analysis_report import plot_queries, plot_scores, table
    from configwm_core.evaluation.episode import Trial
    from configwm_core.files import write_text
    from configwm_core.model.manifest import read_manifest
    from configwm_core.settings import validate
    from configwm_sim import make

    if read_manifest(model).family == "arm":
        raise InputError("an arm's model has no learned state to analyse: it gives places in metres")
    world = world or world_of(model)
    asked = [{"model": model, "world": world, "distractors": level} for level in distractors.split(",")]
    trials = [validate(Trial, values, "analyze") for values in asked]
    with closing(make(world, most := max(trial.distractors for trial in trials))) as env:
        agent = trials[0].load_agent(env)
        image, info = env.reset(seed=seed, options={"offset": 25})
    if out:
        from configwm_core.learn.decoder import fit_decoder

        out.mkdir(parents=True, exist_ok=True)
    rows = []
    for level in dict.fromkeys(trial.distractors for trial in trials):
        with closing(make(world, level)) as env:
            fit, test = gather_samples(agent, env, frames, seed)
        rows.append({"model": model, "world": world, "distractors": level, "frames": frames} | measure(fit, test))
        if out and level == most:
            decode = fit_decoder(np.array([s.state for s in fit]), np.array([s.clean for s in fit]), decoder_steps)
            names = [name for name in agent.model.manifest.objects if name in info["objects"]]
            plot_queries(agent, image, names, decode, out / "queries.png")
    show({"rows": rows}, table(rows), as_json)
    if out:
        write_text(out / "analysis.json", json.dumps({"rows": rows}, indent=1) + "\n")
        write_text(out / "analysis.md", table(rows) + "\n")
        plot_scores(rows, out / "scores.png")
