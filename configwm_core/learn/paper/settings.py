"""Settings of the paper's family. The defaults are the published values."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from configwm_core.data.compositor import MAX_CLUTTER
from configwm_core.learn.loop import Schedule
from configwm_core.settings import Settings


class EncoderSettings(Schedule):
    steps: NonNegativeInt = 2000
    batch: int = Field(512, ge=2)
    learning_rate: PositiveFloat = 5e-5
    weight_decay: NonNegativeFloat = 0.05
    warmup: NonNegativeInt = 100
    decay: Literal["linear", "cosine", "none"] = "cosine"
    optimizer: Literal["muon", "adamw"] = "adamw"
    kind: Literal["configurable", "frozen", "scratch"] = "configurable"  # ConfigWM, DINOv2-WM, LeWM
    backbone: str = "facebook/dinov2-small"  # a hub name or a folder
    language_model: str = "meta-llama/Llama-3.2-1B"
    layers: PositiveInt = 3
    query_tokens: int = Field(32, ge=2, le=512)
    query_share: float = Field(0.1, ge=0, le=1)  # of a batch: one frame, asked for each object in it
    recompute: bool = True  # gradient checkpointing: less memory, more time
    workers: NonNegativeInt = 8  # processes that make batches for a GPU
    weights: Path | None = None  # an encoder.safetensors to start from


class DynamicsSettings(Schedule):
    steps: NonNegativeInt = 15_000
    batch: int = Field(512, ge=2)
    learning_rate: PositiveFloat = 5e-5
    weight_decay: NonNegativeFloat = 1e-3
    warmup: NonNegativeInt = 0
    decay: Literal["linear", "cosine", "none"] = "none"
    optimizer: Literal["muon", "adamw"] = "adamw"
    distractors: int = Field(MAX_CLUTTER, ge=0, le=MAX_CLUTTER)
    history: int = Field(3, ge=2)
    stride: PositiveInt = 5
    state: PositiveInt = 192
    channels: int = Field(192, gt=0, multiple_of=8)
    width: PositiveInt = 192
    depth: PositiveInt = 6
    heads: PositiveInt = 16
    head_width: PositiveInt = 64
    hidden: PositiveInt = 2048
    dropout: float = Field(0.1, ge=0, lt=1)
    sigreg: NonNegativeFloat = 0.09
    directions: PositiveInt = 1024


class PaperSettings(Settings):
    family: Literal["paper"] = "paper"
    seed: NonNegativeInt = 0
    image_size: int = Field(224, ge=28, le=1024)
    frames: PositiveInt = 100_000  # read from each dataset; their features are cached on the training device
    mixed_precision: bool = True  # bfloat16, where the hardware has it
    encoder: EncoderSettings = EncoderSettings()
    dynamics: DynamicsSettings = DynamicsSettings()
    agent: dict[str, Any] = Field({})  # stored with the model as its agent's settings
