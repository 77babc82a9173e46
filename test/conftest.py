"""What all tests share. Every ROS process that they start stays on this machine, in a domain of its own."""

import itertools
import os

import pytest

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ |= {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_STATIC_PEERS": "", "ROS_DOMAIN_ID": "19"}
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"

_domains = itertools.count(os.getpid() * 7)


@pytest.fixture
def ros_domain(monkeypatch, tmp_path):
    """A fresh ROS domain and ROS_HOME for this test and the processes that it starts. Skips without rclpy."""
    pytest.importorskip("rclpy")
    domain = 20 + next(_domains) % 80
    monkeypatch.setenv("ROS_DOMAIN_ID", str(domain))
    monkeypatch.setenv("ROS_HOME", str(tmp_path / "ros_home"))
    return domain
