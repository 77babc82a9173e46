"""One planner with a simulated arm in real time: its markers, and its runs through a full disk and a kill."""

import json
import os
import resource
from pathlib import Path

import numpy as np
import pytest
import yaml

pytest.importorskip("rclpy")

from rig import running, with_parameters
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

import configwm_sim
from configwm_core.data.dataset import Dataset
from configwm_core.data.importing import import_data
from configwm_core.data.sources.take import ImportSettings
from configwm_core.trace.folder import runs_in
from configwm_core.trace.replay import replay
from configwm_ros.graph import plan_graph

CONFIG = Path(__file__).parents[1] / "config"


def places(array, namespace):
    return {it.text: (it.pose.position.x, it.pose.position.y) for it in array.markers if it.ns == namespace}


def drive(rig, query):
    """Until the guard has sent one and a half seconds of commands."""
    rig.until_quiet()
    rig.commands.clear()
    rig.ask(query)
    rig.until(lambda: len(rig.commands) > 75 or rig.status != "moving")
    assert rig.status == "moving", rig.statuses[-3:]


def test_markers_and_runs(ros_domain, tmp_path):
    folder, arrays = Path(os.environ["ROS_HOME"], "configwm", "runs"), []
    specs = with_parameters(plan_graph(world="so101"), sim={"task": "move", "rate_hz": 20.0})
    with running(specs, Float64MultiArray, quiet=True) as rig:
        world = configwm_sim.make("so101")
        info, planner = world.reset(seed=0, options={"task": "move"})[1], rig.nodes.processes["planner"]
        world.close()
        name = info["query"].removeprefix("the ")
        rig.node.create_subscription(MarkerArray, "objects", arrays.append, 1)
        rig.until(lambda: arrays and name in places(arrays[-1], "objects") and "ready" in "".join(rig.statuses))
        for seen, place in places(arrays[-1], "objects").items():
            np.testing.assert_allclose(place, info["positions"][seen][:2], atol=0.015)
        drive(rig, info["query"])
        np.testing.assert_allclose(places(arrays[-1], "goals")[name], info["goals"][name][:2], atol=0.015)
        assert {marker.header.frame_id for marker in arrays[-1].markers} == {"base_link"}
        rig.call(Trigger, "cancel")
        sent = np.array([command.data for _, command in rig.commands])
        topics = {topic for topic, _ in rig.node.get_topic_names_and_types()}

        rig.until_quiet()
        resource.prlimit(planner.pid, resource.RLIMIT_FSIZE, (100, resource.RLIM_INFINITY))  # as on a full disk
        drive(rig, info["query"])
        rig.call(Trigger, "cancel")
        resource.prlimit(planner.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)

        drive(rig, info["query"])
        planner.kill()

    (whole, _), (killed, _) = runs_in(folder)
    assert [replay(path, tmp_path)["cause"] for path in (whole, killed)] == ["cancelled", "interrupted"]
    import_data([whole], tmp_path / "data", ImportSettings())
    episode = (dataset := Dataset(tmp_path / "data")).episode(dataset.numbers()[0])
    assert episode.task == info["query"] and len(episode.joints) == len(episode.frames)
    assert np.abs(episode.actions[:, None] - sent).max(2).min(1).max() < 0.05

    displays = yaml.safe_load((CONFIG / "configwm.rviz").read_text())["Visualization Manager"]["Displays"]
    panels = json.loads((CONFIG / "configwm.foxglove.json").read_text())["configById"]
    shown = {display["Topic"]["Value"] for display in displays if "Topic" in display}
    assert {*shown, *panels["3D!objects"]["topics"], panels["Image!view"]["imageMode"]["imageTopic"]} <= topics


def test_the_launch_argument_turns_traces_off():
    assert "trace.enabled:=false" in plan_graph(trace=False)[0].ros_arguments
