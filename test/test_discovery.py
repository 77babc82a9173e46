"""Our DDS profile, and the check for a running guard."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("rclpy")

from rig import ROBOTS
from std_srvs.srv import SetBool

from configwm_ros.client import Client
from configwm_ros.graph import NodeSpec, Running
from configwm_ros.wiring.dds import PROFILE_VARIABLES, listens_first, our_profile

OWN_PROFILE = str(ROBOTS.parent / "fastdds.xml")
GUARD = NodeSpec("guard", {"robot": str(ROBOTS / "base_twist.yaml")})


def check():
    command = [sys.executable, "-m", "configwm_ros.wiring.guard_check"]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize("own", ["FASTRTPS_DEFAULT_PROFILES_FILE", "ROS_DISCOVERY_SERVER", "a file"])
def test_a_users_own_set_up_is_left_alone(monkeypatch, tmp_path, own):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FASTDDS_BUILTIN_TRANSPORTS", "DEFAULT")
    if own == "a file":
        Path("DEFAULT_FASTRTPS_PROFILES.xml").touch()
    else:
        monkeypatch.setenv(own, "theirs")
    before = dict(os.environ)
    with our_profile(shared_memory=False):
        assert os.environ == before and not listens_first()


def test_child_processes_do_not_inherit_our_profile():
    with our_profile():
        assert Path(os.environ[PROFILE_VARIABLES[0]]).is_file()
    assert not os.environ.keys() & set(PROFILE_VARIABLES)


def test_the_check_finds_a_guard_that_seldom_announces_itself(ros_domain, monkeypatch):
    alone = check()
    assert (alone.returncode, alone.stderr) == (0, "")
    with Client() as client:
        monkeypatch.setenv(PROFILE_VARIABLES[0], OWN_PROFILE)
        with Running([GUARD]):
            monkeypatch.delenv(PROFILE_VARIABLES[0])
            client.call(SetBool, "enable", data=False)
            assert "already running (/configwm/guard)" in check().stderr
