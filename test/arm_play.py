"""Play in the so101 world as a labelled dataset, for tests that cannot wait for `configwm label`."""

from contextlib import closing

import numpy as np

from configwm_core.data.dataset import Dataset, Episode, Labels
from configwm_core.pixels import shrink
from configwm_sim.collect import arm_header, play_episode
from configwm_sim.so101 import SO101
from configwm_sim.so101.scene import CUBES, Block

COLOURS = np.array([(0.88, 0.1, 0.1), (0.1, 0.7, 0.25), (0.05, 0.33, 0.95), (0.98, 0.78, 0.12)])


class NeverGrasps(SO101):
    def expert(self):
        return np.append(super().expert()[:5], np.float32(0.6))


class WithCylinder(SO101):
    blocks = (*CUBES, Block("purple cylinder", (0.5, 0.2, 0.75), (0.013, 0.013, 0.015), is_cylinder=True))


def outline(frames, colours=COLOURS):
    """Masks (T, K, 96, 96) by colour."""
    colours, masks = colours / np.linalg.norm(colours, axis=1, keepdims=True), []
    for frame in frames.astype(np.float32):
        alike = frame @ colours.T.astype(np.float32) > 0.985 * np.linalg.norm(frame, axis=2, keepdims=True)
        masks.append(shrink(np.uint8(255) * alike, 96).reshape(96, 96, -1).transpose(2, 0, 1))
    return np.array(masks)


def record(folder, episodes, world=SO101):
    with closing(world()) as env:
        dataset = Dataset.create(folder, arm_header(env, "so101"))
        for number in range(episodes):
            dataset.write_episode(number, episode := play_episode(env, number, 600, 192, seed=7))
            dataset.write_labels(number, Labels(outline(episode.frames), env.objects))
    return dataset


def show_cylinder(folder, places=6, steps=20):
    """The arm is parked, and only the cylinder has masks."""
    with closing(WithCylinder()) as env:
        dataset, frames, thing = Dataset.create(folder, arm_header(env, None)), [], env.blocks[-1]
        for seed in range(places):
            image, info = env.reset(seed=seed, options={"parked": True})
            frames.append(shrink(image, 192))
        joints = np.tile(info["joints"], (places * steps, 1))
        dataset.write_episode(0, Episode(np.repeat(frames, steps, 0), joints[1:], joints=joints))
        masks = outline(np.array(frames), np.array([thing.rgb])).repeat(steps, 0)
        dataset.write_labels(0, Labels(masks, (thing.name,)))
    return dataset
