"""What is measured on a trained model: whether it can steer, and how near counts as arrived."""

from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from configwm_core.arrays import Array
from configwm_core.learn.paper.footage import Footage
from configwm_core.planning.monitor import ArrivalSettings


def arrival_tolerance(footage: Footage, states: Array) -> float:
    """The distance between states when robot or object is off by the default tolerance, measured in the image."""
    moments = [[cv2.moments(mask) for mask in (scene.robot, scene.target)] for scene in footage.scenes]
    places = np.array([[[m["m10"], m["m01"]] / np.maximum(m["m00"], 1) for m in pair] for pair in moments])
    rows = np.concatenate([clip.rows[:-1] for clip in footage.clips])
    moves = np.linalg.norm(places[rows + 1] - places[rows], axis=2).max(1) * 2 / len(footage.scenes[0].frame)
    wanted = ArrivalSettings().object_tolerance
    nearest = np.abs(np.log(moves / wanted + 1e-9)).argsort()[: len(rows) // 10 + 1]
    changes = np.linalg.norm(states[rows + 1] - states[rows], axis=1)
    return float(wanted * np.median(changes[nearest] / np.maximum(moves[nearest], wanted / 10))) or wanted


@torch.no_grad()
def on_held_out(dynamics: nn.Module, truth: Tensor, states: Tensor, past: Tensor, actions: Tensor) -> dict[str, Any]:
    """Mean distances between states, one block of steps ahead."""
    guesses = {
        "prediction_error": dynamics(states, past, actions),
        "shuffled_actions_error": dynamics(states, past, actions.roll(1, 0)),
        "nothing_changes_error": states[:, -1:],
    }
    errors = {name: round((guess - truth).norm(dim=2).mean().item(), 3) for name, guess in guesses.items()}
    steers = errors["prediction_error"] <= 0.7 * min(errors["shuffled_actions_error"], errors["nothing_changes_error"])
    problem = "its predictions owe little to the actions: train for more steps, or on more episodes"
    return errors | {"can_steer": steers, "problems": [] if steers else [problem]}
