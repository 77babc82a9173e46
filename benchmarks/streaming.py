"""Time and peak memory of import and training, for the tutorial's amount of data and for ten times as much.

    python benchmarks/streaming.py [--minutes 20]

The recording is one bag of 640x480 JPEG frames at 17 Hz, the worst case for memory. Its masks are written directly,
and training takes a few steps only, since more steps need no more memory. It needs about 20 GB of temporary disk.
"""

import resource
import subprocess
import sys
import time
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import psutil
import typer
from rosbags.rosbag2 import StoragePlugin, Writer

from configwm_core.data.dataset import Dataset, Labels
from configwm_core.data.recording import COMPRESSED, type_store

TWIST = "geometry_msgs/msg/Twist"
SETTINGS = "{encoder: {steps: 5}, dynamics: {steps: 5}, proposal: {steps: 5}, practice: {steps: 5}}"


def write_bag(path: Path, minutes: float) -> None:
    store, rng = type_store(), np.random.default_rng(0)
    types = {name.rpartition("/")[2]: kind for name, kind in store.types.items()}
    scenes = [cv2.resize(rng.integers(256, size=(24, 32, 3), dtype=np.uint8), (640, 480)) for _ in range(50)]
    jpegs = cycle([cv2.imencode(".jpg", scene, [cv2.IMWRITE_JPEG_QUALITY, 50])[1] for scene in scenes])
    with Writer(path, version=8, storage_plugin=StoragePlugin.MCAP) as bag:
        camera, base = (bag.add_connection(*it, typestore=store) for it in (("/image", COMPRESSED), ("/base", TWIST)))
        for at in range(0, int(60e9 * minutes), 10**9 // 17):
            frame = types["CompressedImage"](types["Header"](types["Time"](0, 0), ""), "jpeg", next(jpegs))
            twist = types["Twist"](types["Vector3"](*rng.uniform(-1, 1, 2), 0), types["Vector3"](0, 0, 0))
            bag.write(camera, at, store.serialize_cdr(frame, COMPRESSED))
            bag.write(base, at, store.serialize_cdr(twist, TWIST))


def write_masks(dataset: Dataset) -> None:
    """A round robot that follows the actions, and two bars that spin near the middle."""
    for number in dataset.numbers():
        places = 48 + np.cumsum(np.vstack([[0, 0], dataset.actions(number)]), 0) / 2
        masks = np.zeros((len(places), 3, 96, 96), np.uint8)
        for step, (robot, *bars) in enumerate(masks):
            cv2.circle(robot, places[step].round().astype(int).tolist(), 4, 255, -1)
            for bar, x in zip(bars, (36, 60), strict=True):
                cv2.ellipse(bar, (x, 40 + step % 16), (9, 3), 3 * step, 0, 360, 255, -1)
        dataset.write_labels(number, Labels(masks, ("red bar", "blue bar")))


def cost(*words: object) -> tuple[float, float]:
    """Processor seconds, and the most gigabytes that the command's processes held together."""
    program = [sys.executable, "-c", "from configwm_ros.cli import main; main()", *map(str, words)]
    before, peak = resource.getrusage(resource.RUSAGE_CHILDREN), 0
    process = psutil.Popen(program, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children())))
        time.sleep(0.1)
    if process.returncode:
        raise typer.Exit(1)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2]), peak / 1e9


def main(minutes: float = 20) -> None:
    for length in (minutes, 10 * minutes):
        with TemporaryDirectory() as name:
            bag, data, model, config = (Path(name, part) for part in ("bag", "data", "model", "config.yaml"))
            write_bag(bag, length)
            print("{:g} minutes: import {:.0f} s, {:.2f} GB".format(length, *cost("import", bag, "--out", data)))
            write_masks(Dataset(data))
            config.write_text(SETTINGS)
            trained = cost("train", data, "--out", model, "--config", config)
            print("{:g} minutes: train {:.0f} s, {:.2f} GB".format(length, *trained))


if __name__ == "__main__":
    typer.run(main)
