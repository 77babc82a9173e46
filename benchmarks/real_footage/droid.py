"""DROID's episodes as an arm's dataset, and the calibration from their carries."""

import json
from pathlib import Path

import av
import numpy as np
from scipy.spatial.transform import Rotation

from configwm_core.arrays import Image
from configwm_core.data.dataset import Dataset, Episode, Header
from configwm_core.data.jpegs import Jpegs, encode
from configwm_core.learn.arm.calibration import CARRY_SHOWN
from configwm_core.learn.arm.geometry import calibrate
from configwm_core.learn.arm.moves import find_moves
from configwm_core.learn.arm.play import read_play
from configwm_core.robot.description import load_robot
from configwm_core.robot.hand import Tool

EXAMPLES = "Ctrl-World/dataset_example/droid_new_setup"
CAMERAS = {"left": 0, "right": 1}
SIZE = np.array([320, 192])
FINGERTIPS_M = 0.16  # from the flange, whose pose is recorded, along a Robotiq 2F-85


def frames_of(folder: Path, episode: int, camera: str) -> list[Image]:
    with av.open(folder / EXAMPLES / f"videos/val/{episode:04d}/{CAMERAS[camera]}.mp4") as video:
        return [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]


def convert(folder: Path, data: Path, episodes: list[int]) -> None:
    """The files hold no commands, so the measured motion stands in for them."""
    robot = load_robot(Path(__file__).with_name("droid.yaml"))
    dataset = Dataset.create(data, Header(action=robot.action, robot=robot, sizes=dict.fromkeys(CAMERAS, tuple(SIZE))))
    for number, episode in enumerate(episodes):
        states = np.array(json.loads((folder / EXAMPLES / f"annotation/val/{episode:04d}.json").read_text())["states"])
        turns = Rotation.from_euler("xyz", states[:, 3:6])
        places, grips = states[:, :3] + turns.apply([0, 0, FINGERTIPS_M]), states[:, 6:]
        speeds = np.diff(np.c_[places, states[:, 5]], axis=0) / robot.step_s
        left, right = (Jpegs(map(encode, frames_of(folder, episode, it)[: len(states)])) for it in CAMERAS)
        actions, poses = np.c_[speeds, grips[1:]], np.c_[places, turns.as_quat()]
        dataset.write_episode(number, Episode(left, actions, joints=grips, poses=poses, views={"right": right}))


def held_out_carries(data: Path) -> list[dict[str, float]]:
    """For each carry and camera: the median pixels between the masks and the hand, calibrated by the other carries."""
    play = read_play([Dataset(data)])
    tool = Tool(play.robot)
    found, rows = find_moves(play, tool), []
    for move in found.moves:
        geometry = calibrate(play, tool, found, [other for other in found.moves if other is not move])
        frames = np.arange(move.grasp, move.release + 1)
        hands = np.array([tool.pose(play.joints[at], play.poses[at]) for at in frames])
        points, row = hands[:, :3] @ [*geometry.calibration.point, 1], {}
        for camera, outlines in play.outlines.items():
            misses = (geometry.cameras[camera].project(points) - outlines.centres[frames, move.object]) * SIZE / 2
            if (is_shown := outlines.shown[frames, move.object] > CARRY_SHOWN).any():
                row[camera] = round(float(np.median(np.linalg.norm(misses[is_shown], axis=1))), 1)
        rows.append(row)
    return rows
