"""Stage 2: the projector and the predictor, trained together on the frozen encoder's cached features."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from configwm_core.learn.loop import device, fit
from configwm_core.learn.paper.dynamics import Predictor
from configwm_core.learn.paper.footage import Clip, Footage
from configwm_core.learn.paper.losses import sigreg
from configwm_core.learn.paper.perception import precision
from configwm_core.learn.paper.settings import PaperSettings
from configwm_core.learn.paper.sharing import own_rows
from configwm_core.progress import progress

CHUNK = 256  # frames encoded at once


@torch.no_grad()
def cache_features(
    footage: Footage, encoder: nn.Module | None, conditions: Mapping[str, Tensor], settings: PaperSettings
) -> Tensor:
    """A row for each scene, among distractors: (P, C) features, or its pixels if there is no frozen encoder."""
    rng, cache = np.random.default_rng(settings.seed), torch.empty(0)
    for clip in progress(footage.clips, "features"):
        frames = torch.from_numpy(footage.play(clip, settings.dynamics.distractors, rng)).to(device())
        if encoder:
            with precision(settings):
                query = conditions[clip.name].expand(CHUNK, -1, -1)
                frames = torch.cat([encoder(part, query[: len(part)]) for part in frames.split(CHUNK)])
        if not len(cache):
            cache = frames.new_empty(len(footage.scenes), *frames.shape[1:], dtype=torch.half if encoder else None)
        cache[clip.rows.start : clip.rows.stop] = frames
    return cache


class Windows:
    """Every run of `history` + 1 frames, `stride` steps apart, with the actions between them."""

    def __init__(self, clips: list[Clip], settings: PaperSettings) -> None:
        span = settings.dynamics.history * settings.dynamics.stride
        self._actions = np.zeros((clips[-1].rows.stop, clips[0].actions.shape[1]), np.float32)
        for clip in clips:
            self._actions[clip.rows[:-1]] = clip.actions
        self._starts = np.concatenate([clip.rows[:-span] for clip in clips])
        self._frames, self._steps = np.arange(0, span + 1, settings.dynamics.stride), np.arange(span)

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Rows (B, T + 1) of the cache, and actions (B, T * stride, A)."""
        starts = rng.choice(self._starts, (count, 1))
        return torch.from_numpy(starts + self._frames), torch.from_numpy(self._actions[starts + self._steps])


def learn_motion(
    projector: nn.Module, clips: list[Clip], cache: Tensor, settings: PaperSettings, work: Path
) -> Predictor:
    sizes, windows = settings.dynamics, Windows(clips, settings)
    recorded = torch.from_numpy(np.concatenate([clip.actions for clip in clips]))
    predictor = Predictor(sizes, recorded.mean(0), recorded.std(0), settings.encoder.kind == "scratch")

    def loss(rng: np.random.Generator) -> Tensor:
        rows, actions = (part[own_rows(sizes.batch)].to(device()) for part in windows.draw(sizes.batch, rng))
        directions = torch.from_numpy(rng.standard_normal((sizes.state, sizes.directions), np.float32)).to(device())
        with precision(settings):
            states = projector(cache[rows.flatten()]).unflatten(0, rows.shape).float()
            error = nn.functional.mse_loss(predictor(states[:, :-1], actions).float(), states[:, 1:])
        return error + sizes.sigreg * sigreg(states, directions)

    fit(nn.ModuleList([projector, predictor]), loss, sizes, work / "dynamics.state", settings.seed)
    return predictor
