"""manifest.json: what a model folder says about itself. docs/formats.md describes the folder."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, PositiveInt

from configwm_core.actions import ActionSpec
from configwm_core.errors import InputError
from configwm_core.robot.arm import Box
from configwm_core.robot.description import Robot
from configwm_core.settings import Settings, load_versioned

FORMAT_VERSION = 2
FIT = "arm.json"  # what an arm's model has fitted, beside its encoder
PUSH_FIT = "push.json"  # and a compact model, if its robot pushes
INCOMING = ".incoming"  # in a model's folder: its replacement, while that is being copied in
PRETRAINED = Path(__file__).parents[1] / "pretrained"


class Part(Settings):
    """A run of state dimensions that describes one thing in the scene."""

    role: Literal["robot", "object"]
    size: PositiveInt
    located: bool = True  # its first two dimensions are x and y in the image, from -1 to 1


class Manifest(Settings):
    format_version: int = FORMAT_VERSION
    family: Literal["compact", "paper", "arm"]
    world: str | None = None  # the simulated world that it learned, if any
    action: ActionSpec
    robot: Robot | None = None  # as it was recorded, with the text of its URDF
    sizes: dict[str, tuple[int, int]] = Field({})  # each camera's width and height in the recording
    workspace: Box | None = None  # where the tool frame went in the recording
    verdict: Literal["ready", "practice", "unfit"] = "ready"
    problems: tuple[str, ...] = ()  # why it is not ready
    image_size: PositiveInt
    objects: tuple[str, ...] = Field(min_length=1)
    parts: tuple[Part, ...] = ()  # an arm's model has none: its states are places in metres
    history: PositiveInt = 1  # states that the dynamics read
    stride: PositiveInt = 1  # steps from one state to the next, in the history and in a prediction
    block: PositiveInt = 5  # steps that one call of the dynamics predicts
    horizon: PositiveInt = 25  # steps that the search graph, if there is one, looks ahead
    agent: dict[str, Any] = Field({})  # settings of the agent that suit this model
    made_by: str = ""
    files: dict[str, str] = Field({})  # SHA-256 of every other file in the folder


def shipped() -> list[str]:
    return sorted(path.parent.name for path in PRETRAINED.glob("*/manifest.json"))


def locate(model: str | Path) -> Path:
    """The folder of a shipped model's name or of a path."""
    if model in shipped() and Path(model, "manifest.json").is_file() and Path.cwd() != PRETRAINED:
        raise InputError(f"'{model}' is both a shipped model and a folder here: write ./{model}, or rename the folder")
    given = PRETRAINED / model if model in shipped() else Path(model).expanduser()
    for folder in (given / INCOMING, given):
        if (folder / "manifest.json").is_file():
            return folder
    raise InputError(f"no model at '{model}': give a folder made by 'configwm train', or one of {', '.join(shipped())}")


def read_manifest(model: str | Path) -> Manifest:
    return load_versioned(Manifest, locate(model) / "manifest.json", FORMAT_VERSION)
