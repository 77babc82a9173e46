"""When to take up an object, how long to go on while it is covered, and when it is lost."""

from configwm_core.arrays import Array
from configwm_core.model.world_model import Sight
from configwm_core.perception.state_filter import StateFilter
from configwm_core.planning.planner import Dynamics

FOUND, FOLLOWED = 0.9, 0.5  # presence needed to take up an object, and to keep following it
CONFIRM_STEPS = 4  # once it has been missed: overlapping look-alikes can pass for it for a moment
GUESS = 0.1  # a spread that means that a part is only guessed; that will do for twice as long as being covered
MAX_GAP_S = 2.0  # after a longer gap between frames, or a longer delay, prediction is worthless


class VisibilityMonitor:
    def __init__(self, model: Dynamics, most_covered_s: float) -> None:
        self._model, self._most_covered_s = model, most_covered_s
        self._doubt = 0.0  # steps for which the object must still show before it is taken up
        self.filter: StateFilter | None = None  # none while the object is lost
        self.covered_s = self._guessed_s = 0.0

    def update(self, sight: Sight, applied: Array, steps: float) -> None:
        elapsed_s = steps * self._model.manifest.action.step_s
        self._guessed_s = self._guessed_s + elapsed_s if sight.spread.max() > GUESS else 0
        presence = sight.presence if self._guessed_s <= 2 * self._most_covered_s else 0
        if presence > FOUND:  # one good frame does not wipe the slate: it may show a look-alike
            self.covered_s = max(0, self.covered_s - 2 * elapsed_s)
        elif presence < FOLLOWED or self.covered_s:
            self.covered_s += elapsed_s
        if self.filter and elapsed_s <= MAX_GAP_S and self.covered_s < self._most_covered_s + 1e-6:
            self.filter.update(sight, applied, steps)
        else:
            self._doubt = max(0, self._doubt - min(steps, 1)) if presence > FOUND else CONFIRM_STEPS
            self.filter, self.covered_s = None if self._doubt else StateFilter(self._model, sight, applied), 0
