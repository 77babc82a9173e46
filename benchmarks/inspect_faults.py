"""Faults that are planted in a good recording, and changes that are none, for inspect_warnings.py."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from configwm_core.actions import Channel
from configwm_core.arrays import Image
from configwm_core.data.dataset import Episode, Header
from configwm_core.data.jpegs import Jpegs, encode

SPOILT = 2  # the episode that gets a fault


@dataclass(frozen=True)
class Recording:
    name: str
    header: Header
    episodes: list[Episode]
    warning: str = ""  # a pattern for the warning that is right; none if nothing is wrong
    is_cut_short: bool = False  # the spoilt episode's file

    def with_episode(self, warning: str, **changes: object) -> "Recording":
        episodes = list(self.episodes)
        episodes[SPOILT] = replace(episodes[SPOILT], **changes)  # type: ignore[arg-type]
        return replace(self, episodes=episodes, warning=warning)


def _redrawn(recording: Recording, draw: Callable[[Image], Image], start: tuple[int, int]) -> list[Episode]:
    """From an episode and a frame on."""
    episodes = []
    for number, episode in enumerate(recording.episodes):
        files = [file if (number, at) < start else encode(draw(episode.frames[at])) for at, file in _files(episode)]
        episodes.append(replace(episode, frames=Jpegs(files)))
    return episodes


def _files(episode: Episode) -> list[tuple[int, np.ndarray]]:
    assert isinstance(episode.frames, Jpegs)
    return list(enumerate(episode.frames.files))


def _delayed(episode: Episode, steps: int) -> Jpegs:
    files = dict(_files(episode))
    return Jpegs(files[int(np.clip(at - steps, 0, len(files) - 1))] for at in files)


def untouched(recording: Recording, rng: np.random.Generator) -> Recording:
    return recording


def other_light(recording: Recording, rng: np.random.Generator) -> Recording:
    """A lamp on one side is switched in the middle of an episode, and the light flickers from then on."""
    height, width = recording.episodes[0].frames[0].shape[:2]
    left, right = rng.permutation([0.5, 1.15])
    gains = np.linspace(left, right, width)[:, None] * rng.uniform(0.9, 1.1, 3)
    gains = np.tile(gains, (height, 1, 1)).astype(np.float32)

    def draw(frame: Image) -> Image:
        return cv2.multiply(frame, gains, scale=rng.uniform(0.98, 1.02), dtype=cv2.CV_8U)

    return replace(recording, episodes=_redrawn(recording, draw, (1, len(recording.episodes[1].frames) // 2)))


def unused_joints(recording: Recording, rng: np.random.Generator) -> Recording:
    """Ten more channels, which stay where they are or tremble."""
    idle = tuple(Channel(name=f"idle_{index}", kind="position", unit="rad") for index in range(10))
    action = recording.header.action.model_copy(update={"channels": recording.header.action.channels + idle})
    stds, episodes = np.repeat([0, 0.002], 5), []
    for episode in recording.episodes:
        actions = np.c_[episode.actions, rng.normal(0.3, stds, (len(episode.actions), 10))]
        episodes.append(replace(episode, actions=actions))
    return replace(recording, header=Header(action=action), episodes=episodes)


def _shifted(recording: Recording, rng: np.random.Generator, frame: int, when: str) -> Recording:
    """By 2 to 8% of the picture's width, and up to a degree. The warning must give that to within a fifth."""
    height, width = recording.episodes[0].frames[0].shape[:2]
    pixels, angle = rng.uniform(0.02, 0.08) * width, rng.uniform(0, 2 * np.pi)
    warp = cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(-1, 1), 1)
    warp[:, 2] += pixels * np.array([np.cos(angle), np.sin(angle)])

    def draw(picture: Image) -> Image:
        return cv2.warpAffine(picture, warp, (width, height), borderMode=cv2.BORDER_REPLICATE)

    sizes = "|".join(map(str, range(round(0.8 * pixels), round(1.2 * pixels) + 1)))
    episodes = _redrawn(recording, draw, (SPOILT, frame))
    return replace(recording, episodes=episodes, warning=f"shifted by ({sizes}) px {when} episode {SPOILT}")


def shifted_between(recording: Recording, rng: np.random.Generator) -> Recording:
    return _shifted(recording, rng, 0, "before")


def shifted_within(recording: Recording, rng: np.random.Generator) -> Recording:
    return _shifted(recording, rng, len(recording.episodes[SPOILT].frames) // 3, "in")


def blank(recording: Recording, rng: np.random.Generator) -> Recording:
    frames = recording.episodes[SPOILT].frames
    dark = Jpegs(encode(rng.integers(8, 12, frames[0].shape, np.uint8)) for _ in range(2))
    return recording.with_episode(
        f"blank in episode {SPOILT}:", frames=Jpegs(dark.files[at % 2] for at in range(len(frames)))
    )


def damaged(recording: Recording, rng: np.random.Generator) -> Recording:
    return replace(recording, warning=f"episode {SPOILT}: .* damaged", is_cut_short=True)


def frozen(recording: Recording, rng: np.random.Generator) -> Recording:
    files = dict(_files(recording.episodes[SPOILT]))
    frames = Jpegs(files[min(at, len(files) // 3)] for at in files)
    return recording.with_episode(f"stays the same in .* episode {SPOILT}:", frames=frames)


def one_early(recording: Recording, rng: np.random.Generator) -> Recording:
    frames = _delayed(recording.episodes[SPOILT], -round(0.9 / recording.header.action.step_s))
    return recording.with_episode(rf"episode {SPOILT} are (0\.[89]|1\.0) s earlier", frames=frames)


def all_late(recording: Recording, rng: np.random.Generator) -> Recording:
    steps = round(0.3 / recording.header.action.step_s)
    episodes = [replace(episode, frames=_delayed(episode, steps)) for episode in recording.episodes]
    return replace(recording, episodes=episodes, warning=r"motion comes 0\.[234]\d s after")


def wrong_pictures(recording: Recording, rng: np.random.Generator) -> Recording:
    """One episode has the pictures of another."""
    return recording.with_episode(f"does not follow .* episode {SPOILT},", frames=recording.episodes[0].frames)


def reversed_joint(recording: Recording, rng: np.random.Generator) -> Recording:
    channels = recording.header.action.channels
    signs = np.where(np.arange(len(channels)) == (joint := rng.integers(len(channels) - 1)), -1, 1)
    episodes = [replace(episode, actions=episode.actions * signs) for episode in recording.episodes]
    return replace(recording, episodes=episodes, warning=f"{channels[joint].name} moves against")
