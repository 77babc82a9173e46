"""`configwm inspect` on an arm's play."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from bags import channel, grey, urdf

from configwm_core.data.dataset import Dataset, Episode, Header, Labels
from configwm_core.data.inspection import Survey
from configwm_core.data.problems import problems
from configwm_core.robot.description import Robot
from configwm_ros.cli import inspect_command

CHANNELS = [channel("pan"), channel("elbow"), channel("grip", "grip") | {"low": 0, "high": 1}]
ROBOT = Robot(
    arm={"tool_frame": "tool", "urdf": urdf()},
    commands=[{"topic": "/arm", "type": "Float64MultiArray", "channels": CHANNELS}],
)
STEPS = 600


def play():
    """Short moves over a tenth of the joints' range, long pauses, slow servos, and a grip that stops at its object."""
    rng, kinematics = np.random.default_rng(0), ROBOT.arm.kinematics()
    targets = rng.uniform([-0.35, -0.35, 0], [0.35, 0.35, 1], (STEPS // 15, 3)).repeat(15, 0)
    actions = np.array([targets[max(step - 2, 0) : step + 1].mean(0) for step in range(STEPS)])
    joints = np.maximum(actions[np.clip(np.arange(STEPS + 1) - 3, 0, None)] - 0.03, [-3, -3, 0.3])
    hands = np.array([kinematics.pose(angles[:2])[:2, 3] for angles in joints])
    centres = np.round(16 * (16 + 80 * (hands - hands.mean(0)))).astype(int).tolist()
    frames = np.array([cv2.circle(grey(30), centre, 80, (255,), -1, cv2.LINE_AA, 4) for centre in centres])
    return Episode(frames, actions, joints=joints)


def dataset_of(folder, episode, robot=ROBOT):
    dataset = Dataset.create(folder, Header(action=robot.action, robot=robot))
    dataset.write_episode(0, episode)
    return dataset


def faults(dataset):
    """All but that one minute is too little."""
    survey = Survey.of(dataset)
    too_short, *others = problems(survey.figures(), survey)
    assert too_short.startswith("only 1.0 minutes")
    return others


def test_a_persons_play_has_no_problems(tmp_path):
    dataset, masks = dataset_of(tmp_path, play()), np.zeros((STEPS + 1, 2, 8, 8), np.uint8)
    masks[:300, 0, 1, 1] = masks[300:, 0, 5, 5] = masks[:, 1, 3, 3] = 255
    dataset.write_labels(0, Labels(masks, ("cube", "bowl")))
    assert not faults(dataset)
    found = Survey.of(dataset).figures()
    assert found["idle"] > 0.7 and found["delay_s"] == pytest.approx(0, abs=0.03)


@pytest.mark.parametrize(
    ("spoil", "expected"),
    [
        (lambda actions: actions * [1, -1, 1], ["elbow moves against"]),
        (lambda actions: actions[:, [1, 0, 2]], ["pan does not", "elbow does not"]),
        (lambda actions: np.add(actions, [0.3, 0, 0]), ["pan is typically"]),
        (lambda actions: actions * [1, 1, 0], ["grip never opens"]),
    ],
)
def test_joints_must_follow_their_commands(tmp_path, spoil, expected):
    episode = play()
    found = faults(dataset_of(tmp_path, replace(episode, actions=spoil(episode.actions))))
    assert [" ".join(fault.split()[:3]) for fault in found] == expected


def test_a_hand_must_follow_its_twist(tmp_path):
    channels = [{"name": name, "field": f"linear.{name}", "unit": "m/s"} for name in "xy"]
    robot = Robot(arm={"pose_topic": "/pose"}, commands=[{"topic": "/servo", "type": "Twist", "channels": channels}])
    episode = play()
    poses = np.c_[episode.joints[:, :2], np.zeros((STEPS + 1, 4)), np.ones(STEPS + 1)]
    twists = np.diff(poses[:, :2], axis=0) * [10, -10]
    (fault,) = faults(dataset_of(tmp_path, Episode(episode.frames, twists, poses=poses), robot))
    assert fault.startswith("the hand's y moves against")


def test_each_fixed_camera_is_compared_with_the_joint_states(tmp_path, capsys):
    robot = Robot(arm=ROBOT.arm, commands=ROBOT.commands, cameras={"front": {}, "top": {"topic": "/top"}})
    episode = play()
    dataset_of(tmp_path, replace(episode, views={"top": np.roll(episode.frames, 2, 0)}), robot)
    inspect_command.run(tmp_path, as_json=True)
    _, fault = json.loads(capsys.readouterr().out)["problems"]
    assert fault.startswith("in the camera 'top', motion comes 0.2")


def test_a_frozen_camera_is_found_although_it_is_late(tmp_path):
    episode = play()
    frames = np.roll(episode.frames, 2, 0)
    frames[STEPS // 2 :] = frames[STEPS // 2]
    frozen, late = faults(dataset_of(tmp_path, replace(episode, frames=frames)))
    assert frozen.startswith("the picture stays the same") and late.startswith("motion comes 0.2")
