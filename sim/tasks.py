"""What a foreign environment does not say of itself: how to gather data in it, and what counts as arriving."""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import cv2
import gymnasium
import numpy as np

from configwm_core.arrays import Array, Image
from configwm_sim.push_t import PushT
from configwm_sim.two_room import TwoRoom
from configwm_sim.world import World, heading, wrap


class Task:
    """For any environment: random actions, and arrival by the observation. `spread` is its usual deviation."""

    name, model_name, long_offset = "object", "", 100
    ends = True  # false where termination only marks the environment's own goal
    options: ClassVar[dict[str, Any]] = {}  # of `gymnasium.make`
    contrast = 40  # difference from the background at which a cut-out is opaque

    def state(self, env: Any, observation: Any) -> Array:
        return np.array(gymnasium.spaces.flatten(env.observation_space, observation), float)

    def picture(self, env: Any, observation: Any) -> Image:
        return env.render()[..., :3]

    def hold(self, state: Array) -> Array | None:
        """For actions that are positions, the one that keeps the robot where it is."""
        return None

    def pose(self, state: Array, spread: Any) -> Array:
        """In tolerances. Here one is a root mean square of a quarter of a deviation."""
        return state / spread / (0.25 * np.sqrt(len(state)))

    def moved(self, start: Array, end: Array, spread: Any) -> float:
        return float(np.linalg.norm(self.pose(end, spread) - self.pose(start, spread)))

    def error(self, state: Array, goal: Array, spread: Any) -> float:
        return self.moved(state, goal, spread)

    def accepts(self, start: Array, goal: Array, offset: int) -> bool:
        return True

    def shows(self, image: Image) -> Any:
        """The pixels that could be the object's."""
        return True

    def policy(self, state: Callable[[], Array], size: int, rng: np.random.Generator) -> Iterator[Array]:
        while True:
            held = rng.uniform(-1, 1, size)
            yield from held + rng.normal(0, 0.2, (rng.integers(1, 10), size))


class SwmPushT(Task):
    """The state is the pusher's x and y, the block's x and y, and its angle, in an arena of 512."""

    name, model_name, long_offset, ends = "grey block", "swm_push_t", 140, False

    def state(self, env: Any, observation: Any) -> Array:
        return np.array(observation["state"][:5])

    def pose(self, state: Array, spread: Any) -> Array:
        return np.append(state[2:4] / 20, heading(state[4]) / (np.pi / 9))

    def moved(self, start: Array, end: Array, spread: Any) -> float:
        return float(max(np.linalg.norm(end[2:4] - start[2:4]) / 20, abs(wrap(end[4] - start[4])) / (np.pi / 9)))

    def error(self, state: Array, goal: Array, spread: Any) -> float:
        return max(float(np.linalg.norm(state[:4] - goal[:4]) / 20), self.moved(state, goal, spread))

    def shows(self, image: Image) -> Any:
        return cv2.cvtColor(image, cv2.COLOR_RGB2HSV)[..., 1] < 90  # the pusher is a strong blue

    def policy(self, state: Callable[[], Array], size: int, rng: np.random.Generator) -> Iterator[Array]:
        def scene() -> Array:
            pusher, corner, angle = np.split(state(), [2, 4])
            return np.append(np.append(pusher, corner + 41 * heading(angle[0] + np.pi / 2)) / 1000 - 0.256, angle)

        return _policy_of(PushT, scene, rng)


class GymPushT(SwmPushT):
    """The same scene. An action is the pusher's place, and `render` would draw that into the picture."""

    model_name = "gym_pusht"
    options: ClassVar = {"obs_type": "pixels_agent_pos", "observation_width": 384, "observation_height": 384}

    def state(self, env: Any, observation: Any) -> Array:
        block = env.unwrapped.block
        return np.array([*observation["agent_pos"], *block.position, block.angle])

    def picture(self, env: Any, observation: Any) -> Image:
        return observation["pixels"]

    def hold(self, state: Array) -> Array:
        return state[:2] / 256 - 1

    def policy(self, state: Callable[[], Array], size: int, rng: np.random.Generator) -> Iterator[Array]:
        return (self.hold(state()) + 0.25 * velocity for velocity in super().policy(state, size, rng))


class SwmTwoRoom(Task):
    """The state is x and y in an arena of 224, with a wall at x = 112 and its door at y = 49."""

    name, model_name, ends, contrast = "red ball", "two_room", False, 255

    def state(self, env: Any, observation: Any) -> Array:
        return np.array(observation[:2].tolist())

    def pose(self, state: Array, spread: Any) -> Array:
        return state / 16

    def accepts(self, start: Array, goal: Array, offset: int) -> bool:
        return offset < self.long_offset or bool((start[0] - 112) * (goal[0] - 112) < 0)

    def policy(self, state: Callable[[], Array], size: int, rng: np.random.Generator) -> Iterator[Array]:
        up = np.array([1, -1])
        return (up * action for action in _policy_of(TwoRoom, lambda: up * (state() - 112) / 1000, rng))


def _policy_of(kind: type[World], scene: Callable[[], Array], rng: np.random.Generator) -> Iterator[Array]:
    """The data policy of our own copy of a world, which is put into the foreign one's state before each action."""
    world = kind()
    world.rng, actions = rng, world._policy()
    while True:
        world.data.qpos = scene()
        yield next(actions)


TASKS: dict[str, type[Task]] = {"swm/PushT-v1": SwmPushT, "swm/TwoRoom-v1": SwmTwoRoom, "gym_pusht/PushT-v0": GymPushT}
