"""The words in which the agent and the nodes say what they are doing."""

from enum import Enum


class Status(str, Enum):
    IDLE = "idle"
    MOVING = "moving"
    REACHED = "reached"
    STALLED = "stalled"
    TIMED_OUT = "timed_out"
    TARGET_LOST = "target_lost"
    UNKNOWN_QUERY = "unknown_query"
    CANCELLED = "cancelled"
    FAULT = "fault"

    def __str__(self) -> str:
        return self.value
