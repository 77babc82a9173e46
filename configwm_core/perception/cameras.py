"""A model's cameras, each registered to its view in the recording."""

import numpy as np

from configwm_core.arrays import Array, Image
from configwm_core.model.view import View
from configwm_core.perception.landmarks import matrices
from configwm_core.perception.registration import Registration
from configwm_core.pixels import shrink
from configwm_core.scene import Frame


class Cameras:
    """Pictures are cropped already. Those of a model without `views` are only shrunk."""

    def __init__(self, views: dict[str, View], side: int) -> None:
        self._views, self._side = views, side
        self._registrations = {name: Registration(view, side) for name, view in views.items()}

    def frames(self, images: dict[str, Image], elapsed_s: float = np.inf, careful: bool = True) -> dict[str, Frame]:
        if not self._registrations:
            return {name: Frame(image, shrink(image, self._side)) for name, image in images.items()}
        return {name: self._registrations[name].correct(image, elapsed_s, careful) for name, image in images.items()}

    def pixels(self, image: Image) -> Image:
        """The first camera's picture under the correction that was last measured."""
        registration = next(iter(self._registrations.values()), None)
        return np.ascontiguousarray(registration.apply(image).pixels if registration else shrink(image, self._side))

    def correct(self, point: Array, camera: str) -> Array:
        """Where a point (2,) of the present picture lies in its `Frame`; both are from -1 to 1."""
        affine = self.motion(camera)
        return np.linalg.solve(affine[:, :2], point - affine[:, 2])

    def motion(self, camera: str) -> Array:
        """(2, 3): from places in a camera's `Frame` to places in its present picture."""
        if camera not in self._registrations:
            return np.eye(3)[:2]
        return matrices(self._registrations[camera].motion[None], float(self._views[camera].aspect))[0]

    def moved(self, grace_s: float = 0.0) -> str:
        """Which camera has not shown its landmarks for longer than that, in words."""
        names = [name for name, it in self._registrations.items() if it.unknown_s > grace_s + 1e-6]
        which = f" '{names[0]}'" if names and len(self._registrations) > 1 else ""
        return f"the camera{which} has moved, or is covered" if names else ""
