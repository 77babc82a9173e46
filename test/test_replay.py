"""Failures that are planted in the simulator, as `configwm replay` explains them from their traces."""

import json
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from configwm_core.agent import OBJECT_ONLY, Agent
from configwm_core.errors import InputError
from configwm_core.trace import drawing, run_file
from configwm_core.trace.attempts import attempts_of
from configwm_core.trace.diagnosis import diagnose
from configwm_core.trace.reading import read_run
from configwm_core.trace.replay import replay

sys.path.append(str(Path(__file__).parents[1] / "benchmarks" / "failures"))
import plants

SEED = 20905  # one at which every fault can be planted


@cache
def agent_for(world):
    """It gives up early."""
    if world == "so101":
        return Agent.load("so101", arm={"attempts": 2})
    return Agent.load("push_t", **OBJECT_ONLY | {"timeout_s": 12.0})


@pytest.fixture(scope="module")
def run_of(tmp_path_factory):
    @cache
    def play(kind):
        plant = kind(SEED)
        assert plant.is_possible
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(run_file, "SYNC_S", 0)  # so that the file's chunks do not depend on the machine's pace
            return plant.play(agent_for(kind.world), tmp_path_factory.mktemp(kind.__name__)), plant

    return play


@pytest.mark.parametrize(
    "kind",
    [
        plants.JammedGripper,
        plants.SlipperyCube,
        plants.CoveredCube,
        plants.FarGoal,
        plants.CoveredBlock,
        plants.GoalBehindWall,
        plants.GluedBlock,
        plants.TakenPlace,
    ],
)
def test_a_planted_fault_is_named_with_its_object(run_of, kind):
    path, plant = run_of(kind)
    trace = read_run(path)
    diagnosis = diagnose(trace, attempts_of(trace.steps))
    assert diagnosis.cause == kind.cause and plant.name in diagnosis.sentence


def test_the_command_needs_no_ros_and_draws_prediction_and_outcome_where_they_belong(run_of, tmp_path):
    path, plant = run_of(plants.SlipperyCube)
    code = "import sys; sys.modules['rclpy'] = None; from configwm_ros.cli import main; main()"
    arguments = ["replay", path.parent, "--out", tmp_path, "--json"]
    result = json.loads(subprocess.check_output([sys.executable, "-c", code, *arguments]))
    assert (result["status"], result["cause"], result["incomplete"]) == ("stalled", "dropped_object", "")
    assert [attempt["result"] for attempt in result["attempts"]] == ["dropped"] * 2
    with PIL.Image.open(result["gif"]) as gif, PIL.Image.open(result["filmstrip"]) as strip:
        assert gif.n_frames > 20 and strip.width > 4 * drawing.WIDTH

    trace, env = read_run(path), plant.env
    canvas = drawing.Canvas(trace, max(trace.frames))
    canvas.draw_attempt(attempts_of(trace.steps)[-1])
    for colour, place in ((drawing.OUTCOME, plant.place), (drawing.EXPECTED, env.info()["goals"][plant.name])):
        drawn = np.argwhere((canvas.image == colour).all(2))[:, ::-1] / canvas.image.shape[1::-1]
        truly = env._cameras.project(env.data, "front", place)
        assert np.linalg.norm(drawn - truly, axis=1).min() < 0.06


def test_a_run_that_went_well_has_no_cause_and_outcomes_near_the_predictions(run_of, tmp_path):
    result = replay(run_of(plants.SoundPusher)[0], tmp_path)
    assert result["cause"] == "none" and result["sentence"].startswith("Nothing went wrong")
    assert np.median([attempt["error_m"] for attempt in result["attempts"]]) < 0.02


@pytest.mark.parametrize("damage", [lambda data, at: data[:at], lambda data, at: data[:at] + b"?" + data[at + 1 :]])
def test_a_damaged_run_is_read_as_far_as_it_goes_or_refused_in_words(run_of, tmp_path, damage):
    path = run_of(plants.JammedGripper)[0]
    data, steps, lengths = path.read_bytes(), read_run(path).steps, set()
    for at in [*range(0, 400, 37), *range(400, len(data), len(data) // 20)]:
        (copy := tmp_path / "copy.mcap").write_bytes(damage(data, at))
        try:
            trace = read_run(copy)
        except InputError as error:
            assert str(copy) in str(error)
            continue
        assert trace.steps == steps[: len(trace.steps)]
        assert trace.outcome or diagnose(trace, attempts_of(trace.steps)).cause == "interrupted"
        lengths.add(len(trace.steps))
    assert len(lengths) > 1


def test_what_is_no_run_of_this_release_is_refused(run_of, tmp_path):
    data, version = run_of(plants.FarGoal)[0].read_bytes(), b"format_version\x01\0\0\0"
    (newer := tmp_path / "newer.mcap").write_bytes(data.replace(version + b"1", version + b"2", 1))
    refusals = {
        newer: "upgrade it",
        Path(__file__): "is not a run",
        Path(__file__).parent / "samples" / "recording.mcap": "is the recorder's",
        tmp_path: "there is no run in",
        tmp_path / "nowhere": "does not exist",
    }
    for path, words in refusals.items():
        with pytest.raises(InputError, match=words):
            replay(path, tmp_path / "out")
    assert not (tmp_path / "out").exists()
