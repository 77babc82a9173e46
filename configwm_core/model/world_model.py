"""A model folder, loaded: the encoder and the dynamics of either family behind the same two calls."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from configwm_core.arrays import Array, Image, load_arrays
from configwm_core.errors import InputError
from configwm_core.model.graph import Graph, digest
from configwm_core.model.language import Query
from configwm_core.model.manifest import FIT, locate, read_manifest
from configwm_core.model.view import read_views

LEAST_SHARE = 64  # of a batch, for a thread of its own to pay


@dataclass(frozen=True)
class Sight:
    """What the encoder makes of one frame under one query."""

    state: Array  # (D,)
    spread: Array  # (D,) expected error of each dimension; zero if the model cannot tell
    presence: float  # probability that the queried object is in view
    attention: Array  # (P, rows, columns), where each part was found
    features: Array  # (channels, rows, columns), the encoder's last map

    @property
    def heat_map(self) -> Array:
        """(rows, columns) from 0 to 1: the attention of all parts, each scaled to its own peak."""
        return (self.attention / (self.attention.max((1, 2), keepdims=True) + 1e-9)).max(0)


@dataclass(frozen=True)
class History:
    """What a prediction starts from, oldest first."""

    states: Array  # (H, D), `stride` steps apart; the last is the present
    actions: Array  # ((H - 1) * stride, A), applied between them


class WorldModel:
    def __init__(self, model: str | Path, device: str = "auto") -> None:
        self.folder = locate(model)
        self.manifest = read_manifest(self.folder)
        if self.manifest.verdict == "unfit":
            raise InputError(f"the model in {self.folder} is unfit: {'; '.join(self.manifest.problems)}")
        if (
            not {"encoder.onnx", FIT if self.manifest.family == "arm" else "dynamics.onnx"}
            <= self.manifest.files.keys()
        ):
            raise InputError(f"the manifest in {self.folder} lists no graphs: copy the whole model folder again")
        for name, expected in self.manifest.files.items():
            if not (self.folder / name).is_file() or digest(self.folder / name) != expected:
                raise InputError(f"{self.folder / name} is missing or damaged: copy the whole model folder again")
        self.graphs = {
            Path(name).stem: Graph(self.folder / name, device) for name in self.manifest.files if name.endswith(".onnx")
        }
        self._check_manifest()
        self.views = read_views(self.folder, self.manifest)
        self._pool = ThreadPoolExecutor()  # it starts no thread until a batch needs one

    @property
    def provider(self) -> str:
        return self.graphs["encoder"].provider

    def encode(self, pixels: Image, query: Query) -> Sight:
        """`pixels` is (S, S, 3), from `pixels.shrink`."""
        image = np.ascontiguousarray(pixels)
        condition = self._conditions.get(query.name, query.embedding)
        state, spread, presence, attention, features = self.graphs["encoder"](image=image, query=condition)
        return Sight(state, spread, float(presence), attention, features)

    def predict(self, history: History, actions: Array) -> Array:
        """The states (N, T / stride, D) that follow actions (N, T, A). T is a whole number of blocks."""
        if (lanes := min(self.graphs["dynamics"].lanes, len(actions) // LEAST_SHARE)) < 2:
            return self._roll_out(history, actions)
        own, *shares = np.array_split(actions, lanes)
        others = [self._pool.submit(self._roll_out, history, share) for share in shares]
        return np.concatenate([self._roll_out(history, own), *(other.result() for other in others)])

    def _roll_out(self, history: History, actions: Array) -> Array:
        count, block = len(actions), self.manifest.block
        states, past = (np.repeat(array[None], count, 0) for array in (history.states, history.actions))
        futures = []
        for start in range(0, actions.shape[1], block):
            chunk = np.ascontiguousarray(actions[:, start : start + block], np.float32)
            (future,) = self.graphs["dynamics"](states=states, past=past, actions=chunk)
            states = np.concatenate([states, future], 1)[:, future.shape[1] :]
            past = np.concatenate([past, chunk], 1)[:, block:]
            futures.append(future)
        return np.concatenate(futures, 1)

    def imagine(self, history: History, goal: Array, trust: Array, nudges: Array) -> tuple[Array, Array]:
        """Actions (N, T, A) and their states: `trust` (N, 1, 1) times the learned proposal, plus `nudges` (N, T, A)."""
        start = {"states": history.states[None], "past": history.actions[None], "goal": goal[None]}
        actions, states = self.graphs["search"](**start, trust=trust, nudges=nudges)
        return actions, states

    def _check_manifest(self) -> None:
        """No digest covers the manifest itself, so it is compared with the files that it describes."""
        manifest = self.manifest
        names = load_arrays(self.folder / "language.npz", "names")["names"].tolist()
        fits = {
            "objects": set(manifest.objects) == set(names),
            "image_size": manifest.image_size == len(self.graphs["encoder"].example["image"]),
        }
        if dynamics := self.graphs.get("dynamics"):
            fits |= {
                "action": manifest.action.size == dynamics.example["actions"].shape[-1],
                "block": manifest.block == dynamics.example["actions"].shape[1],
                "history": manifest.history == dynamics.example["states"].shape[1],
                "parts": sum(part.size for part in manifest.parts) == dynamics.example["states"].shape[-1],
            }
        if wrong := [key for key, does in fits.items() if not does]:
            raise InputError(
                f"{self.folder / 'manifest.json'} has '{wrong[0]}' of another model: copy the whole model folder again"
            )

    @cached_property
    def _conditions(self) -> dict[str, Array]:
        """For an encoder that reads something other than a sentence embedding: its input for each object."""
        if "conditions.npz" not in self.manifest.files:
            return {}
        return dict(zip(self.manifest.objects, load_arrays(self.folder / "conditions.npz")["conditions"], strict=True))
