from pathlib import Path
from typing import Annotated

from typer import Option

from configwm_ros.cli.options import Assignments, Distractors, Jobs, Model, World, parse_settings, world_of
from configwm_ros.cli.output import Json, show


def run(
    model: Model,
    world: World = None,
    planner: Annotated[str, Option(help="Any of auto,cem,rank,ap_cem,ap_rank,direct,random,still.")] = "auto",
    distractors: Distractors = "0",
    task: Annotated[str | None, Option(help="Free goals: any of move,tidy,stack. In so101, all by default.")] = None,
    offset: Annotated[str | None, Option(help="Steps from start to goal, such as 25,100. By default 25.")] = None,
    episodes: Annotated[int, Option(help="Episodes for each seed.")] = 50,
    seeds: str = "40,42,45",
    perturb: Annotated[bool, Option("--perturb", help="Play five unrelated actions before the start.")] = False,
    wrong_query: Annotated[bool, Option("--wrong-query", help="Ask for another object than is scored.")] = False,
    told_offset: Annotated[bool, Option("--told-offset", help="Tell the retrieving planners the offset.")] = False,
    settings: Assignments = None,
    out: Annotated[Path | None, Option(help="A folder for JSON, the table, plots and GIFs.")] = None,
    gifs: Annotated[int, Option(min=0, help="Successes, and failures, of each row to save in --out.")] = 1,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Measure closed-loop success."""
    from contextlib import closing
    from itertools import product

    from configwm_core.errors import InputError
    from configwm_core.evaluation.episode import Trial
    from configwm_core.evaluation.report import table, write_report
    from configwm_core.evaluation.runner import evaluate
    from configwm_core.settings import validate
    from configwm_sim import default_tasks, make

    world = world or world_of(model)
    shared = {"model": model, "world": world, "episodes": episodes, "seeds": seeds.split(",")}
    shared |= {"perturb": perturb, "wrong_query": wrong_query, "told_offset": told_offset}
    shared |= {"settings": parse_settings(settings or [])}
    if task is not None and offset is not None:
        raise InputError("goals are either free or from the data policy: give --task or --offset, not both")
    if task is None and offset is None:
        task = ",".join(default_tasks(world)) or None
    key, goals = ("offset", "25" if offset is None else offset) if task is None else ("task", task)
    trials = [
        validate(Trial, shared | {"planner": name.strip(), key: goal.strip(), "distractors": level}, "eval")
        for name, goal, level in product(planner.split(","), goals.split(","), distractors.split(","))
    ]
    with closing(make(world, max(trial.distractors for trial in trials))) as env:
        for trial in {(it.planner, it.task): it for it in trials}.values():  # complain now, not after the first rows
            manifest = trial.load_agent(env).model.manifest
        learned = manifest.robot.fixed_cameras if manifest.robot and manifest.world else {}
        if not set(learned) <= set(getattr(env, "cameras", learned)):
            raise InputError(
                f"the model '{model}' learned other cameras than '{world}' has: use --world {manifest.world}"
            )
    if out:
        out.mkdir(parents=True, exist_ok=True)
    results = list(evaluate(trials, make, jobs or -1))
    rows = [result.row() for result in results]
    show({"rows": rows}, table(rows), as_json)
    if out:
        write_report(results, make, out, gifs)
