import cv2
import matplotlib
import numpy as np
import pytest

from configwm_core.actions import ActionSpec, Channel
from configwm_core.data.dataset import Dataset, Episode, Header, Labels
from configwm_core.data.trails import Trails
from configwm_core.errors import InputError
from configwm_core.learn.label.doubts import doubts
from configwm_core.learn.label.label import LabelSettings, label
from configwm_core.learn.label.marks import Marks, gather

SIDE, RED = 192, (200, 40, 40)


@pytest.fixture
def shapes(tmp_path):
    """A disc and a bar of one colour, which circle each other. Returns the dataset and their true centres."""
    spec = ActionSpec(channels=(Channel(name="x"),), step_s=0.1)
    dataset, rng = Dataset.create(tmp_path / "data", Header(action=spec)), np.random.default_rng(0)
    angles = np.linspace(0, 2 * np.pi, 40)
    centres = 96 + 50 * np.stack([np.cos(angles), np.sin(angles)], 1)[:, None] * np.array([[1], [-1]])
    table = cv2.resize(rng.integers(140, 190, (12, 12, 3), np.uint8), (4 * SIDE, 4 * SIDE))
    frames = []
    for (disc, bar), angle in zip(4 * centres, angles, strict=True):
        frame = cv2.circle(table.copy(), disc.astype(int), 56, RED, -1)
        cv2.fillPoly(frame, [cv2.boxPoints((bar, (180, 40), 100 * angle)).astype(int)], RED)
        frames.append(cv2.resize(frame, (SIDE, SIDE), interpolation=cv2.INTER_AREA))
    for number, half in enumerate(np.split(np.array(frames), 2)):
        dataset.write_episode(number, Episode(half, np.zeros((19, 1))))
    return dataset, centres


def test_one_click_and_one_box_tell_two_shapes_apart_in_every_frame(shapes):
    dataset, centres = shapes
    marks = gather(dataset, ["Red  Disc=146,96", "red bar=70,103,22,89"], None, Marks())
    result = label(dataset, marks, LabelSettings(keyframes=2, steps=420))
    assert dataset.labels(1).objects == ("red disc", "red bar") and Marks.load(dataset.folder) == marks
    found = Trails.of(np.concatenate([dataset.labels(number).masks for number in (0, 1)])).centres
    assert np.abs(1 + found * (SIDE - 2) - centres).mean() < 1
    assert not result.doubtful and result.sheet.exists()


@pytest.mark.parametrize(
    ("texts", "frame", "reason"),
    [
        (["robot=1,1"], None, "at least one object"),
        (["disc=1,2,3"], None, "X,Y for a click"),
        (["disc=here"], None, "valid number"),
        (["disc=320,240"], None, "192x192"),
        (["disc=1,1", "Disc=2,2"], None, "name of its own"),
        (["disc=1,1"], "1:20", "no frame 1:20"),
        (["disc"], None, r"no display.*frame\.png"),
    ],
)
def test_bad_marks_are_refused_with_the_fix(shapes, texts, frame, reason):
    matplotlib.use("agg")
    with pytest.raises(InputError, match=reason):
        gather(shapes[0], texts, frame, Marks())


def test_a_simulators_masks_are_not_overwritten(shapes):
    dataset, _ = shapes
    dataset.write_labels(0, Labels(np.zeros((20, 1, 8, 8), np.uint8), ("disc",)))
    with pytest.raises(InputError, match="has masks already"):
        label(dataset, gather(dataset, ["disc=146,96"], None, Marks()), LabelSettings())


def test_lost_and_jumping_masks_are_doubted():
    good = np.zeros((30, 1, 20, 20), np.uint8)
    good[..., 2:6, 2:6] = 255
    lost, jumping = good.copy(), good.copy()
    lost[10:20], jumping[7] = 0, good[7, :, ::-1]
    found = doubts(dict(enumerate(map(Trails.of, (good, lost, jumping)))), ["cup"])
    assert {number: (doubt.frame, doubt.reason.split(" in ")[0]) for number, doubt in found.items()} == {
        1: (15, "the cup is hidden or lost"),
        2: (7, "the cup jumps"),
    }
    assert "fills 96%" in doubts({0: Trails.of(255 - good)}, ["cup"])[0].reason
