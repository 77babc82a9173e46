"""One named object in a frame, for the models whose encoder is configured by a query."""

from dataclasses import replace

from configwm_core.arrays import Array
from configwm_core.model.language import Query
from configwm_core.model.world_model import Sight, WorldModel
from configwm_core.perception.lookalikes import Lookalikes, Palette, two_fit
from configwm_core.scene import Frame


class Finder:
    def __init__(self, model: WorldModel) -> None:
        self._model = model
        self.has_robot = any(part.role == "robot" for part in model.manifest.parts)
        self.palette = Palette(model.views[0].colours, model.views[0].owners) if model.views else None

    def lookalikes(self, is_goal: bool = False) -> Lookalikes | None:
        """For a new task or picture."""
        return Lookalikes(self._model.views[0], self.palette, is_goal) if self.palette else None

    def find(self, frame: Frame, query: Query, lookalikes: Lookalikes | None, place: Array | None) -> tuple[Sight, str]:
        """The sight of the object, which is at `place` if it is being followed; and what a low presence means."""
        name, index = query.name, self._model.manifest.objects.index(query.name)
        pixels = lookalikes.remove(frame.pixels, {index: place}, frame) if lookalikes else frame.pixels
        sight = self._model.encode(pixels, query)
        if lookalikes and lookalikes.ambiguous:
            return replace(sight, presence=0.0), two_fit(name)
        if not self.has_robot or (lookalikes and index in lookalikes.absent):
            return sight, f"does not show the {name}"
        if lookalikes and index in lookalikes.whole:
            return sight, "does not show the robot"
        return sight, f"does not show both the {name} and the robot"
