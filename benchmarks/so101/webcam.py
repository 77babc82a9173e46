"""The so101 world on a wooden table under a lamp, as a webcam sees it: 640x480, noisy, compressed and late."""

import queue
import threading
import time
from collections.abc import Callable
from contextlib import closing

import cv2
import numpy as np

from configwm_sim.so101 import SO101  # chooses MuJoCo's renderer, so it comes first

# isort: split
import mujoco

HEIGHT, WIDTH = 480, 640
DELAY_S = 0.08
NOISE, JPEG_QUALITY = 3.0, 80
TEXTURE_SIDE = 512


class WoodenTable(SO101):
    def __init__(self) -> None:
        super().__init__(size=(HEIGHT, WIDTH))
        self.model.tex_data[:] = _wood().ravel()
        self._noise_rng = np.random.default_rng(0)
        self._noise = self._noise_rng.normal(0, NOISE, (2 * HEIGHT, WIDTH, 3)).round().astype(np.int8)

    def _scene(self) -> mujoco.MjSpec:
        spec = super()._scene()
        flat, kind = mujoco.mjtBuiltin.mjBUILTIN_FLAT, mujoco.mjtTexture.mjTEXTURE_2D
        spec.add_texture(name="wood", type=kind, builtin=flat, width=TEXTURE_SIDE, height=TEXTURE_SIDE)
        material = spec.add_material(name="wood", texrepeat=[4, 4], specular=0)
        material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = "wood"
        table = spec.geom("table")
        table.material, table.rgba = "wood", [1, 1, 1, 1]
        lamp = spec.light("lamp")
        lamp.pos, lamp.dir = [0.5, -0.45, 1], [-0.3, 0.45, -1]
        spec.visual.map.shadowclip = 0.35
        spec.visual.quality.shadowsize = 512
        spec.visual.quality.offsamples = 0
        return spec

    def jpeg(self, picture: np.ndarray) -> bytes:
        noise = self._noise[self._noise_rng.integers(HEIGHT) :][:HEIGHT]
        noisy = cv2.add(cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), noise, dtype=cv2.CV_8U)
        return cv2.imencode(".jpg", noisy, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()


class Webcam:
    """Renders a copy of the world on a thread of its own, so that it never holds up the physics."""

    def __init__(self, publish: Callable[[int, bytes], None]) -> None:
        """`publish` takes the moment of exposure, in nanoseconds, and the JPEG."""
        self._publish = publish
        self._exposed: queue.Queue[tuple[int, np.ndarray, np.ndarray]] = queue.Queue(1)
        self._developed: queue.Queue[tuple[int, bytes]] = queue.Queue()
        for work in (self._develop, self._deliver):
            threading.Thread(target=work, daemon=True).start()

    def expose(self, data: mujoco.MjData) -> None:
        """Take a frame of this moment, unless the last one is still being rendered."""
        if not self._exposed.unfinished_tasks:
            self._exposed.put((time.time_ns(), data.qpos.copy(), data.mocap_pos.copy()))

    def _develop(self) -> None:
        with closing(WoodenTable()) as twin:
            while True:
                taken_ns, twin.data.qpos, twin.data.mocap_pos = self._exposed.get()
                mujoco.mj_kinematics(twin.model, twin.data)
                mujoco.mj_camlight(twin.model, twin.data)
                self._developed.put((taken_ns, twin.jpeg(twin.render())))
                self._exposed.task_done()

    def _deliver(self) -> None:
        while True:
            taken_ns, jpeg = self._developed.get()
            time.sleep(max(0, DELAY_S - (time.time_ns() - taken_ns) / 1e9))
            self._publish(taken_ns, jpeg)


def _wood() -> np.ndarray:
    """Grain at three scales, drawn out along one side."""
    rng, size = np.random.default_rng(0), (TEXTURE_SIDE, TEXTURE_SIDE)
    shapes = ((24, 4), (96, 10), (384, 48))
    layers = [cv2.resize(rng.normal(size=shape), size, interpolation=cv2.INTER_CUBIC) for shape in shapes]
    shade = 1 + np.tensordot([0.08, 0.07, 0.05], layers, 1)
    return np.clip(shade[..., None] * [185, 145, 100], 0, 255).astype(np.uint8)
