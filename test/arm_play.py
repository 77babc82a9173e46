"""Play in the so101 world as a labelled dataset, for tests that cannot wait for `configwm label`."""

from contextlib import closing

import numpy as np

from configwm_core.data.dataset import Dataset, Labels
from configwm_core.pixels import shrink
from configwm_sim.collect import arm_header, play_episode
from configwm_sim.so101 import SO101

COLOURS = np.array([(0.88, 0.1, 0.1), (0.1, 0.7, 0.25), (0.05, 0.33, 0.95), (0.98, 0.78, 0.12)])


class NeverGrasps(SO101):
    def expert(self):
        return np.append(super().expert()[:5], np.float32(0.6))


def outline(frames):
    """Masks (T, K, 96, 96) by colour."""
    colours, masks = COLOURS / np.linalg.norm(COLOURS, axis=1, keepdims=True), []
    for frame in frames.astype(np.float32):
        alike = frame @ colours.T.astype(np.float32) > 0.985 * np.linalg.norm(frame, axis=2, keepdims=True)
        masks.append(shrink(np.uint8(255) * alike, 96).transpose(2, 0, 1))
    return np.array(masks)


def record(folder, episodes, world=SO101):
    with closing(world()) as env:
        dataset = Dataset.create(folder, arm_header(env, "so101"))
        for number in range(episodes):
            dataset.write_episode(number, episode := play_episode(env, number, 600, 192, seed=7))
            dataset.write_labels(number, Labels(outline(episode.frames), env.objects))
    return dataset
