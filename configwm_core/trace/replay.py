"""`configwm replay`: a run as a sentence, a filmstrip and a GIF."""

import math
from itertools import pairwise
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from configwm_core.arrays import Image
from configwm_core.files import whole_file
from configwm_core.gif import write_gif
from configwm_core.trace.attempts import FAILURES, Attempt, attempts_of
from configwm_core.trace.diagnosis import Cause, diagnose, length
from configwm_core.trace.drawing import ALARM, INK, WIDTH, Canvas, grid, legend, panel, text
from configwm_core.trace.reading import Trace, find_run, read_run

COLUMNS, MOMENTS = 4, 5  # of the filmstrip; and panels between its first frame and its last
MAX_GIF_FRAMES, HOLD_S = 200, 1.5  # a longer run is thinned; the last frame stays for a while
RESULTS = {
    "done": "",
    "missed": "missed, ",
    "dropped": "dropped, ",
    "short": "let go short of its place, ",
    "misplaced": "beside its place, ",
    "unmoved": "did not move, ",
    "unfinished": "not finished, ",
}


def replay(run: Path, out: Path) -> dict[str, Any]:
    """`run` is a file, or a folder whose newest run is meant. The pictures go into the folder `out`."""
    trace = read_run(find_run(run))
    attempts = attempts_of(trace.steps)
    diagnosis, outcome = diagnose(trace, attempts), trace.outcome
    strip, gif = (out / f"{trace.path.stem}{suffix}" for suffix in (".png", ".gif"))
    out.mkdir(parents=True, exist_ok=True)
    image = filmstrip(trace, attempts, diagnosis.sentence, diagnosis.cause is Cause.NONE)
    with whole_file(strip) as partial:
        partial.write_bytes(cv2.imencode(".png", cv2.cvtColor(image, cv2.COLOR_RGB2BGR))[1].tobytes())
    if trace.frames:
        frames, frame_s = animation(trace, diagnosis.sentence)
        write_gif(frames, gif, frame_s)
    return {
        "run": str(trace.path),
        "query": trace.header.query,
        "began": trace.header.began,
        "status": str(outcome.status) if outcome else None,
        "reason": outcome.reason if outcome else None,
        "seconds": trace.steps[-1].time_s if trace.steps else 0.0,
        "cause": str(diagnosis.cause),
        "sentence": diagnosis.sentence,
        "time_s": diagnosis.time_s,
        "attempts": [_summary(trace, attempt) for attempt in attempts],
        "incomplete": _incomplete(trace),
        "filmstrip": str(strip),
        "gif": str(gif) if trace.frames else None,
    }


def filmstrip(trace: Trace, attempts: list[Attempt], sentence: str, went_well: bool) -> Image:
    """The goal image, the first frame, the attempts or else evenly spaced frames, and the last frame."""
    panels = [_captioned(panel(trace, trace.goal_jpeg), "the goal image")] if trace.goal_jpeg else []
    if stored := list(trace.frames):
        panels.append(_moment(trace, stored[0]))
        panels += [_attempt(trace, attempt) for attempt in _chosen(attempts)] or _evenly(trace, stored)
        panels += [_moment(trace, stored[-1])] if len(stored) > 1 else []
    sheet = grid(panels or [text("no pictures were stored", WIDTH)], min(max(len(panels), 2), COLUMNS))
    width = sheet.shape[1]
    title = text(f"'{trace.header.query}', {trace.header.began}", width)
    return np.vstack([title, text(sentence, width, colour=INK if went_well else ALARM), sheet, legend(width)])


def animation(trace: Trace, sentence: str) -> tuple[list[Image], float]:
    """Frames and the seconds between them, in the run's own time."""
    stored = list(trace.frames)
    shown = stored[:: -math.ceil(len(stored) / MAX_GIF_FRAMES)][::-1]
    span_s = trace.steps[shown[-1]].time_s - trace.steps[shown[0]].time_s
    frame_s = float(np.clip(span_s / max(len(shown) - 1, 1), 0.02, HOLD_S))
    below = np.vstack([text(sentence, WIDTH), legend(WIDTH)])
    frames = [np.vstack([_moment(trace, index), below]) for index in shown]
    frames = [cv2.resize(frame, frames[0].shape[1::-1]) for frame in frames]  # a camera may have changed its shape
    return frames + frames[-1:] * round(HOLD_S / frame_s), frame_s


def _chosen(attempts: list[Attempt]) -> list[Attempt]:
    """Failures before the others, and of each kind as many as fit, from first to last."""
    failed = [attempt for attempt in attempts if attempt.result in FAILURES]
    chosen = _spread(failed, MOMENTS)
    chosen += _spread([attempt for attempt in attempts if attempt.result not in FAILURES], MOMENTS - len(chosen))
    return sorted(chosen, key=lambda attempt: attempt.first)


def _spread(items: list[Any], count: int) -> list[Any]:
    return [items[index] for index in np.linspace(0, len(items) - 1, min(count, len(items))).round().astype(int)]


def _moment(trace: Trace, index: int) -> Image:
    canvas, step = Canvas(trace, index), trace.steps[index]
    canvas.draw_step()
    return _captioned(canvas.image, f"{step.time_s:.1f} s: {step.status} - {step.reason}")


def _attempt(trace: Trace, attempt: Attempt) -> Image:
    """A miss and a drop are shown as they happen, and anything else once the object has come to rest."""
    moment = attempt.ended if attempt.result in ("missed", "dropped") else attempt.judged
    index = min(trace.frames, key=lambda index: abs(index - moment))
    canvas, kind = Canvas(trace, index), "stroke" if attempt.doing.action == "push" else "attempt"
    canvas.draw_attempt(attempt)
    off = f"{length(trace, attempt.error, attempt.before.width)} from the prediction"
    outcome = RESULTS[attempt.result] + (off if attempt.is_seen else "not seen afterwards")
    caption = f"{kind} {attempt.doing.number}, {attempt.name}: {outcome}"
    return _captioned(canvas.image, f"{trace.steps[index].time_s:.1f} s: {caption}", attempt.result in FAILURES)


def _evenly(trace: Trace, stored: list[int]) -> list[Image]:
    """Without attempts. Where the model predicts paths, each panel has those of the one before."""
    indices, panels = _spread(stored, MOMENTS + 2), []
    for earlier, index in pairwise(indices[:-1]):
        if trace.header.layout:
            panels.append(_moment(trace, index))
            continue
        canvas, then_s = Canvas(trace, index), trace.steps[earlier].time_s
        canvas.draw_earlier(trace.steps[earlier])
        panels.append(_captioned(canvas.image, f"{trace.steps[index].time_s:.1f} s, as predicted at {then_s:.1f} s"))
    return panels


def _captioned(image: Image, caption: str, is_failure: bool = False) -> Image:
    return np.vstack([image, text(caption, WIDTH, 2, ALARM if is_failure else INK)])


def _summary(trace: Trace, attempt: Attempt) -> dict[str, Any]:
    metres = trace.header.layout.metres if trace.header.layout else None
    return {
        "object": attempt.name,
        "time_s": trace.steps[attempt.ended].time_s,
        "result": attempt.result,
        "predicted": list(attempt.doing.pose),
        "observed": attempt.after.pose if attempt.is_seen else None,
        "error_m": round(attempt.error * metres, 4) if metres and attempt.is_seen else None,
    }


def _incomplete(trace: Trace) -> str:
    if trace.outcome and trace.outcome.cut:
        return f"writing stopped early: {trace.outcome.cut}"
    return "" if trace.is_whole else "the file is cut short or damaged, and is read as far as it goes"
