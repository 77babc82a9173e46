"""The guard's guarantees, with time as an argument."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from configwm_core.errors import InputError
from configwm_core.robot.description import Robot
from configwm_core.robot.guard import MAX_BRAKING_S, Guard, TimedPlan

TICK = 0.02
VELOCITY = {"name": "v", "low": -0.2, "high": 0.2}
POSITION = {"name": "p", "kind": "position", "joint": "p", "low": 0.5, "high": 2, "max_rate": 1}
TORQUE = {"name": "t", "kind": "torque", "joint": "t", "damping": 0.5}
GRIP = {"name": "g", "kind": "grip", "low": 0, "high": 1}


def make(*channels, timeout=0.5):
    command = {"topic": "c", "type": "Float64MultiArray", "channels": channels, "driver_timeout_s": timeout}
    return Guard(Robot(commands=[command]))


def report(guard, *state):
    """Often enough to be believed."""
    for _ in range(5):
        guard.observe(*state)


def armed(*channels, angle=1.0):
    guard = make(*channels)
    report(guard, "ptv", [angle] * 3, [0] * 3, 0)
    guard.overhear(0, np.full(len(channels), 0.7))
    guard.arm(0)
    return guard


def plan(guard, rows, now, age=0.0):
    guard.accept(TimedPlan(guard.token, np.array(rows, float), now - age, now), now)


def test_it_starts_disarmed_and_silent():
    guard = make(VELOCITY)
    plan(guard, [[0.1]], 0)
    assert guard.command(0) is None


@pytest.mark.parametrize("channel", [VELOCITY, TORQUE])
def test_velocity_and_torque_need_the_drivers_timeout(channel):
    guard = make(channel, timeout=None)
    report(guard, "t", [0], [0], 0)
    with pytest.raises(InputError, match="driver_timeout_s"):
        guard.arm(0)


def test_position_needs_joint_state_but_no_timeout():
    guard = make(POSITION, timeout=None)
    report(guard, ["other", "p"], [1, np.nan], [], 0)
    with pytest.raises(InputError, match="no fresh state of p"):
        guard.arm(0)
    report(guard, ["other", "p"], [0, 1], [], 0)
    guard.arm(0)
    assert guard.token


def test_rows_play_by_time_until_the_frame_is_too_old():
    guard = armed(VELOCITY)
    plan(guard, [[0.1], [0.15], *[[0.2]] * 50], 1, age=0.1)
    assert [guard.command(now)[0] for now in (1, 1.09, 1.11, 1.149, 1.151)] == [0.1, 0.1, 0.15, 0.15, 0]


def test_a_stop_is_a_burst_and_then_silence():
    guard = armed(VELOCITY)
    plan(guard, [[0.1]], 0)
    guard.command(0)
    plan(guard, [], 0.01)
    commands = [guard.command(0.01 + TICK * tick) for tick in range(50)]
    assert all(command == 0 for command in commands[:15])
    assert all(command is None for command in commands[17:])


def test_the_stop_is_sent_even_after_the_guard_itself_was_suspended():
    guard = armed(VELOCITY)
    plan(guard, [[0.1]], 0)
    guard.command(0)
    plan(guard, [[0.1]], 100)
    assert guard.command(100) == 0


def test_a_short_gap_pauses_and_a_long_one_ends_the_task():
    guard = armed(VELOCITY)
    token = guard.token
    for now, expected in ((0, 0.1), (1, 0.1), (2.3, 0)):
        guard.accept(TimedPlan(token, np.array([[0.1]]), now, now), now)
        assert guard.command(now) == expected
    assert guard.token not in ("", token)


def test_plans_that_all_come_too_late_end_the_task():
    guard = armed(VELOCITY)
    token = guard.token
    for now in np.arange(0, 1.5, 0.1):
        plan(guard, [[0.1]], now, age=0.3)
        assert guard.command(now) is None
    assert guard.token != token


def stream(guard, frames, delay_s):
    """Plan from the frames taken at these times. Returns how many of the plans found the robot paused."""
    pauses = 0
    for count, taken in enumerate(frames):
        pauses += count > 0 and guard.command(taken + delay_s)[0] == 0
        plan(guard, [[0.1]], taken + delay_s, age=delay_s)
        assert guard.command(taken + delay_s) == 0.1
    return pauses


@pytest.mark.parametrize(("rate_hz", "delay_s"), [(20, 0.01), (30, 0.01), (30, 0.05), (60, 0.08), (200, 0)])
@pytest.mark.parametrize("count", [4, 1000])
def test_quick_plans_that_end_are_stopped_within_150_ms(rate_hz, delay_s, count):
    guard, frames = armed(VELOCITY), np.arange(count) / rate_hz
    assert not stream(guard, frames, delay_s)
    assert guard.command(frames[-1] + 0.14) == 0


@pytest.mark.parametrize(("rate_hz", "delay_s"), [(15, 0.08), (15, 0), (10, 0.01), (30, 0.15), (30, 0.01)])
def test_jitter_and_a_first_dropped_frame_cause_no_pause(rate_hz, delay_s):
    frames = np.arange(300) / rate_hz + np.random.default_rng(0).uniform(0, 0.01, 300)
    assert not stream(guard := armed(VELOCITY), np.delete(frames, 100), delay_s)
    assert guard.deadline <= frames[-1] + guard.robot.max_age_s + 1e-9


@pytest.mark.parametrize(("delay_s", "more_pauses"), [(0.16, 0), (0.02, 2)])
def test_a_camera_that_drops_a_fifth_of_its_frames_is_given_the_time(delay_s, more_pauses):
    frames = np.flatnonzero(np.random.default_rng(0).random(1000) > 0.2) / 30
    guard = armed(VELOCITY)
    too_long = (np.diff(frames) + delay_s > guard.robot.max_age_s).sum()
    assert stream(guard, frames, delay_s) <= too_long + more_pauses


def test_a_late_plan_pauses_once_and_is_allowed_for_until_it_is_forgotten():
    guard, frames = armed(VELOCITY), np.delete(np.arange(100), np.r_[30:35, 60:65]) / 30
    assert stream(guard, frames, 0.01) == 1
    assert not stream(guard, np.arange(100, 501) / 30, 0.01)
    assert guard.deadline < 500 / 30 + 0.15


@pytest.mark.parametrize(("gap_s", "goes_on"), [(1.24, True), (1.26, False)])
def test_a_quick_pace_ends_no_task_sooner(gap_s, goes_on):
    guard = armed(VELOCITY)
    token = guard.token
    stream(guard, np.arange(31) / 30, 0)
    guard.command(1 + gap_s)
    assert (guard.token == token) == goes_on


def test_the_wait_between_tasks_is_no_pace_and_a_camera_may_have_become_slower():
    guard = armed(VELOCITY)
    stream(guard, np.arange(31) / 30, 0)
    plan(guard, [], 1)
    plan(guard, [[0.1]], 9)
    assert guard.deadline < 9.15
    plan(guard, [], 9)
    assert not stream(guard, 20 + np.arange(30) / 30, 0.18)


def test_lockstep_has_no_pace():
    guard = Guard(make(VELOCITY).robot.model_copy(update={"max_age_s": 120}), lockstep=True)
    guard.arm(0)
    stream(guard, np.arange(31) / 30, 0)
    assert guard.command(100) == 0.1


@pytest.mark.parametrize(("grip", "step"), [(GRIP, 4 * TICK), (GRIP | {"max_rate": 1}, TICK)])
def test_a_grip_without_a_joint_starts_from_the_last_command_that_was_heard(grip, step):
    guard = make(VELOCITY, grip)
    with pytest.raises(InputError, match=r"give it a 'joint' .* or send it a command between 0 and 1 on c"):
        guard.arm(0)
    for now, heard in ((0, 0.9), (9, 0.2)):
        guard.overhear(0, np.array([0.2, heard]))
        guard.arm(now)
        plan(guard, [[0, 0.5]], now)
        first = heard + np.sign(0.5 - heard) * step
        assert guard.command(now) == pytest.approx([0, first])
        guard.overhear(0, np.array([0, heard]))  # a late echo
        guard.disarm()
        assert [guard.command(now + wait_s)[1] for wait_s in (0.1, 1)] == pytest.approx([first] * 2)


def test_a_grip_command_far_outside_the_limits_is_no_start():
    guard = armed(GRIP)
    guard.overhear(0, np.array([255.0]))
    plan(guard, [[0.5]], 0)
    assert guard.command(0) is None and "its setting is not known" in guard.reason


def test_a_dry_run_needs_no_known_grip():
    guard = Guard(make(GRIP).robot, dry_run=True)
    guard.arm(0)
    plan(guard, [[0.3]], 0)
    assert guard.command(0) == 0.3


def test_arming_again_does_not_resume_a_task():
    guard = armed(VELOCITY)
    old = TimedPlan(guard.token, np.array([[0.1]]), 0, 0)
    guard.accept(old, 0)
    guard.disarm()
    guard.arm(0)
    guard.accept(old, 0)
    assert guard.command(0) is None


@pytest.mark.parametrize(("rows", "age"), [([[np.nan]], 0), ([[0], [np.inf]], 0), ([[0, 0]], 0), ([0], 0), ([[0]], -5)])
def test_a_bad_plan_is_a_fault(rows, age):
    guard = armed(VELOCITY)
    token = guard.token
    plan(guard, [[0.1]], 0)
    guard.command(0)
    plan(guard, rows, TICK, age)
    assert guard.command(TICK) == 0
    assert guard.token != token


def test_position_starts_from_the_measured_pose_and_holds_its_last_command():
    guard = armed(POSITION, GRIP, angle=0.0)  # outside its limits, too
    plan(guard, [[2, 0.7]], 0)
    assert guard.command(0) == pytest.approx([0.02, 0.7])
    report(guard, "p", [0.01], [], TICK)
    guard.disarm()
    assert guard.command(TICK) == pytest.approx([0.02, 0.7])
    report(guard, "p", [-0.3], [], 2 * TICK)  # the hold does not follow a sagging arm
    assert guard.command(2 * TICK) == pytest.approx([0.02, 0.7])


def test_position_starts_anew_after_someone_else_moved_the_arm():
    guard = armed(POSITION)
    plan(guard, [[2]], 0)
    guard.command(0)
    plan(guard, [], 0)
    assert [guard.command(now) is None for now in (0, 1, 2)] == [False, False, True]
    report(guard, "p", [0.6], [], 9)
    plan(guard, [[2]], 9)
    assert guard.command(9) == pytest.approx([0.62])


def test_stale_joint_state_is_a_fault_that_holds_the_last_command():
    guard = armed(POSITION, TORQUE)
    plan(guard, [[2, 1]], 0.2)
    last = guard.command(0.2)[0]
    assert guard.command(0.26) == pytest.approx([last, 0])
    assert "no fresh state of p, t" in guard.reason


def test_torque_brakes_until_the_joint_rests():
    guard, speed, now = armed(TORQUE), 4.0, 0.0
    plan(guard, [[1]], 0)
    last = guard.command(0)
    report(guard, "t", [0], [speed], 0)
    guard.disarm()
    while True:
        now += TICK
        guard.observe("t", [0], [speed], now)
        if (torque := guard.command(now)) is None:
            break
        assert -1 <= torque[0] <= 0
        speed, last = speed + 10 * torque[0] * TICK, torque
    assert abs(speed) <= 0.01 and last == 0 and now < MAX_BRAKING_S


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("channel", [VELOCITY, TORQUE])
def test_a_joint_pushed_at_its_limit_stays_inside_and_can_leave(channel, sign):
    name = channel["name"]
    guard = armed(channel | {"joint": name, "min_position": -0.3, "max_position": 0.3}, angle=0.0)
    angle = speed = 0.0
    for now in np.arange(0, 6, TICK):
        guard.observe(name, [angle], [speed], now)
        plan(guard, [[sign if now < 5 else -sign]], now)
        (command,) = guard.command(now)
        speed = command if channel is VELOCITY else speed + 10 * command * TICK
        angle += speed * TICK
        assert abs(angle) < 0.31
    assert sign * angle < 0.15


EVENTS = st.tuples(
    st.sampled_from(["plan", "plan", "plan", "old plan", "arm", "disarm", "fault", "wait"]),
    st.floats(0, 0.4),
    st.floats(allow_nan=True, allow_infinity=True),
)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(EVENTS, max_size=40))
def test_whatever_happens_motion_is_bounded_fresh_and_asked_for(events):
    guard, now, last, valid_until = armed(VELOCITY | {"max_rate": 1}), 0.0, 0.0, -1.0
    first = guard.token
    for event, seconds, value in events:
        now += seconds / 2
        if "plan" in event:
            token = first if event == "old plan" else guard.token
            guard.accept(TimedPlan(token, np.full((3, 1), value), now - seconds, now), now)
            if token and token == guard.token and now < now - seconds + 0.25:
                valid_until = now - seconds + 0.25
        elif event == "arm":
            guard.arm(now)
        elif event != "wait":
            getattr(guard, event)("told to")
            valid_until = -1.0
        command = guard.command(now)
        assert command is not None or last == 0
        if command is not None and command[0] != 0:
            assert now < valid_until and abs(command[0]) <= 0.2 and abs(command[0] - last) <= TICK + 1e-9
        last = 0.0 if command is None else command[0]
