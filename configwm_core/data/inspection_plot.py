"""The picture that `inspect` leaves beside a dataset."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from configwm_core.data.inspection import Survey
from configwm_core.data.response import LAGS, Response
from configwm_core.files import write_png

MOST_NAMES = 12  # in a legend


def plot_survey(survey: Survey, path: Path) -> None:
    figure, spec, is_used = Figure((12, 8), layout="constrained"), survey.spec, survey.is_used
    (rate, coverage), (delay, places) = figure.subplots(2, 2)
    intervals_ms = 1000 * np.concatenate([[], *(np.diff(timing.times) for timing in survey.timings)])
    rate.hist(intervals_ms, 40, range=(0, max(2000 * spec.step_s, intervals_ms.max(initial=0))))
    rate.axvline(1000 * spec.step_s, color="k", linestyle=":")
    rate.set(title="Time between camera frames (dotted: one step)", xlabel="ms")

    for values in ((np.concatenate(survey.actions) - spec.low) / (spec.high - spec.low)).T[is_used]:
        coverage.hist(values.clip(-0.1, 1.1), 40, range=(-0.1, 1.1), histtype="step", log=True)
    coverage.set(title="Actions", xlabel="from the lower limit (0) to the upper (1)")

    delay.bar(LAGS * spec.step_s, Response.fit(survey.drives, survey.motions).weights, 0.8 * spec.step_s)
    cause = "the hand's measured motion" if survey.arm else "a command"
    delay.set(title=f"Motion that follows {cause}", xlabel="seconds later", yticks=[])

    for centres in survey.places.values():
        points = np.concatenate(centres)
        places.plot(*points[:: len(points) // 5000 + 1].T, ".", markersize=2)
    places.set(title="Where the labelled objects were", xlim=(0, 1), ylim=(1, 0))

    channels = [channel.name for channel, used in zip(spec.channels, is_used, strict=True) if used]
    for axes, names in ((coverage, channels), (places, list(survey.places))):
        if 0 < len(names) <= MOST_NAMES:
            axes.legend([name.replace("$", r"\$") for name in names], markerscale=5, loc="lower right")
    write_png(path, figure)
