"""`configwm label`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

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
    keyframes: Annotated[int | None, Option(help="How many frames SAM outlines.")] = None,
    steps: Annotated[int | None, Option(help="Training steps of the network that outlines the rest.")] = None,
    as_json: Json = False,
) -> None:
    """Name the robot and the objects with one click each, and get masks for all frames. An arm needs no click.

    With no --object or --robot, the marks given last time label the dataset again, new episodes included.
    """
    from configwm_core.data.dataset import Dataset
    from configwm_core.files import locked
    from configwm_core.learn.label.marks import ROBOT, Marks, check, parse_marks, parse_moment, stored_marks, tidy_name
    from configwm_core.settings import validate

    dataset = Dataset(data)
    texts = [f"{ROBOT}={robot.removesuffix('click')}"] if robot else []
    texts = [text.strip().removesuffix("=") for text in (*texts, *(objects or ()))]
    names = [tidy_name(text) for text in texts if "=" not in text]
    with locked(data):
        moment, stored = parse_moment(dataset, frame, camera), stored_marks(dataset)
        marks = (stored if add else Marks()).updated(parse_marks([it for it in texts if "=" in it], moment))
        if not (page := page or bool(names) or not marks.marks):
            check(dataset, marks)

        from configwm_core.learn.label.label import LabelSettings, label
        from configwm_core.learn.label.outliner import Outliner

        given = {"segmenter": segmenter, "keyframes": keyframes, "steps": steps}
        settings = validate(LabelSettings, {key: value for key, value in given.items() if value is not None}, "label")
        outliner = Outliner(dataset, settings.segmenter)
        if page:
            from configwm_core.learn.label.page import mark_in_browser

            marks = mark_in_browser(dataset, marks, names, outliner, moment, port)
            marks.save(data)
        result = label(dataset, marks, settings, outliner)

    doubts = [(it.episode, it.reason + f", in '{it.camera}'" * bool(it.camera)) for it in result.doubts]
    lines = [f"Labelled {result.episodes} episodes: {', '.join(marks.parts)}. Check the outlines in {result.sheet}."]
    lines += [f"Episode {number} is doubtful: {reason}." for number, reason in doubts[:SHOWN]]
    if doubts:
        lines.append(f"To step through all {len(doubts)} doubts and correct what is wrong, run this with --page.")
    found = {"episodes": result.episodes, "doubtful": dict(reversed(doubts)), "objects": marks.objects}
    show(found | {"sheet": str(result.sheet)}, "\n".join(lines), as_json)
