"""The SO-101 arm at a table with three cubes and a bowl."""

from configwm_sim.so101.world import SO101

__all__ = ["SO101"]
