"""Keeping the guard off Fast DDS's shared memory.

A sender there takes a lock of each subscriber's. A subscriber that is killed or suspended while it holds that lock
blocks the sender for a second or more: just when the guard has a stop to send. UDP never waits for anyone.
"""

import os
from pathlib import Path

from rclpy.utilities import get_rmw_implementation_identifier

OWN_SET_UP = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE", "ROS_STATIC_PEERS")


def avoid_shared_memory() -> None:
    """Call before `rclpy.init`. A user's own DDS set-up is left as it is."""
    os.environ.setdefault("FASTDDS_BUILTIN_TRANSPORTS", "UDPv4")
    if (
        os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST"  # which adds shared memory regardless
        and os.environ.get("ROS_DISTRO") != "humble"
        and not any(map(os.environ.get, OWN_SET_UP))
        and "fastrtps" in get_rmw_implementation_identifier()
    ):
        profile = str(Path(__file__).with_name("loopback.xml"))
        os.environ |= dict.fromkeys(OWN_SET_UP[:2], profile) | {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT"}


def uses_shared_memory() -> bool:
    maps = Path("/proc/self/maps")
    return maps.exists() and any(name in maps.read_text() for name in ("/dev/shm/fastrtps_", "/dev/shm/fastdds_"))
