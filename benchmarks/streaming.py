"""Time and peak memory of import, label and train, for the tutorial's amount of data and for ten times as much.

    python benchmarks/streaming.py [--minutes 20]

The recording is one bag of 640x480 JPEG frames at 17 Hz, the worst case for memory. Training takes a few steps only,
since more steps need no more memory. It needs about 20 GB of temporary disk.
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

from configwm_core.data.recording import COMPRESSED, type_store

TWIST = "geometry_msgs/msg/Twist"
LOOP = 1009  # frames
MARKS = "--robot=320,330", "--object=red bar=220,150", "--object=blue bar=420,150"
SETTINGS = "{encoder: {steps: 5}, dynamics: {steps: 5}, proposal: {steps: 5}, practice: {steps: 5}}"


def scene(table: np.ndarray, phase: float) -> tuple[np.ndarray, np.ndarray]:
    """A JPEG of a round robot and two bars that spin, at a `phase` of their loop; and the robot's velocity."""
    picture, angles = table.copy(), 2 * np.pi * phase * np.array([3, 5])
    for x, colour in ((220, (40, 40, 200)), (420, (200, 60, 40))):
        cv2.ellipse(picture, (x, 150 + int(60 * np.sin(angles[0]))), (50, 18), 720 * phase, 0, 360, colour, -1)
    cv2.circle(picture, ((200, 100) * np.sin(angles) + np.array([320, 330])).astype(int), 22, (30, 30, 30), -1)
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 80])[1], (1, 5 / 6) * np.cos(angles)


def write_bag(path: Path, minutes: float) -> None:
    store, rng = type_store(), np.random.default_rng(0)
    types = {name.rpartition("/")[2]: kind for name, kind in store.types.items()}
    table = cv2.resize(rng.integers(130, 200, size=(96, 128, 3), dtype=np.uint8), (640, 480))
    moments = cycle(scene(table, frame / LOOP) for frame in range(LOOP))
    with Writer(path, version=8, storage_plugin=StoragePlugin.MCAP) as bag:
        camera, base = (bag.add_connection(*it, typestore=store) for it in (("/image", COMPRESSED), ("/base", TWIST)))
        for at, (jpeg, velocity) in zip(range(0, int(60e9 * minutes), 10**9 // 17), moments, strict=False):
            frame = types["CompressedImage"](types["Header"](types["Time"](0, 0), ""), "jpeg", jpeg)
            twist = types["Twist"](types["Vector3"](*velocity, 0), types["Vector3"](0, 0, 0))
            bag.write(camera, at, store.serialize_cdr(frame, COMPRESSED))
            bag.write(base, at, store.serialize_cdr(twist, TWIST))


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
            config.write_text(SETTINGS)
            for words in (
                ("import", bag, "--out", data),
                ("label", data, *MARKS),
                ("train", data, "--out", model, "--config", config),
            ):
                print("{:g} minutes: {} {:.0f} s, {:.2f} GB".format(length, words[0], *cost(*words)), flush=True)


if __name__ == "__main__":
    typer.run(main)
