"""LeRobot datasets of an arm, with a robot file."""

import json

import cv2
import numpy as np
import pyarrow
import pytest
from bags import channel, episodes, grey, levels, urdf
from pyarrow import parquet

from configwm_core.data.dataset import Dataset
from configwm_core.data.importing import import_data
from configwm_core.data.sources.take import ImportSettings
from configwm_core.errors import InputError
from configwm_core.robot.description import Robot
from configwm_core.settings import validate

ROWS = np.arange(30)
MOTORS = {"gripper.pos": 25.0, "elbow.pos": -50.0, "pan.pos": 90.0}
CHANNELS = [channel("pan_joint"), channel("elbow"), channel("gripper_joint", "grip") | {"low": -0.2, "high": 1.8}]
CALIBRATION = {
    "pan": {"id": 1, "drive_mode": 0, "homing_offset": -1470, "range_min": 758, "range_max": 3292},
    "elbow": {"id": 2, "drive_mode": 1, "homing_offset": 157, "range_min": 612, "range_max": 3401},
}


def robot(**changes):
    arm = {"tool_frame": "tool", "urdf": urdf().replace('"pan"', '"pan_joint"').replace('"grip"', '"gripper_joint"')}
    commands = [{"topic": "/arm", "type": "Float64MultiArray", "channels": CHANNELS}]
    return Robot(**{"cameras": {"top": {}}, "arm": arm, "commands": commands} | changes)


def write_set(folder, motors=MOTORS, cameras=("wrist", "top")):
    """Each state is the action before it, in the opposite order of columns. Each camera is 100 levels brighter."""
    names, actions = list(motors), np.outer(1 - ROWS / 100, list(motors.values()))
    states = np.outer(1 - (ROWS - 1) / 100, list(motors.values()))[:, ::-1]
    features = {"action": {"dtype": "float32", "names": names}}
    features["observation.state"] = {"dtype": "float32", "names": names[::-1]}
    columns = {"episode_index": 0 * ROWS, "timestamp": ROWS / 10}
    columns |= {"action": actions.tolist(), "observation.state": states.tolist()}
    for index, name in enumerate(cameras):
        pictures = (cv2.imencode(".png", grey(100 * index + row)[:24])[1] for row in ROWS)
        features[f"observation.images.{name}"] = {"dtype": "image"}
        columns[f"observation.images.{name}"] = [{"bytes": picture.tobytes()} for picture in pictures]
    about = {"episode_index": [0], "tasks": [["tidy"]], "data/chunk_index": [0], "data/file_index": [0]}
    for name, table in (("meta/episodes", about), ("data", columns)):
        (folder / name).mkdir(parents=True)
        parquet.write_table(pyarrow.table(table), folder / name / "0.parquet")
    info = {"codebase_version": "v3.0", "fps": 10, "features": features, "data_path": "data/{file_index}.parquet"}
    (folder / "meta/info.json").write_text(json.dumps(info))
    return folder


def test_degrees_and_cameras_are_matched_by_name(tmp_path):
    cameras = {"wrist": {"topic": "/wrist", "fixed": False}, "top": {}}
    (episode,) = episodes(write_set(tmp_path / "set"), robot=robot(cameras=cameras), units="degrees")
    np.testing.assert_allclose(episode.actions[0], [np.pi / 2, np.radians(-50), 0.3], rtol=1e-5)
    np.testing.assert_allclose(episode.joints[1:], episode.actions, rtol=1e-5)
    assert levels(episode).tolist() == (100 + ROWS).tolist()
    assert levels(Dataset(tmp_path / "data", "wrist").episode(0)).tolist() == ROWS.tolist()
    header = Dataset(tmp_path / "data").header
    assert (header.robot, header.sizes) == (robot(cameras=cameras), {"wrist": (32, 24), "top": (32, 24)})


@pytest.mark.parametrize("spell", [int, str])
def test_percentages_give_the_angles_of_the_same_encoder_counts(tmp_path, spell):
    written = {motor: {key: spell(value) for key, value in entry.items()} for motor, entry in CALIBRATION.items()}
    (path := tmp_path / "follower.json").write_text(json.dumps(written))
    (episode,) = episodes(write_set(tmp_path / "set"), robot=robot(), units="percent", calibration=path)
    counts = np.array([758 + 0.95 * (3292 - 758), 612 + 0.75 * (3401 - 612)])
    degrees = (counts - [(758 + 3292) / 2, (612 + 3401) / 2]) * 360 / 4095
    np.testing.assert_allclose(episode.actions[0], [*np.radians(degrees), 0.3], rtol=1e-5)


@pytest.mark.parametrize(
    "elbow", [None, CALIBRATION["elbow"] | {"drive_mode": "n/a"}, {"range_min": 1, "range_max": 9}]
)
def test_a_faulty_calibration_names_its_motor(tmp_path, elbow):
    (path := tmp_path / "follower.json").write_text(json.dumps(CALIBRATION | {"elbow": elbow}))
    with pytest.raises(InputError, match=r"drive_mode.*range_min.* for elbow"):
        episodes(write_set(tmp_path / "set"), robot=robot(), units="percent", calibration=path)


def test_without_a_robot_file_the_loss_of_the_joint_states_is_noted(tmp_path):
    (note,) = import_data([write_set(tmp_path / "set", cameras=["top"])], tmp_path / "data", ImportSettings()).notes
    assert "--robot YAML" in note


def test_radians_are_left_alone_and_an_only_camera_needs_no_name(tmp_path):
    folder = write_set(tmp_path / "set", {"gripper": 1.0, "elbow": -0.5, "pan_joint": 0.9}, ["laptop"])
    (episode,) = episodes(folder, robot=robot(), units="radians")
    np.testing.assert_allclose(episode.joints[1], [0.9, -0.5, 1])


def test_a_robot_file_in_the_datas_own_units_needs_none_stated(tmp_path):
    own = [channel(name) | {"unit": "1", "low": -100, "high": 100} for name in ("gripper", "elbow", "pan")]
    plain = robot(arm=None, commands=[{"topic": "/arm", "type": "Float64MultiArray", "channels": own}])
    (episode,) = episodes(write_set(tmp_path / "set"), robot=plain)
    np.testing.assert_allclose(episode.actions[0], list(MOTORS.values()))


@pytest.mark.parametrize(
    ("motors", "changes", "units", "cause"),
    [
        (MOTORS, {}, None, "--units degrees .* --units percent --calibration FILE"),
        (MOTORS, {"arm": None}, None, "--units degrees"),
        (MOTORS, {}, "radians", "pan_joint goes from .* far outside"),
        (MOTORS | {"gripper.pos": 2000.0}, {}, "degrees", "no percentage"),
        ({"a": 1.0, "b": 1.0, "c": 1.0}, {}, "degrees", "no column for pan_joint: its columns are a, b, c"),
        (MOTORS, {"cameras": {"top": {}, "side": {"topic": "/side"}}}, "degrees", r"images.side.*\(wrist, top\)"),
        (MOTORS, {"cameras": {"side": {}}}, "degrees", "more than one camera"),
        (MOTORS, {"arm": {"tool_frame": "tool"}}, "degrees", "holds no URDF"),
    ],
)
def test_nothing_is_guessed(tmp_path, motors, changes, units, cause):
    with pytest.raises(InputError, match=cause):
        episodes(write_set(tmp_path / "set", motors), robot=robot(**changes), units=units)
    assert not (tmp_path / "data").exists()


def test_options_that_need_another_say_so():
    for given, cause in [
        ({"units": "degrees"}, "--robot"),
        ({"robot": robot(), "units": "percent"}, "needs --calibration"),
        ({"robot": robot(), "calibration": "follower.json"}, "only for --units percent"),
    ]:
        with pytest.raises(InputError, match=cause):
            validate(ImportSettings, given, "import")
