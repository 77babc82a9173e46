"""A request in progress, and one trip of its frames through the worker."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from configwm_core.agent import Plan
from configwm_core.arrays import Image
from configwm_core.errors import UnknownQuery
from configwm_core.goals.clause import Clause, Point, needs_image
from configwm_core.goals.request import Chooser
from configwm_core.goals.sentence import sentence
from configwm_core.practice import PRACTICE
from configwm_core.scene import Scene
from configwm_core.status import Status
from configwm_ros.nodes.planner.cameras import Frames, Images

Query = str | Sequence[Clause]


@dataclass(frozen=True)
class Outcome:
    status: Status
    reason: str
    scene: Scene | None = None  # the last one that the task saw
    run: Path | None = None  # its trace, which may still be being written


@dataclass(eq=False)
class Task:
    query: Query | Chooser
    clauses: tuple[Clause, ...]  # what it asks for, with `point` filled in
    point: Point | None
    goal: Images | None  # the goal image, if it needs one and has it
    token: str
    on_plan: Callable[[Plan], None] = lambda *_: None
    on_end: Callable[[Outcome], None] = lambda *_: None
    keep_in: Path | None = None  # the folder for its run, if that is never to be deleted
    began: float = field(default_factory=time.monotonic)
    frame_at: float = -math.inf  # capture of the last frame planned on
    sent_at: float = math.inf  # of its first plan
    seen_at: float = field(default_factory=time.monotonic)
    saved: list[Images] = field(default_factory=list)  # the saved goals that it names
    scene: Scene | None = None  # of its last plan that had one

    @property
    def needs_image(self) -> bool:
        return needs_image(self.clauses)

    @property
    def is_waiting(self) -> bool:
        return self.needs_image and self.goal is None

    @property
    def text(self) -> str:
        if callable(self.query):
            return PRACTICE
        return self.query if isinstance(self.query, str) else sentence(self.clauses)

    def anew(self, goal: Images | None) -> "Task":
        """The same request from the start, with another goal image."""
        return Task(self.query, self.clauses, self.point, goal, self.token, self.on_plan, self.on_end, self.keep_in)

    def misfit(self, images: Images) -> str:
        """A goal image of other proportions than its camera's would put the goal somewhere else."""
        for name, goal in (view for views in (self.goal or {}, *self.saved) for view in views.items()):
            image = images[name]
            if not math.isclose(image.shape[0] * goal.shape[1], goal.shape[0] * image.shape[1], rel_tol=0.02):
                camera = f"the camera '{name}'" if len(images) > 1 else "the camera"
                return f"the goal is {_size(goal)} and {camera} {_size(image)}: use an uncropped frame of it"
        return ""


@dataclass
class Step:
    """Without a task, the frames are only decoded, and searched for objects if it `looks`."""

    frames: Frames
    task: Task | None = None
    inputs: dict[str, Any] = field(default_factory=dict)  # for `Agent.step`, beside the images
    looks: bool = False
    began: float = field(default_factory=time.monotonic)
    images: Images | None = None
    unreadable: str = ""  # why there are no images
    plan: Plan | None = None
    scene: Scene | None = None  # without a task, if it `looks`


def status_of(error: Exception) -> Status:
    return Status.UNKNOWN_QUERY if isinstance(error, UnknownQuery) else Status.FAULT


def _size(image: Image) -> str:
    return f"{image.shape[1]}x{image.shape[0]}"
