"""The launch file under launch_pytest. These need a ROS installation, with this package built and sourced."""

import asyncio
from pathlib import Path

import pytest

pytest.importorskip("launch_ros")
pytest.importorskip("launch_pytest")

import launch_pytest
from ament_index_python import get_packages_with_prefixes
from launch import LaunchDescription, LaunchDescriptionSource, LaunchService
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, OpaqueFunction
from launch_pytest.actions import ReadyToTest
from std_srvs.srv import SetBool

from configwm_ros.client import Client
from configwm_ros.launching import describe

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.skipif("configwm_ros" not in get_packages_with_prefixes(), reason="not built with colcon")


BRINGUP = {"world": "warehouse.sdf", "mode": "auto", "speed": "fast", "device": "/dev/ttyUSB0"}


def declared(arguments):
    return [DeclareLaunchArgument(name, default_value=value) for name, value in arguments.items()]


def plan(*before, **arguments):
    included = IncludeLaunchDescription(str(ROOT / "launch" / "plan.launch.py"), launch_arguments=arguments.items())
    return LaunchDescription([*before, included, ReadyToTest()])


@launch_pytest.fixture
def live_demo(ros_domain):
    return plan()


@launch_pytest.fixture
def real_robot(ros_domain):
    return plan(*declared(BRINGUP), model="push_t", robot=str(ROOT / "config" / "robots" / "simulator.yaml"))


@pytest.mark.launch(fixture=live_demo)
def test_one_query_moves_a_block_and_the_next_another():
    with Client() as client:
        client.until(lambda: client.truth)
        for name in ("blue block", "red block"):
            assert client.truth["errors"][name] > 1
            client.ask(f"the {name}")
            assert client.outcome() == "reached" and client.truth["errors"][name] < 1


@pytest.mark.launch(fixture=real_robot)
def test_a_real_robot_in_a_bringup_starts_disarmed_and_without_a_simulator():
    with Client() as client:
        client.ask("the red block")
        client.until(lambda: "disarmed" in client.statuses[-1])
        assert client.call(SetBool, "enable", data=True).success
        assert not client.truth


def include(*, before=(), after=(), **passed):
    """Run a launch file that starts nothing, inside a bringup. Returns the exit status and its graph's arguments."""
    seen = {}

    def graph(model="", world="", seed=0, device="", dry_run=False, use_sim_time=False):
        seen.update(model=model, world=world, seed=seed, device=device, dry_run=dry_run, use_sim_time=use_sim_time)
        return []

    included = IncludeLaunchDescription(LaunchDescriptionSource(describe(graph)), launch_arguments=passed.items())
    asyncio.set_event_loop(asyncio.new_event_loop())  # launch_pytest clears it, and Python 3.14 makes no new one
    service = LaunchService()
    service.include_launch_description(LaunchDescription([*before, included, *after]))
    return service.run(), seen


def test_only_passed_arguments_count_beside_dry_run_and_sim_time(ros_domain):
    status, seen = include(before=declared(BRINGUP | {"dry_run": "true", "use_sim_time": "true"}), seed="3")
    assert status == 0
    assert seen == {"model": "", "world": "", "seed": 3, "device": "", "dry_run": True, "use_sim_time": True}


def test_a_misspelt_argument_that_is_passed_ends_the_launch(ros_domain):
    assert include(dryrun="true") == (1, {})


def test_our_defaults_do_not_become_the_bringups(ros_domain):
    worlds = []
    read = OpaqueFunction(function=lambda context: worlds.append(context.launch_configurations["world"]))
    include(after=[*declared(BRINGUP), read])
    assert worlds == ["warehouse.sdf"]
