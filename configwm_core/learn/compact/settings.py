"""Training settings of the compact model."""

from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from configwm_core.data.compositor import ON_TOP
from configwm_core.learn.loop import Schedule
from configwm_core.settings import Settings


class EncoderSettings(Schedule):
    steps: NonNegativeInt = 5000
    batch: PositiveInt = 32
    learning_rate: PositiveFloat = 0.008
    width: int = Field(32, ge=16, le=512)
    frames: int = Field(20_000, ge=10)  # kept in memory, spread evenly over the data
    on_top: float = Field(ON_TOP, ge=0, le=1)  # share of the pasted clutter that lies over the robot too
    guess_robot: bool = False  # go on while the robot is hidden; only for one that cannot leave the picture


class DynamicsSettings(Schedule):
    steps: NonNegativeInt = 6000
    batch: PositiveInt = 256
    learning_rate: PositiveFloat = 0.004
    width: int = Field(128, ge=16, le=2048)
    noise: NonNegativeFloat = 0.002  # on the states that it starts from, as the encoder's error will be


class ProposalSettings(Schedule):
    steps: NonNegativeInt = 4000
    batch: PositiveInt = 512
    learning_rate: PositiveFloat = 0.004
    width: int = Field(192, ge=16, le=2048)
    hindsight: PositiveInt = 25  # goals lie up to this many steps ahead


class PracticeSettings(Schedule):
    """The proposal then improves by reaching goals in the learned dynamics."""

    steps: NonNegativeInt = 2000
    batch: PositiveInt = 128
    learning_rate: PositiveFloat = 0.002
    hindsight: PositiveInt = 50
    imitation: NonNegativeFloat = 0.05  # weight of the pull back to recorded actions


class CompactSettings(Settings):
    family: Literal["compact"] = "compact"
    seed: NonNegativeInt = 0
    image_size: int = Field(96, ge=32, le=256, multiple_of=4)
    use_query: bool = True  # false gives the baseline that ignores language
    encoder: EncoderSettings = EncoderSettings()
    dynamics: DynamicsSettings = DynamicsSettings()
    proposal: ProposalSettings = ProposalSettings()
    practice: PracticeSettings = PracticeSettings()
    from_share: float = Field(0.25, gt=0, le=1)  # of each network's steps, when it goes on from a model
    horizon: int = Field(25, ge=5, le=100, multiple_of=5)  # steps that the search looks ahead
    unit_m: PositiveFloat | None = None  # a pusher's metres, or metres a second, in an action of 1 that has no unit
    lift: bool = False  # add a carried object's height to its state, for a gripper seen from the side or at a slant
    memory_rows: int = Field(40_000, ge=100)
    agent: dict[str, Any] = Field({})  # stored with the model as its agent's settings
