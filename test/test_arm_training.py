"""From an arm's play to a model, and the verdicts on play that must not make one."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from arm_play import NeverGrasps, WithCylinder, record, show_cylinder

from configwm_core.agent import Agent
from configwm_core.data.dataset import Dataset
from configwm_core.errors import InputError
from configwm_core.learn.arm.fitting import Motion, fit_arm, fit_hand
from configwm_core.learn.arm.geometry import calibrate
from configwm_core.learn.arm.play import read_play
from configwm_core.learn.arm.report import Report
from configwm_core.learn.arm.resets import find_robot_moves
from configwm_core.learn.arm.train import fit_and_check
from configwm_core.learn.train import train
from configwm_core.model.arm_fit import read_fit
from configwm_core.practice import PRACTICE
from configwm_core.robot.choice import model_refusal
from configwm_core.robot.hand import Tool
from configwm_core.status import Status
from configwm_sim.so101 import SO101
from configwm_sim.so101.cameras import VIEWPOINTS

EPISODES = 6


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return record(tmp_path_factory.mktemp("play"), EPISODES)


@pytest.fixture(scope="module")
def play(dataset):
    return read_play([dataset])


def check(play):
    tool, report = Tool(play.robot), Report()
    fitted = fit_and_check(play, tool, find_robot_moves(play, tool), report)
    return report, fitted and fitted[1]


def with_centres(play, change):
    outlines = play.outlines["front"]
    return replace(play, outlines={"front": replace(outlines, centres=change(outlines.centres.copy()))})


@pytest.fixture(scope="module")
def trained(dataset, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    (folder / "quick.yaml").write_text("encoder: {steps: 700, frames: 1000}")
    return folder / "model", train([dataset.folder], folder / "model", folder / "quick.yaml")


def moves_it(model, env, seed):
    """The query of a `move` that it completes."""
    agent = Agent.load(model)
    image, info = env.reset(seed=seed, options={"task": "move"})
    agent.set_task(info["query"], info["goal_image"])
    while (plan := agent.step(image, joints=info["joints"])).status is Status.MOVING:
        image, *_, info = env.step(plan.actions[0])
    return plan.status is Status.REACHED and info["success"] and info["query"]


def test_play_becomes_a_model_that_moves_a_cube(trained):
    model, report = trained
    assert report["verdict"] == "ready" and report["calibration_error_mm"] < 5
    assert report == json.loads((model / "report.json").read_text())
    assert any("bowl was never picked up" in advice for advice in report["advice"])
    assert moves_it(model, SO101(), seed=0)


def test_an_object_that_was_only_shown_is_measured_and_moved_without_the_old_dataset(trained, tmp_path):
    model, shown = shutil.copytree(trained[0], tmp_path / "model"), show_cylinder(tmp_path / "shown").folder
    report = train([shown], model, start=model)
    assert report["parts"] == {"fit": "kept", "encoder": "continued"} and "set_aside" not in report, report
    old, new = read_fit(trained[0]), read_fit(model)
    *others, shape = new.shapes.values()
    assert shape.movable and (shape.width, shape.height) == pytest.approx((0.026, 0.03), abs=0.004)
    assert others == list(old.shapes.values()) and new.cameras == old.cameras
    assert moves_it(model, WithCylinder(), seed=1) == "the purple cylinder"


def test_other_play_is_fitted_anew_and_does_not_replace_a_better_model(trained, dataset, tmp_path, monkeypatch):
    monkeypatch.setattr("configwm_core.learn.view.FRAMES", 30)
    data = shutil.copytree(dataset.folder, tmp_path / "data", ignore=shutil.ignore_patterns("00000[3-9].npz"))
    old = shutil.copytree(trained[0], tmp_path / "old", ignore=shutil.ignore_patterns("training.json", "examples.npz"))
    (tmp_path / "brief.yaml").write_text("{from_share: 0.002, encoder: {frames: 200}}")
    report = train([data], old, tmp_path / "brief.yaml", start=old)
    assert report["parts"] == {"fit": "new", "encoder": "continued"} and report["moves"] < trained[1]["moves"]
    assert report["compared"]["release_error_mm"]["new"] < 6 and report["compared"]["encoder_error_px"]["new"] < 0.5
    assert report["worse"] == ["verdict"] and read_fit(old) == read_fit(trained[0])


def test_the_hand_finds_the_camera_the_sizes_and_the_grip(play):
    _, fit = check(play)
    projection = np.array(fit.cameras["front"])
    centre = -np.linalg.solve(projection[:, :3], projection[:, 3]) - [0, 0, fit.table]
    assert centre == pytest.approx(VIEWPOINTS["front"].position, abs=0.06)
    assert [shape.movable for shape in fit.shapes.values()] == [True, True, True, False]
    assert fit.shapes["red cube"].height == pytest.approx(0.025, abs=0.004)
    assert fit.grip.closed < fit.grip.empty < fit.grip.widest < fit.grip.open


def test_some_wrong_masks_do_not_spoil_the_calibration(play):
    def misplace(centres):
        centres[:1200, 0] = centres[:1200, 0, ::-1]
        return centres

    report, _ = check(with_centres(play, misplace))
    assert report.verdict != "unfit" and report.figures["calibration_error_mm"] < 5


def test_shuffled_actions_are_unfit(play):
    report, fit = check(replace(play, actions=np.random.default_rng(0).permutation(play.actions)))
    assert not fit and report.verdict == "unfit" and "does not follow the recorded commands" in report.problems[0]


@pytest.mark.parametrize(
    ("joint", "sign", "zero", "fault"),
    [
        (0, -1, 0, "shoulder_pan has the wrong sign"),
        (2, -1, 0, "elbow_flex has the wrong sign"),
        (4, -1, 0, "wrist_roll has the wrong sign"),
        (1, 1, 90, "shoulder_lift has its zero"),
        (2, 1, 20, "elbow_flex has its zero"),
    ],
)
def test_a_wrong_sign_or_zero_is_unfit_and_named(play, joint, sign, zero, fault):
    joints, actions = play.joints.copy(), play.actions.copy()
    for angles in (joints, actions):
        angles[:, joint] = sign * angles[:, joint] + np.radians(zero)
    report, fit = check(replace(play, joints=joints, actions=actions))
    assert not fit and report.problems[0].startswith(fault)


@pytest.mark.parametrize(("episode", "shift"), [(3, 0.06), (3, 0.3), (5, 0.1), (1, 0.1)])
def test_a_camera_that_moved_is_unfit(play, episode, shift):
    def bump(centres):
        centres[601 * episode :, :, 0] += shift
        return centres

    report, fit = check(with_centres(play, bump))
    assert not fit and report.problems[0].startswith("the camera 'front' moved")


def test_few_moves_are_for_practice_only(play):
    report, fit = check(replace(play, episodes=play.episodes[3:]))
    assert report.verdict == "practice", report.problems
    assert fit and "moves were found" in report.problems[0]


def test_play_without_a_grasp_is_unfit_and_never_drives(tmp_path):
    report = train([record(tmp_path / "data", 2, NeverGrasps).folder], tmp_path / "model")
    assert report["verdict"] == "unfit" and "only 0 moves" in report["problems"][0]
    assert "unfit" in model_refusal(str(tmp_path / "model"))
    with pytest.raises(InputError, match="unfit: only 0 moves"):
        Agent.load(tmp_path / "model")


def test_slow_practice_does_not_slow_the_skill_down(play, monkeypatch):
    tool, is_late = Tool(play.robot), np.arange(len(play.joints)) >= play.episodes[1][2].start
    found = find_robot_moves(play, tool)
    geometry = calibrate(play, tool, found, found.moves)
    motion = Motion(play, fit_hand(play, tool, found.moves, geometry))
    usual = fit_arm(motion, found, geometry).skill.speed
    motion.commanded[is_late] /= 4
    assert fit_arm(motion, found, geometry).skill.speed < 0.8 * usual
    monkeypatch.setattr(Dataset, "task", lambda _, number: PRACTICE if number else "")
    assert fit_arm(motion, found, geometry).skill.speed == pytest.approx(usual, rel=0.15)
