import threading
from pathlib import Path

import numpy as np
import pytest

from configwm_core.data.recording import COMPRESSED, MAX_WAITING_FRAMES, About, Recording
from configwm_core.errors import InputError
from configwm_core.robot.description import Robot, load_robot
from configwm_core.robot.explore import YAW, Explorer, X, Y

ROBOTS = Path(__file__).parents[1] / "config" / "robots"
TICK_S, LAG_TICKS = 0.05, 4


def base(*fields, odometry="/odom"):
    channels = [{"name": field, "field": field, "low": -0.5, "high": 0.5, "max_rate": 1} for field in fields]
    return Robot(commands=[{"topic": "/base", "type": "Twist", "channels": channels}], odometry=odometry)


def explore(robot, state, move, workspace=""):
    """Five minutes of a robot whose state arrives late, and whose commands change no faster than allowed."""
    explorer, states = Explorer(robot, workspace, np.random.default_rng(0)), [state] * LAG_TICKS
    rates = np.array([(axis.max_rate or np.inf) * TICK_S for axis in robot.axes])
    sent = robot.action.rest(np.resize(list(state.values()), len(rates)))
    for now in np.arange(0, 300, TICK_S):
        explorer.observe(states[-LAG_TICKS], now - LAG_TICKS * TICK_S)
        assert not explorer.refusal(now)
        sent = np.clip(explorer.action(now), sent - rates, sent + rates)
        states.append(move(states[-1], sent))
    return np.ptp([list(state.values()) for state in states], axis=0)


@pytest.mark.parametrize(
    "fields", [("linear.x", "angular.z"), ("linear.x", "linear.y"), ("linear.x", "linear.y", "angular.z")]
)
def test_a_base_covers_its_workspace_and_never_leaves_it(fields):
    def move(state, sent):
        speed = dict(zip(fields, TICK_S * sent, strict=True))
        way = complex(speed["linear.x"], speed.get("linear.y", 0)) * np.exp(1j * state[YAW])
        return {X: state[X] + way.real, Y: state[Y] + way.imag, YAW: state[YAW] + speed.get("angular.z", 0)}

    spans = explore(base(*fields), {X: 1.0, Y: 0.0, YAW: 1.0}, move, "0, 2, -0.5, 0.5")
    assert spans[0] > 0.8 and spans[1] > 0.4


@pytest.mark.parametrize("name", ["forward_velocity.yaml", "joint_trajectory.yaml"])
def test_an_arm_stays_within_its_limits(name):
    robot = load_robot(ROBOTS / name)

    def move(state, sent):
        pairs = zip(robot.axes, sent, strict=True)
        return {a.joint: state[a.joint] + TICK_S * v if a.kind == "velocity" else v for a, v in pairs if a.joint}

    start = {a.joint: np.mean(a.bounds if a.is_bounded else (a.low, a.high)) for a in robot.axes if a.joint}
    assert explore(robot, start, move)[:2].min() > 0.3


@pytest.mark.parametrize(
    ("robot", "workspace", "reason"),
    [
        (base("linear.x", "angular.z", odometry=None), "0,1,0,1", "needs 'odometry'"),
        (base("linear.x", "linear.z"), "0,1,0,1", "cannot keep linear.z"),
        (base("linear.x"), "0,1,0,1", "linear.y or angular.z"),
        (load_robot(ROBOTS / "forward_effort.yaml"), "", "cannot keep"),
        *[(base("linear.x", "linear.y"), text, "workspace:=") for text in ("", "1,0,0,1", "0,inf,0,1", "0,nan,0,1")],
    ],
)
def test_what_cannot_be_checked_is_refused(robot, workspace, reason):
    with pytest.raises(InputError, match=reason):
        Explorer(robot, workspace, np.random.default_rng(0))


def test_a_stalled_disk_drops_and_counts_frames_but_keeps_commands(tmp_path):
    recording, stall = Recording(tmp_path, About(robot=base("linear.x")), 0), threading.Event()
    recording.add("/base", "geometry_msgs/msg/Twist", 0, lambda: stall.wait() and b"")
    for _ in range(50):
        recording.add("/camera", COMPRESSED, 0, bytes)
        recording.add("/base", "geometry_msgs/msg/Twist", 0, bytes)
    stall.set()
    recording.finish()
    assert recording.written == {"/base": 51, "/camera": MAX_WAITING_FRAMES}
    assert recording.overflowed == 50 - MAX_WAITING_FRAMES


def test_recording_does_not_start_on_a_nearly_full_disk(tmp_path):
    with pytest.raises(OSError, match="is free"):
        Recording(tmp_path, About(robot=base("linear.x")), 1e12)
    assert not list(tmp_path.iterdir())
