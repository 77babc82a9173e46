"""`configwm label`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from configwm_ros.cli.output import Json, show


def run(
    data: Annotated[Path, Argument(help="The dataset.")],
    objects: Annotated[
        list[str] | None,
        Option("--object", help="NAME=X,Y, or NAME=X,Y,X,Y for a box, or NAME alone to click in a window. Repeat it."),
    ] = None,
    robot: Annotated[str | None, Option(help="X,Y or X,Y,X,Y of the part that touches things, or 'click'.")] = None,
    frame: Annotated[str | None, Option(help="EPISODE:FRAME to point at. Default: the very first.")] = None,
    camera: Annotated[str | None, Option(help="Another fixed camera to point in. It implies --add.")] = None,
    add: Annotated[bool, Option("--add", help="Keep the marks given before, and add these.")] = False,
    segmenter: Annotated[str | None, Option(help="A SAM 2 model: a Hugging Face name or a folder.")] = None,
    keyframes: Annotated[int | None, Option(help="How many frames SAM outlines.")] = None,
    steps: Annotated[int | None, Option(help="Training steps of the network that outlines the rest.")] = None,
    as_json: Json = False,
) -> None:
    """Name the robot and the objects with one click each, and get masks for all frames. An arm needs no click.

    With no --object or --robot, the marks given last time label the dataset again, new episodes included.
    """
    from configwm_core.data.dataset import Dataset
    from configwm_core.learn.label.marks import ROBOT, Marks, gather
    from configwm_core.settings import validate

    dataset = Dataset(data)
    texts = [f"{ROBOT}={robot.removesuffix('click')}"] if robot else []
    texts += objects or []
    marks = gather(dataset, texts, frame, Marks.load(data) if add or camera or not texts else Marks(), camera)

    from configwm_core.learn.label.label import LabelSettings, label

    given = {"segmenter": segmenter, "keyframes": keyframes, "steps": steps}
    result = label(dataset, marks, validate(LabelSettings, {k: v for k, v in given.items() if v is not None}, "label"))
    lines = [f"Labelled {result.episodes} episodes: {', '.join(marks.parts)}. Check the outlines in {result.sheet}."]
    lines += [f"Episode {number} is doubtful: {reason}." for number, reason in result.doubtful.items()]
    if result.doubtful:
        lines.append("Where an outline is wrong, mark that frame too: --add --frame EPISODE:FRAME --object NAME=X,Y")
    show(vars(result) | {"objects": marks.objects, "sheet": str(result.sheet)}, "\n".join(lines), as_json)
