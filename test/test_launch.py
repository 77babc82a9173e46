"""The launch file under launch_pytest. These need a ROS installation, with this package built and sourced."""

from pathlib import Path

import pytest

pytest.importorskip("launch_ros")
pytest.importorskip("launch_pytest")

import launch_pytest
from ament_index_python import get_packages_with_prefixes
from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription
from launch_pytest.actions import ReadyToTest
from std_srvs.srv import SetBool

from configwm_ros.client import Client

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.skipif("configwm_ros" not in get_packages_with_prefixes(), reason="not built with colcon")


def plan(**arguments):
    included = IncludeLaunchDescription(str(ROOT / "launch" / "plan.launch.py"), launch_arguments=arguments.items())
    return LaunchDescription([included, ReadyToTest()])


@launch_pytest.fixture
def live_demo(ros_domain):
    return plan()


@launch_pytest.fixture
def real_robot(ros_domain):
    return plan(model="push_t", robot=str(ROOT / "config" / "robots" / "simulator.yaml"))


@pytest.mark.launch(fixture=live_demo)
def test_one_query_moves_a_block_and_the_next_another():
    with Client() as client:
        client.until(lambda: client.truth)
        for name in ("blue block", "red block"):
            assert client.truth["errors"][name] > 1
            client.ask(f"the {name}")
            assert client.outcome() == "reached" and client.truth["errors"][name] < 1


@pytest.mark.launch(fixture=real_robot)
def test_a_real_robot_starts_disarmed_and_without_a_simulator():
    with Client() as client:
        client.ask("the red block")
        client.until(lambda: "disarmed" in client.statuses[-1])
        assert client.call(SetBool, "enable", data=True).success
        assert not client.truth
