"""`configwm label`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from configwm_core.errors import InputError
from configwm_ros.cli.output import Json, show

SHOWN = 12  # doubts in the text
OBJECT = "NAME alone to click in a browser, NAME=X,Y, NAME=X,Y,X,Y for a box, NAME=absent or 'NAME=not X,Y'. Repeat it."


def run(
    data: Annotated[Path, Argument(help="The dataset.")],
    objects: Annotated[list[str] | None, Option("--object", help=OBJECT)] = None,
    robot: Annotated[str | None, Option(help="X,Y or X,Y,X,Y of the part that touches things, or 'click'.")] = None,
    frame: Annotated[str | None, Option(help="EPISODE:FRAME to point at. Default: the very first.")] = None,
    camera: Annotated[str | None, Option(help="Another fixed camera to point in.")] = None,
    page: Annotated[bool, Option("--page", help="Look at the masks and correct them in a browser.")] = False,
    port: Annotated[int, Option(min=0, max=65535, help="The page's port on 127.0.0.1. Default: any.")] = 0,
    add: Annotated[bool, Option("--add/--replace", help="Keep the marks given before, or start anew.")] = True,
    segmenter: Annotated[str | None, Option(help="A SAM 2 model: a Hugging Face name or a folder.")] = None,
    keyframes: Annotated[int | None, Option(help="How many more frames of each camera SAM outlines.")] = None,
    steps: Annotated[int | None, Option(help="Training steps of the network that outlines the rest.")] = None,
    as_json: Json = False,
) -> None:
    """Name the robot and the objects with one click each, and get masks for all frames. An arm needs no click.

    With no --object or --robot, the marks given last time label the dataset again, new episodes included.
    """
    from configwm_core.data.dataset import Dataset
    from configwm_core.files import locked
    from configwm_core.learn.label.marks import (
        ROBOT,
        Marks,
        check,
        check_places,
        parse_marks,
        parse_moment,
        require_own_masks,
        tidy_name,
        without_deleted,
    )
    from configwm_core.settings import validate

    dataset = Dataset(data)
    texts = [f"{ROBOT}={robot.removesuffix('click')}"] if robot else []
    texts = [text.strip().removesuffix("=") for text in (*texts, *(objects or ()))]
    names = [tidy_name(text) for text in texts if "=" not in text]
    with locked(data):
        moment = parse_moment(dataset, frame, camera)
        require_own_masks(dataset)
        stored, new = Marks.load(data) if add else Marks(), parse_marks([it for it in texts if "=" in it], moment)
        marks = without_deleted(dataset, stored).updated(new)
        lost = [name for name in stored.parts if name not in marks.parts]
        if page := page or bool(names) or not (stored.marks or new):
            check_places(dataset, new)
        elif lost:
            raise InputError(f"no mark is left for the {', the '.join(lost)}: give a new one, or remove it with --page")
        else:
            check(dataset, marks)

        from configwm_core.learn.label.label import LabelSettings, label, usual_settings
        from configwm_core.learn.label.outliner import Outliner

        given = {"segmenter": segmenter, "keyframes": keyframes, "steps": steps}
        given = {key: value for key, value in given.items() if value is not None}
        outliner = Outliner(dataset, validate(LabelSettings, given, "label").segmenter)
        if page:
            from configwm_core.learn.label.page import mark_in_browser

            marks = mark_in_browser(dataset, marks, [*lost, *names], outliner, moment, port)
            marks.save(data)  # at once, so that a run that fails loses no clicks
        settings = validate(LabelSettings, usual_settings(dataset, marks) | given, "label")
        result = label(dataset, marks, settings, outliner)

    doubts = [(it.episode, it.reason + f", in '{it.camera}'" * bool(it.camera)) for it in result.doubts]
    lines = [f"Labelled {result.episodes} episodes: {', '.join(marks.parts)}. Check the outlines in {result.sheet}."]
    lines += [f"Episode {number} is doubtful: {reason}." for number, reason in doubts[:SHOWN]]
    if doubts:
        command = shlex.join(["configwm", "label", str(data), "--page"])
        lines.append(f"To step through the doubts ({len(doubts)} in all) and correct what is wrong, run: {command}")
    found = {"episodes": result.episodes, "doubtful": dict(reversed(doubts)), "objects": marks.objects}
    show(found | {"sheet": str(result.sheet)}, "\n".join(lines), as_json)
