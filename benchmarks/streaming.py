"""Time and peak memory of import and training, for some data and for ten times as much.

    python benchmarks/streaming.py [--minutes 30]

The recording is one bag of 640x480 JPEG frames at 17 Hz, the worst case for memory. Its masks are written directly,
and training takes a few steps only, since more steps need no more memory.
"""

import os
import subprocess
import sys
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import typer
from rosbags.rosbag2 import StoragePlugin, Writer

from configwm_core.data.dataset import Dataset, Labels
from configwm_core.data.recording import COMPRESSED, type_store

TWIST = "geometry_msgs/msg/Twist"
TINY = Path(__file__).parent / "new_robot" / "tiny.yaml"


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
    for number in dataset.numbers():
        masks = np.zeros((len(dataset.actions(number)) + 1, 3, 96, 96), np.uint8)
        for step, part in np.ndindex(masks.shape[:2]):
            cv2.circle(masks[step, part], (10 + step % 70, 20 + 25 * part), 6, 255, -1)
        dataset.write_labels(number, Labels(masks, ("red block", "blue block")))


def cost(*words: object) -> tuple[float, float]:
    """Processor seconds, and the peak megabytes of its largest process."""
    program = [sys.executable, "-c", "from configwm_ros.cli import main; main()", *map(str, words)]
    _, status, usage = os.wait4(subprocess.Popen(program, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        raise typer.Exit(1)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3


def main(minutes: float = 30) -> None:
    costs = []
    for length in (minutes, 10 * minutes):
        with TemporaryDirectory() as name:
            bag, data, model = (Path(name, part) for part in ("bag", "data", "model"))
            write_bag(bag, length)
            imported = cost("import", bag, "--out", data)
            write_masks(Dataset(data))
            costs.append((*imported, *cost("train", data, "--out", model, "--config", TINY)))
        print("{:g} minutes: import {:.0f} s, {:.0f} MB; train {:.0f} s, {:.0f} MB".format(length, *costs[-1]))
    print(f"import takes {costs[1][0] / costs[0][0]:.1f} times as long")


if __name__ == "__main__":
    typer.run(main)
