"""The one training loop: schedule, progress, resuming after a kill, and sharing work between processes."""

import atexit
import logging
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np
import torch
import torch.distributed.nn  # if imported later, it would keep the group of processes from ever being destroyed
from accelerate import PartialState
from accelerate.utils import reduce
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from configwm_core.files import whole_file
from configwm_core.learn.muon import Muon
from configwm_core.progress import progress
from configwm_core.settings import Settings

SAVE_EVERY_S = 20.0
GOING_ON_RATE = 0.4  # of the learning rate, for weights that are trained already


class Schedule(Settings):
    steps: NonNegativeInt
    batch: PositiveInt
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat = 0.01
    warmup: NonNegativeInt = 50
    decay: Literal["linear", "cosine", "none"] = "linear"
    optimizer: Literal["muon", "adamw"] = "muon"

    def rate(self, step: int) -> float:
        done = step / self.steps
        decay = {"linear": 1 - done, "cosine": (1 + np.cos(np.pi * done)) / 2, "none": 1}[self.decay]
        return float(self.learning_rate * min(1, (step + 1) / (self.warmup + 1)) * decay)


S = TypeVar("S", bound=Schedule)


def going_on(schedule: S, share: float, rate: float = GOING_ON_RATE) -> S:
    """For trained weights: that `share` of the steps, and gentler ones."""
    changes = {"steps": round(share * schedule.steps), "learning_rate": rate * schedule.learning_rate}
    return schedule.model_copy(update=changes)


@cache
def processes() -> PartialState:
    """The processes that train together. Without a GPU, accelerate joins them only when told to."""
    world = PartialState(cpu=not torch.cuda.is_available())
    atexit.register(world.destroy_process_group)  # or its threads can abort the exit, and torchrun then kills the rest
    return world


def device() -> torch.device:
    """Where this process trains."""
    return processes().device


def fit(
    module: nn.Module, loss: Callable[[np.random.Generator], Tensor], schedule: Schedule, checkpoint: Path, seed: int
) -> None:
    """Train `module` on `device()`, going on from `checkpoint` if it exists.

    `loss` draws its batch from the generator, which depends on the seed and the step alone. A resumed run thus
    repeats an unbroken one, and processes started by accelerate or torchrun can each take a share of one batch.
    """
    world = processes()
    module.to(world.device).train()
    weights = [weight for weight in module.parameters() if weight.requires_grad]
    matrices = [w for w in weights if schedule.optimizer == "muon" and w.ndim > 1 and min(len(w), w[0].numel()) >= 16]
    others = [w for w in weights if not any(w is matrix for matrix in matrices)]
    optimizers: list[torch.optim.Optimizer] = [
        torch.optim.AdamW(others, weight_decay=schedule.weight_decay, fused=True)
    ]
    optimizers += [Muon(matrices, schedule.weight_decay)] if matrices else []
    first = _restore(checkpoint, module, optimizers) if checkpoint.exists() else 0
    saved_at = time.monotonic()
    for step in (bar := progress(range(first, schedule.steps), checkpoint.stem)):
        torch.manual_seed(seed * 1_000_003 + step)
        value = loss(np.random.default_rng([seed, step]))
        module.zero_grad()
        value.backward()
        for weight in weights if world.num_processes > 1 else ():
            if weight.grad is not None:
                weight.grad = reduce(weight.grad, "mean")
        nn.utils.clip_grad_norm_(weights, 1.0, error_if_nonfinite=True, foreach=True)
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = schedule.rate(step)
            optimizer.step()
        if step % 50 == 0:
            bar.set_postfix(loss=value.item(), refresh=False)
        if world.is_main_process and (step + 1 == schedule.steps or time.monotonic() - saved_at > SAVE_EVERY_S):
            _save(checkpoint, module, optimizers, step + 1)
            saved_at = time.monotonic()
    world.wait_for_everyone()
    module.eval()


def drop_if_damaged(checkpoint: Path) -> None:
    """Remove a checkpoint that `fit` could not go on from."""
    try:
        with safe_open(checkpoint, "pt") as file:
            file.get_tensor("step")
    except SafetensorError:
        logging.getLogger(__name__).warning("%s is damaged: training that part from the start.", checkpoint)
        checkpoint.unlink()


def _save(path: Path, module: nn.Module, optimizers: list[torch.optim.Optimizer], step: int) -> None:
    tensors = {f"module/{name}": tensor for name, tensor in module.state_dict().items()}
    for i, optimizer in enumerate(optimizers):
        for slot, state in optimizer.state_dict()["state"].items():
            tensors |= {f"{i}/{slot}/{name}": tensor for name, tensor in state.items()}
    tensors = {key: tensor.contiguous().clone() for key, tensor in tensors.items()}
    with whole_file(path) as partial:
        try:
            save_file(tensors | {"step": torch.tensor(step)}, partial)
        except SafetensorError as error:
            raise OSError(str(error)) from None


def _restore(path: Path, module: nn.Module, optimizers: list[torch.optim.Optimizer]) -> int:
    tensors = load_file(path)
    module.load_state_dict({name: tensors[f"module/{name}"] for name in module.state_dict()})
    for i, optimizer in enumerate(optimizers):
        stored = optimizer.state_dict()
        for key, tensor in tensors.items():
            if key.startswith(f"{i}/"):
                _, slot, name = key.split("/")
                weight = optimizer.param_groups[0]["params"][int(slot)]
                like = torch.empty_like(weight).copy_(tensor) if tensor.ndim else tensor  # fused steps need one layout
                stored["state"].setdefault(int(slot), {})[name] = like
        optimizer.load_state_dict(stored)
    return int(tensors["step"])
