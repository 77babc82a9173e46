"""`configwm import`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from configwm_ros.cli.output import Json, show


def run(
    sources: Annotated[list[Path], Argument(help="Bags, LeRobot folders, HDF5 files, videos, or folders of them.")],
    out: Annotated[Path, Option(help="The dataset folder, new or existing.")],
    robot: Annotated[Path | None, Option(help="The robot file, unless the topics are obvious.")] = None,
    camera: Annotated[str | None, Option(help="The camera's topic or column, if there are several.")] = None,
    command: Annotated[str | None, Option(help="The Twist topic or action column, if there are several.")] = None,
    step: Annotated[float | None, Option(help="Seconds in one step of the model.")] = None,
    kind: Annotated[str | None, Option(help="Of LeRobot or HDF5 actions, such as velocity,gripper=grip.")] = None,
    size: Annotated[int | None, Option(help="Most pixels along a new dataset's frames (640).")] = None,
    crop: Annotated[str | None, Option(help="Of plain videos: LEFT,TOP,RIGHT,BOTTOM as fractions.")] = None,
    latency: Annotated[float | None, Option(help="Seconds that a bag's quickest frame took to arrive.")] = None,
    units: Annotated[
        str | None, Option(help="Of LeRobot's positions, with --robot: degrees, percent or radians.")
    ] = None,
    calibration: Annotated[Path | None, Option(help="LeRobot's file for the follower, for --units percent.")] = None,
    as_json: Json = False,
) -> None:
    """Turn recordings into a dataset, or add the new ones to it. Needs no ROS."""
    from configwm_core.data.dataset import Dataset
    from configwm_core.data.importing import import_data
    from configwm_core.data.sources.take import ImportSettings
    from configwm_core.errors import InputError
    from configwm_core.robot.description import load_robot
    from configwm_core.settings import validate

    if robot and (command or kind):
        raise InputError("the robot file names the commands and their kinds: leave out --command and --kind")
    if crop and crop.count(",") != 3:
        raise InputError("--crop is LEFT,TOP,RIGHT,BOTTOM as fractions of the picture, such as 0.5,0,1,1")
    given: dict[str, object] = {
        "robot": robot and load_robot(robot),
        "camera": camera,
        "command": command,
        "step_s": step,
        "kind": kind,
        "size": size,
        "crop": crop and crop.split(","),
        "latency_s": latency,
        "units": units,
        "calibration": calibration,
    }
    settings = validate(ImportSettings, {key: value for key, value in given.items() if value is not None}, "import")
    account = import_data(sources, out, settings)
    spec = Dataset(out).header.action
    lines = [
        *account.lines(),
        f"Episodes: {account.episodes} added to {out}; it had {account.known} already.",
        f"Actions: {spec.summary}." if spec.channels else "Actions: none, so it can be labelled but not trained on.",
    ]
    show(account.as_json(), "\n".join(lines), as_json)
