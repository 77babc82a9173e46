"""Any Gymnasium environment that renders, behind the surface of our own worlds."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any

import cv2
import gymnasium
import numpy as np

from configwm_core.actions import ActionSpec, Channel
from configwm_core.arrays import Array, Image
from configwm_core.errors import InputError
from configwm_sim.tasks import TASKS, Task
from configwm_sim.world import COLOURS, DONORS, EVALUATION, MAX_DRAWS, MAX_OFFSET, TRAINING, World

DONOR_COUNT, DONOR_STEPS = 16, 60
MODULES = {"swm": "stable_worldmodel", "gym_pusht": "gym_pusht"}  # that register these namespaces


@dataclass(frozen=True)
class Sprite:
    """The object of one frame of another episode, without its colour."""

    window: tuple[slice, slice]
    alpha: Array  # (height, width, 1)
    shade: Array


class Foreign(gymnasium.Env[Image, Array]):
    """Actions run from -1 to 1; of a discrete environment's, the largest channel is chosen.

    A channel that takes no negative values cannot be a velocity, and counts as a position.
    A state is reached again by replaying the seed and the actions. An episode that ends stays as it ended.
    """

    def __init__(self, env: Any, task: Task, distractors: int, size: tuple[int, int] | None) -> None:
        if not 0 <= distractors < len(COLOURS):
            raise InputError(f"this world takes 0 to {len(COLOURS) - 1} distractors, not {distractors}")
        self._env, self._task, self.distractors, self.size = env, task, distractors, size
        self._discrete = isinstance(space := env.action_space, gymnasium.spaces.Discrete)
        if not (self._discrete or isinstance(space, gymnasium.spaces.Box)):
            raise InputError(f"actions must be a Box or Discrete, not {space}")
        is_position = np.zeros(space.n, bool) if self._discrete else np.ravel(space.low >= 0)
        kinds: list[Any] = ["position" if it else "velocity" for it in is_position]
        channels = tuple(Channel(name=f"action_{i}", kind=kind) for i, kind in enumerate(kinds))
        self.action_spec = ActionSpec(channels=channels, step_s=1 / (env.metadata.get("render_fps") or 10))
        self.action_space = gymnasium.spaces.Box(self.action_spec.low, self.action_spec.high)
        self.names = self.objects = (task.name,)
        self.model_name, self.long_offset = task.model_name, task.long_offset
        self._goal: Array | None = None
        self._ended = False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Image, dict[str, Any]]:
        super().reset(seed=seed)
        options = options or {}
        offset, extra = options.get("offset"), {}
        self._tracks = self._donors[0] if self.distractors else []  # made first, since that runs the environment
        self._goal, self._spread = None, 1.0 if offset is None else self._usual_spread
        stream = TRAINING if offset is None else EVALUATION
        self.rng = np.random.default_rng([stream, int(self.np_random.integers(2**63))])
        if offset is None:
            self._begin(int(self.rng.integers(2**31)))
            self._draw_distractors()
        else:
            extra["goal_image"] = self._draw_pair(offset)
            for _ in range(5 if options.get("perturb") else 0):
                self.advance(self.rng.uniform(-0.3, 0.3, self.action_spec.size))
        self._steps = 0
        return self.render(), self.info() | extra

    def step(self, action: Array) -> tuple[Image, float, bool, bool, dict[str, Any]]:
        self.advance(action)
        info = self.info()
        return self.render(), float(info["success"]), False, False, info

    def advance(self, action: Array) -> None:
        space, self._steps = self._env.action_space, self._steps + 1
        if self._discrete:
            native = int(space.start + np.argmax(action))
        else:
            low, high = (np.nan_to_num(limit, neginf=-1, posinf=1) for limit in (space.low, space.high))
            native = (low + (np.clip(action, -1, 1).reshape(space.shape) + 1) / 2 * (high - low)).astype(space.dtype)
        if not self._ended:
            self._observation, _, terminated, _, _ = self._env.step(native)
            self._ended = terminated and self._task.ends

    def info(self) -> dict[str, Any]:
        state = self._state()
        error = np.inf if self._goal is None else self._task.error(state, self._goal, self._spread)
        named: dict[str, Any] = {"query": f"the {self._task.name}", "object": self._task.name, "objects": self.objects}
        pose = self._task.pose(state, self._spread)
        named |= {} if (hold := self._task.hold(state)) is None else {"hold": hold}
        return named | {"success": bool(error < 1), "error": error, "state": {"state": state}, "pose": pose}

    def expert(self) -> Array:
        return np.clip(next(self._actions), -1, 1).astype(np.float32)

    def render(self) -> Any:
        return self._fit(self._paste(self._picture(), self._steps)[0])

    def clean_image(self) -> Image:
        return self._fit(self._picture())

    def labels(self) -> None:
        """It has no masks: `configwm label` makes them."""

    def distractor_mask(self) -> Array:
        return self._fit((255 * self._paste(self._picture(), self._steps)[1]).astype(np.uint8))

    def close(self) -> None:
        self._env.close()

    def _state(self) -> Array:
        return self._task.state(self._env, self._observation)

    def _picture(self) -> Image:
        return np.ascontiguousarray(self._task.picture(self._env, self._observation))

    def _fit(self, image: Array) -> Array:
        return cv2.resize(image, self.size[::-1], interpolation=cv2.INTER_AREA) if self.size else image

    def _begin(self, seed: int) -> None:
        self._observation, self._ended, self._steps = self._env.reset(seed=seed)[0], False, 0
        self._actions = self._task.policy(self._state, self.action_spec.size, self.rng)

    def _play(self, steps: int) -> Iterator[Array]:
        for _ in range(steps):
            self.advance(action := self.expert())
            yield action

    def _draw_pair(self, offset: int) -> Image:
        if not 1 <= offset <= MAX_OFFSET:
            raise InputError(f"the offset must be from 1 to {MAX_OFFSET} steps, not {offset}")
        for _ in range(MAX_DRAWS):
            self._begin(seed := int(self.rng.integers(2**31)))
            lead_in, start = list(self._play(int(self.rng.integers(50)))), self._state()
            list(self._play(offset))
            goal = self._state()
            if self._task.moved(start, goal, self._spread) >= World.min_move and self._task.accepts(
                start, goal, offset
            ):
                break
        else:
            raise InputError(f"the state never changes enough in {offset} steps: choose a larger offset")
        self._goal, picture = goal, self._picture()
        self._begin(seed)
        for action in lead_in:
            self.advance(action)
        if not np.allclose(self._state(), start, atol=1e-4):
            raise InputError("this environment does not repeat itself from a seed, so no goal can be drawn in it")
        target = self._sprite(picture, self._donors[1]) if self.distractors else None
        for _ in range(MAX_DRAWS):
            self._draw_distractors()
            cluttered, covered = self._paste(picture, offset)
            if not target or np.vdot(covered[target.window], target.alpha) <= target.alpha.sum() / 2:
                return self._fit(cluttered)
        raise InputError("the distractors always hide this environment's object: use fewer")

    def _draw_distractors(self) -> None:
        """All eight are always drawn, so that each level is the one below plus one more."""
        colours = self.rng.permutation([rgb for name, rgb in COLOURS.items() if name not in self._task.name.split()])
        donors, phases = self.rng.permutation(DONOR_COUNT), self.rng.integers(2 * DONOR_STEPS, size=len(colours))
        self._cast = list(zip(donors, phases, colours, strict=False))[: self.distractors]

    def _paste(self, image: Image, step: int) -> tuple[Image, Array]:
        """`image` under the distractors of that step, and how much of each pixel they cover."""
        image, bare = image.copy(), np.ones((*image.shape[:2], 1), np.float32)
        for donor, phase, colour in self._cast:
            turn = (step + phase) % (2 * DONOR_STEPS)
            if sprite := self._tracks[donor][min(turn, 2 * DONOR_STEPS - 1 - turn)]:
                under = image[sprite.window]
                under[:] = under + sprite.alpha * (sprite.shade * colour - under)
                bare[sprite.window] *= 1 - sprite.alpha
        return image, 1 - bare[..., 0]

    def _others(self) -> Iterator[Iterator[Array]]:
        """Other episodes, each to be played through before the next."""
        for number in range(DONOR_COUNT):
            self.rng = np.random.default_rng([DONORS, number])
            self._begin(int(self.rng.integers(2**31)))
            yield self._play(DONOR_STEPS)

    @cached_property
    def _usual_spread(self) -> Any:
        return np.std([self._state() for episode in self._others() for _ in episode], 0) + 1e-9

    @cached_property
    def _donors(self) -> tuple[list[list[Sprite | None]], Image]:
        """The object's sprites in each of the other episodes, and the empty scene."""
        glimpses = [self._picture() for episode in self._others() for i, _ in enumerate(episode) if i % 30 == 0]
        background = np.median(glimpses, 0).astype(np.uint8)
        return [[self._sprite(self._picture(), background) for _ in episode] for episode in self._others()], background

    def _sprite(self, image: Image, background: Image) -> Sprite | None:
        """The largest thing that is not background."""
        change = np.maximum.reduce(cv2.split(cv2.absdiff(image, background)))
        count, pieces, stats, _ = cv2.connectedComponentsWithStats(((change > 12) & self._task.shows(image)).view("u1"))
        if count < 2:
            return None
        left, top, width, height, _ = stats[piece := 1 + np.argmax(stats[1:, cv2.CC_STAT_AREA])]
        window = np.s_[top : top + height, left : left + width]
        inside, value = pieces[window] == piece, image[window].max(2) + 1.0
        alpha, shade = np.minimum(change[window] / self._task.contrast, 1) * inside, value / np.median(value[inside])
        return Sprite(window, *(layer[..., None].astype(np.float32) for layer in (alpha, np.minimum(shade, 1))))


def make(name: str, distractors: int = 0, size: tuple[int, int] | None = None) -> Foreign:
    """`name` is an ID, or MODULE:ID if a module must first be imported to register it."""
    task = TASKS.get(name.rpartition(":")[2], Task)()
    try:
        if module := MODULES.get(name.partition("/")[0]):
            import_module(module)
        env: Any = gymnasium.make(name, render_mode="rgb_array", disable_env_checker=True, **task.options)
        env.reset(seed=0)
        if np.ndim(env.render()) != 3:
            raise TypeError("it does not render to rgb_array")
    except (gymnasium.error.Error, ImportError, TypeError, ValueError) as error:
        raise InputError(f"cannot make gym:{name}: {error}") from None
    return Foreign(env, task, distractors, size)
