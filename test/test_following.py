"""Positions and grips against joints that lag, sag, are blocked, or are falsely reported."""

import numpy as np
import pytest
from servos import TICK, Bench

from configwm_core.errors import InputError
from configwm_core.robot.description import Robot
from configwm_core.robot.guard import Guard

LIFT = {"name": "lift", "joint": "lift", "kind": "position", "unit": "rad", "low": -2, "high": 2, "max_rate": 1}
GRIP = {"name": "grip", "joint": "grip", "kind": "grip", "low": 0, "high": 1, "max_rate": 2}
START = [1.2, 0.8]


def robot(*channels):
    return Robot(commands=[{"topic": "c", "type": "Float64MultiArray", "channels": channels or (LIFT, GRIP)}])


def assert_no_jump(*commands):
    assert (np.abs(np.diff(np.vstack(commands), axis=0)) <= np.array([1, 2]) * TICK + 1e-9).all()


@pytest.mark.parametrize("rate_hz", [1, 10, 50, 200])
def test_a_second_publisher_keeps_the_guard_from_arming(rate_hz):
    guard = Guard(robot())
    samples = [(now, START) for now in np.arange(0, 3, TICK)] + [(now, [0, 0]) for now in np.arange(0, 3, 1 / rate_hz)]
    for now, angles in sorted(samples):
        guard.observe(["lift", "grip"], angles, [], now)
    with pytest.raises(InputError, match=r"lift, grip jumps back and forth .* second publisher"):
        guard.arm(3)
    for now in np.arange(3, 5, TICK):
        guard.observe(["lift", "grip"], START, [], now)
    guard.arm(5)


@pytest.mark.parametrize("phase", range(5))
def test_a_second_publisher_that_starts_in_mid_motion_is_a_fault_without_a_jump(phase):
    bench = Bench(robot(), START)
    before = bench.run(0.2, [2, 0.2])
    ticks = iter(range(phase, 1000))
    after = bench.run(2, [2, 0.2], every_tick=lambda: next(ticks) % 5 or bench.observe([0, 0]))
    assert "second publisher" in bench.guard.reason and bench.guard.is_quiet
    assert_no_jump(START, before, after)
    assert after[:, 0].min() > 1.3


@pytest.mark.parametrize("false", [[0, 0], [1.25, 0.82], [-1e9, 1e9]])
@pytest.mark.parametrize("tick", range(22))
def test_no_single_sample_moves_a_start_or_a_stop(tick, false):
    bench, ticks = Bench(robot(), START), iter(range(1000))

    def glitch():
        if next(ticks) == tick:
            bench.observe(false)

    bench.run(0.04, every_tick=glitch)
    driven = bench.run(0.3, [1.3, 0.7], glitch)
    bench.guard.disarm()
    stopped = bench.run(1, every_tick=glitch)
    assert_no_jump(START, driven, stopped)
    assert stopped[-1] == pytest.approx([1.3, 0.7]) and bench.guard.reason == "disarmed"


def test_one_sample_is_not_enough_to_arm():
    guard = Guard(robot())
    guard.observe(["lift", "grip"], [0, 0], [], 0)
    assert "no fresh state" in guard.refusal(0)


def test_two_publishers_may_cover_different_joints():
    guard = Guard(robot())
    for now in np.arange(0, 2, TICK):
        guard.observe(["lift"], [1.2], [], now)
        guard.observe(["wheel", "grip"], [0, 0.8], [], now)
    guard.arm(2)


def test_brisk_play_is_not_taken_for_a_second_publisher():
    bench, rng = Bench(robot(LIFT | {"max_rate": 4}, GRIP), START, lag_s=0.02), np.random.default_rng(0)
    for _ in range(100):
        bench.run(0.06, rng.uniform([-2, 0], [2, 1]))
    assert bench.guard.token == bench.token


@pytest.mark.parametrize(
    ("changes", "limit"),
    [({}, 0.25), ({"max_following_error": 0.1}, 0.1), ({"unit": "1"}, 0.4), ({"max_rate": 9}, 0.25)],
)
def test_a_blocked_joint_is_a_fault_and_is_relieved(changes, limit):
    bench = Bench(robot(LIFT | changes), [0])
    bench.servos.walls[1] = 0.3
    commands = bench.run(3, [2])
    assert commands.max() <= 0.3 + limit + 1e-9 and commands[-1, 0] <= 0.3 + limit / 2
    assert "lift does not follow" in bench.guard.reason and bench.guard.is_quiet
    bench.arm()
    assert bench.run(1, [0])[-1] == pytest.approx(0)


def test_a_slow_joint_is_waited_for():
    bench = Bench(robot(LIFT | {"max_rate": 5}), [-2], lag_s=0.4, sag=0.035)
    assert bench.run(12, [2])[-1] == 2 and bench.guard.token == bench.token


def test_a_joint_that_is_torn_away_is_a_fault_at_once():
    bench = Bench(robot(LIFT), [1])
    bench.run(0.2, [1])
    bench.servos.walls[1] = 0
    assert (bench.run(0.1, [1]) == 1).all() and "does not follow" in bench.guard.reason


def test_a_dry_run_is_not_blocked():
    bench = Bench(robot(), START, dry_run=True)
    bench.servos.walls[:] = START
    assert bench.run(3, [0, 0])[-1] == pytest.approx([0, 0]) and bench.guard.token == bench.token


@pytest.mark.parametrize("max_rate", [2, None])
def test_an_idle_gripper_starts_where_it_is_and_opens_and_closes_fully(max_rate):
    bench = Bench(robot(GRIP | {"max_rate": max_rate}), [0.8])
    closing = bench.run(0.8, [0])
    assert closing[0, 0] >= 0.72 - 1e-9 and closing[-1] == 0
    assert bench.run(0.8, [1])[-1] == 1


@pytest.mark.parametrize(("start", "wish", "wall"), [(1, 0, 0), (0, 1, 1)])
@pytest.mark.parametrize("stop_after_s", [0.4, 2])
def test_a_grasp_is_no_fault_and_its_squeeze_is_bounded_and_kept(start, wish, wall, stop_after_s):
    bench = Bench(robot(GRIP), [start])
    bench.servos.walls[wall] = 0.5
    assert np.abs(bench.run(stop_after_s, [wish]) - start).max() <= 0.7 + 1e-9
    assert bench.guard.token == bench.token
    for _ in range(3):
        bench.guard.disarm()
        held = bench.run(2)[-1:]
        bench.arm()
        squeeze = np.abs(np.vstack([held, bench.run(1, [wish])]) - start) - 0.5
        assert squeeze == pytest.approx(0.06, abs=0.011)
    bench.servos.walls[:, 0] = -np.inf, np.inf  # the object is taken out
    assert bench.run(1, [wish])[-1] == wish


@pytest.mark.parametrize("sag", [0.017, 0.035, 0.12])
def test_stopping_and_arming_again_does_not_lower_a_sagging_arm(sag):
    bench, heights = Bench(robot(LIFT), [1], sag=sag), []
    bench.run(1, [1])
    for _ in range(6):
        bench.guard.disarm()
        bench.run(1.5)
        heights.append(bench.servos.angles[0])
        bench.arm()
        bench.run(0.5, bench.servos.command)
    assert np.ptp(heights) < 2e-3 and heights[-1] > 1 - sag - (0.04 if sag > 0.1 else 1e-3)


def test_what_someone_else_moved_starts_anew():
    bench = Bench(robot(), START)
    bench.run(0.5, START)
    bench.run(2)
    bench.servos.command = np.array([1.1, 0.3])
    bench.run(1)
    bench.arm()
    assert_no_jump([1.1, 0.3], np.round(bench.run(0.2, START), 3))


@pytest.mark.parametrize(
    ("grip", "angle", "reason"), [(GRIP | {"joint": None}, 0, "give it a 'joint'"), (GRIP, 60, "the same unit")]
)
def test_a_grip_that_cannot_start_from_its_joint_does_not_arm(grip, angle, reason):
    with pytest.raises(InputError, match=reason):
        Bench(robot(grip), [angle])
