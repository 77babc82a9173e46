"""`configwm inspect`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from configwm_ros.cli.output import Json, show


def run(
    data: Annotated[Path, Argument(help="The dataset.")],
    plot: Annotated[Path | None, Option(help="Where to write the plots. Default: DATA/inspect.png.")] = None,
    as_json: Json = False,
) -> None:
    """Say whether a dataset is fit to train on."""
    from configwm_core.data.dataset import Dataset
    from configwm_core.data.inspection import Survey
    from configwm_core.data.inspection_plot import plot_survey
    from configwm_core.data.problems import picture_problems, problems

    (_, first), *others = Dataset(data).by_camera().items()
    survey = Survey.of(first)
    found = survey.figures()
    faults = problems(found, survey)
    for name, dataset in others:
        other = Survey.of(dataset)
        other.damaged = [it for it in other.damaged if it not in survey.damaged]  # cameras share an episode's file
        faults += [f"in the camera '{name}', {fault}" for fault in picture_problems(other.figures(), other)]
    plot_survey(survey, plot := (plot or data / "inspect.png").with_suffix(".png"))

    def shares(key: str) -> str:
        return ", ".join(f"{name} {share:.0%}" for name, share in found[key].items())

    cause = "joint states to picture" if survey.arm else "command to motion"
    delay = None if found["delay_s"] is None else round(found["delay_s"], 2) + 0.0  # never -0.00
    steady = "fixed, as far as a bare background shows" if found["bare"] else "fixed"
    view = "moving" if found["camera_moves"] or found["carried"] else "shifted" if found["shifts"] else steady
    rows = {
        "data": "{episodes} episodes ({labelled} labelled), {frames} frames, {minutes:.1f} minutes".format(**found),
        "camera": found["camera_hz"] and "{camera_hz:.1f} Hz, {gaps} gaps ({gap_s:.1f} s)".format(**found),
        "view": view,
        "idle": "" if found["idle"] is None else f"{found['idle']:.0%}",
        "unused": ", ".join(found["unused"]),
        "coverage": shares("coverage"),
        "moving": shares("moving"),
        "follows": ", ".join(f"{name} {fit['correlation']:.2f}" for name, fit in found["following"].items()),
        "delay": survey.spec.channels and ("not measurable" if delay is None else f"{delay:.2f} s from {cause}"),
        "plots": plot,
    }
    lines = [f"{key:9}{text}" for key, text in rows.items() if text]
    lines += [f"Problem: {fault}." for fault in faults] or ["No problems found."]
    if not survey.spec.channels:
        lines.append("Plain video has no actions: it can be labelled, but not trained on.")
    elif found["labelled"] < found["episodes"]:
        lines.append("Training needs masks: run 'configwm label' next.")
    show(found | {"problems": faults, "plot": str(plot)}, "\n".join(lines), as_json)
