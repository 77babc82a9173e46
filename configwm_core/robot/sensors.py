"""What a caller hands to the agent, checked against what the model was trained with."""

import math
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from configwm_core.arrays import WHOLE, Array, Image
from configwm_core.errors import InputError
from configwm_core.model.manifest import Manifest
from configwm_core.pixels import as_image, crop
from configwm_core.robot.description import Robot
from configwm_core.robot.motion import SAG

Images: TypeAlias = Image | Mapping[str, Image]  # the first camera's frame, or frames by camera name


class Sensors:
    def __init__(self, manifest: Manifest, robot: Robot | None) -> None:
        recorded = manifest.robot
        self._spec, self._sizes = manifest.action, manifest.sizes
        self._arm = recorded.arm if recorded and manifest.family == "arm" else None
        crops = {name: camera.crop for name, camera in recorded.fixed_cameras.items()} if recorded else {}
        if not self._arm:  # the other models use one camera, whatever it is called
            named = robot or recorded
            crops = {next(iter(named.fixed_cameras)) if named else "camera": next(iter(crops.values()), WHOLE)}
        self._crops, self.cameras = crops, list(crops)
        self._joints = recorded.joints if recorded else ()
        sags = (
            [SAG * it.following_limit if it.kind == "position" else np.inf for it in recorded.axes]
            if recorded
            else np.inf
        )
        self._most_sag = np.array(sags)
        self._measures = [axis.joint for axis in recorded.axes] if recorded else [None] * self._spec.size

    def first(self, images: Images) -> Image:
        return next(iter(self.images(images, need_all=False).values()))

    def images(self, images: Images, need_all: bool) -> dict[str, Image]:
        """The cropped frames of the cameras that the model uses. The first one is always needed."""
        names = list(self._crops)
        given = images if isinstance(images, Mapping) else {names[0]: images}
        if missing := [name for name in (names if need_all else names[:1]) if name not in given]:
            raise InputError(f"there is no image of the camera '{missing[0]}': give a dict with {', '.join(names)}")
        return {name: crop(self._whole(name, given[name]), self._crops[name]) for name in names if name in given}

    def camera(self, name: str) -> str:
        """The camera of that name, or the first if it is empty."""
        if name and name not in self.cameras:
            raise InputError(f"the model has no camera '{name}': choose from {', '.join(self.cameras)}")
        return name or self.cameras[0]

    def in_crop(self, pixel: tuple[float, float], camera: str, images: Images) -> Array:
        """Where a pixel of a camera's whole frame lies in the cropped one, which reaches from -1 to 1."""
        height, width = np.shape(images[camera] if isinstance(images, Mapping) else images)[:2]
        low, high = np.reshape(self._crops[camera], (2, 2)) * (width, height)
        low, high = np.floor(low), np.ceil(high)
        return 2 * (np.array(pixel) + 0.5 - low) / (high - low) - 1

    def joints(self, joints: Array | Mapping[str, float] | None) -> Array | None:
        if joints is None and not self._arm:
            return None
        if isinstance(joints, Mapping):
            joints = np.array([joints.get(name, np.nan) for name in self._joints])
        return _finite("joints", joints, len(self._joints), ", ".join(self._joints)) if self._joints else None

    def pose(self, pose: Array | None) -> Array | None:
        if not self._arm or not self._arm.uses_pose:
            return None
        pose = _finite("pose", pose, 7, "x, y, z and a quaternion's x, y, z, w")
        if not math.isclose(np.linalg.norm(pose[3:]), 1, abs_tol=0.01):
            raise InputError(f"the quaternion in 'pose' must have a length of 1, and {pose[3:]} has not")
        return pose

    def actions(self, name: str, values: Array) -> Array:
        actions = np.atleast_2d(np.asarray(values, np.float32))
        if actions.shape[1:] != (self._spec.size,) or not actions.size or not np.isfinite(actions).all():
            raise InputError(f"'{name}' must hold {self._spec.size} finite numbers an action, not {values}")
        return actions

    def assumed(self, planned: Array | None, joints: Array | None, is_driving: bool) -> Array:
        """The action that the robot is taken to have obeyed: the planned one, or else to hold what is measured.

        Between tasks the arm may have been moved by other means, and a position is then where it is measured.
        """
        measured = dict(zip(self._joints, joints, strict=True)) if joints is not None else {}
        holding = self._spec.rest(np.array([measured.get(str(joint), np.nan) for joint in self._measures]))
        if planned is not None:
            return planned if is_driving else np.where(np.abs(holding - planned) > self._most_sag, holding, planned)
        if np.isnan(holding).any():
            raise InputError("this robot takes positions or a grip: give the first step its present ones as 'applied'")
        return holding

    def _whole(self, name: str, image: object) -> Image:
        """A calibration holds only for pictures of the recording's proportions."""
        frame = as_image(image)
        if self._arm:
            (height, width), (known_width, known_height) = frame.shape[:2], self._sizes[name]
            if not math.isclose(width * known_height, height * known_width, rel_tol=0.02):
                raise InputError(
                    f"the image of '{name}' is {width}x{height}, and the model was calibrated on "
                    f"{known_width}x{known_height}: use a whole frame with those proportions"
                )
        return frame


def _finite(name: str, values: object, size: int, meaning: str) -> Array:
    array = np.asarray(values, float)
    if array.shape != (size,) or not np.isfinite(array).all():
        raise InputError(f"'{name}' must hold {size} finite numbers ({meaning}), not {values}")
    return array
