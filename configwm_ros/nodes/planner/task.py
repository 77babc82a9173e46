"""A request in progress, and one trip of its frames through the worker."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from configwm_core.agent import Plan
from configwm_core.arrays import Image
from configwm_core.status import Status
from configwm_ros.nodes.planner.cameras import Frames, Images


@dataclass(eq=False)
class Task:
    query: str
    goal: Images | None  # none while the query waits for one
    token: str
    on_status: Callable[[Status, float], None] = lambda *_: None  # with the distance to the goal
    on_end: Callable[[Status, str], None] = lambda *_: None
    began: float = field(default_factory=time.monotonic)
    frame_at: float = -math.inf  # capture of the last frame planned on
    sent_at: float = math.inf  # of its first plan
    seen_at: float = field(default_factory=time.monotonic)

    def misfit(self, images: Images) -> str:
        """A goal image of other proportions than its camera's would put the goal somewhere else."""
        for name, goal in (self.goal or {}).items():
            image = images[name]
            if not math.isclose(image.shape[0] * goal.shape[1], goal.shape[0] * image.shape[1], rel_tol=0.02):
                camera = f"the camera '{name}'" if len(images) > 1 else "the camera"
                return f"the goal is {_size(goal)} and {camera} {_size(image)}: use an uncropped frame of it"
        return ""


@dataclass
class Step:
    """Without a task, the frames are only decoded."""

    frames: Frames
    task: Task | None = None
    inputs: dict[str, Any] = field(default_factory=dict)  # for `Agent.step`, beside the images
    began: float = field(default_factory=time.monotonic)
    images: Images | None = None
    unreadable: str = ""  # why there are no images
    plan: Plan | None = None


def _size(image: Image) -> str:
    return f"{image.shape[1]}x{image.shape[0]}"
