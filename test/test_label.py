"""`configwm label` with the real SAM, on a drawn scene."""

import json
import shutil
from itertools import count
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from configwm_core.actions import ActionSpec, Channel
from configwm_core.data.dataset import Dataset, Episode, Header, Labels
from configwm_core.data.jpegs import Jpegs, encode
from configwm_core.data.trails import Trails
from configwm_core.errors import InputError
from configwm_core.learn.label.background import Background
from configwm_core.learn.label.doubts import Doubt, load_doubts, save_doubts
from configwm_core.learn.label.label import Labelled, LabelSettings, label
from configwm_core.learn.label.marks import MAX_MARKS, Mark, Marks
from configwm_core.learn.label.pictures import draw_sheet
from configwm_ros.cli import label_command

SIZE, FRAMES, GONE = np.array([256, 144]), 40, slice(24, 32)
MIDDLE, HALF_BAR = np.array([100, 60]), np.array([70, 24])
RED, BLUE = (200, 40, 40), (40, 60, 200)
TWINS = ["Left  Disc=60,60", "right disc=128,48,152,72"]
DISC, BAR = Mark(name="disc", at=(60, 60)), Mark(name="bar", at=(210, 77), episode=1)


def centres():
    """Two identical discs that trade places, and a bar that is taken away for a while."""
    angles = np.linspace(np.pi, 0, FRAMES)
    arc = np.stack([40 * np.cos(angles), 20 * np.sin(angles)], 1)
    bar = np.stack([np.full(FRAMES, 210), np.linspace(40, 110, FRAMES)], 1)
    return np.stack([MIDDLE + arc, MIDDLE - arc, bar], 1)


@pytest.fixture(scope="module")
def unlabelled(tmp_path_factory):
    spec = ActionSpec(channels=(Channel(name="x"),), step_s=0.1)
    dataset = Dataset.create(tmp_path_factory.mktemp("scene") / "data", Header(action=spec))
    table = cv2.resize(np.random.default_rng(0).integers(150, 185, (9, 16, 3), np.uint8), 4 * SIZE)
    frames = []
    for index, (*discs, bar) in enumerate((4 * centres()).astype(int)):
        frame = table.copy()
        for disc in discs:
            cv2.circle(frame, disc, 44, RED, -1)
        if index not in range(FRAMES)[GONE]:
            cv2.rectangle(frame, bar - HALF_BAR, bar + HALF_BAR, BLUE, -1)
        frames.append(encode(cv2.resize(frame, SIZE, interpolation=cv2.INTER_AREA)))
    for number, piece in enumerate((frames[:21], frames[20:])):
        dataset.write_episode(number, Episode(Jpegs(piece), np.zeros((len(piece) - 1, 1))))
    return dataset.folder


@pytest.fixture(scope="module")
def labelled(unlabelled, tmp_path_factory):
    folder = shutil.copytree(unlabelled, tmp_path_factory.mktemp("labelled") / "data")
    label_command.run(folder, [*TWINS, "bar=210,40"], keyframes=2, steps=300)
    return folder


def copy(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "data")


def masks(folder):
    dataset = Dataset(folder)
    return np.concatenate([dataset.labels(0).masks[:-1], dataset.labels(1).masks])


def test_identical_twins_keep_their_names_from_one_mark_each(labelled):
    assert Dataset(labelled).labels(1).objects == ("left disc", "right disc", "bar")
    found = Trails.of(masks(labelled)).centres * SIZE
    assert np.abs(found - centres())[:, :2].max() < 3
    assert (labelled / "labels.png").exists()


def test_what_is_out_of_view_has_no_mask_and_is_found_again(labelled):
    is_there = np.ones(FRAMES, bool)
    is_there[GONE] = False
    np.testing.assert_array_equal(masks(labelled)[:, 2].any((1, 2)), is_there)
    assert np.abs(Trails.of(masks(labelled)).centres * SIZE - centres())[is_there, 2].max() < 3


def test_a_new_object_keeps_the_marks_given_before(unlabelled, tmp_path, capsys):
    folder = copy(unlabelled, tmp_path)
    Marks(marks=[DISC]).save(folder)
    label_command.run(folder, ["bar=210,77"], frame="1:0", as_json=True, keyframes=0, steps=60)
    assert json.loads(capsys.readouterr().out)["objects"] == ["disc", "bar"]
    assert Dataset(folder).labels(0).objects == ("disc", "bar")
    assert Marks.load(folder).marks == (DISC, BAR)


@pytest.fixture
def stubs(monkeypatch):
    """Stand-ins for SAM, the page and the labelling, which note what the command gives them."""
    given = SimpleNamespace(marks=None, names=None, clicks=[])

    def mark_in_browser(dataset, marks, names, *_):
        given.names = names
        return marks.updated(given.clicks)

    def label(dataset, marks, *_):
        given.marks = marks.marks
        return Labelled(1, [Doubt(camera="", episode=0, frame=0, name="disc", reason="")], dataset.folder)

    monkeypatch.setattr("configwm_core.learn.label.outliner.Outliner", lambda *_: None)
    monkeypatch.setattr("configwm_core.learn.label.page.mark_in_browser", mark_in_browser)
    monkeypatch.setattr("configwm_core.learn.label.label.label", label)
    return given


def test_an_object_does_not_vanish_with_the_episode_in_which_it_was_marked(unlabelled, tmp_path, stubs, caplog):
    folder = copy(unlabelled, tmp_path)
    Marks(marks=[DISC, BAR]).save(folder)
    (folder / "episodes/000001.npz").unlink()
    with pytest.raises(InputError, match="no mark is left for the bar"):
        label_command.run(folder)
    assert "Episode 1 is gone, so its marks are left out: bar" in caplog.text
    label_command.run(folder, ["bar=210,40"])
    assert [(it.name, it.episode) for it in stubs.marks] == [("disc", 0), ("bar", 0)]
    label_command.run(folder, page=True)
    assert stubs.names == ["bar"]


def test_the_doubts_of_a_deleted_episode_are_not_shown(labelled, tmp_path):
    dataset = Dataset(copy(labelled, tmp_path))
    doubts = [Doubt(camera="", episode=number, frame=0, name="bar", reason="") for number in (0, 1)]
    save_doubts(dataset.labels_folder, doubts)
    (dataset.folder / "episodes/000000.npz").unlink()
    assert load_doubts(dataset) == doubts[1:]


def test_replace_starts_anew_even_from_damaged_marks_and_is_not_advised_again(labelled, tmp_path, stubs, capsys):
    folder = copy(labelled, tmp_path)
    (folder / "marks.json").write_text("{")
    with pytest.raises(InputError, match=r"marks\.json"):
        label_command.run(folder, ["disc=60,60"])
    label_command.run(folder, ["disc=60,60"], add=False)
    assert stubs.marks == (DISC,) and capsys.readouterr().out.endswith(f"configwm label {folder} --page\n")


def test_the_pages_marks_are_stored_before_the_labelling_can_fail(unlabelled, tmp_path, stubs):
    folder, stubs.clicks = copy(unlabelled, tmp_path), [BAR]
    label_command.run(folder, ["disc=60,60", "bar"])
    assert Marks.load(folder).marks == (DISC, BAR)


def test_a_mark_outside_the_frame_is_refused_before_the_page_opens(unlabelled, tmp_path, stubs):
    with pytest.raises(InputError, match="256x144"):
        label_command.run(copy(unlabelled, tmp_path), ["disc=320,240", "bar"])


def test_a_thing_of_which_nothing_is_left_to_learn_from_is_refused(unlabelled):
    dataset, whole = Dataset(unlabelled), np.ones(SIZE[::-1], bool)
    outliner = SimpleNamespace(
        sam=None, masks=lambda marks: dict.fromkeys(marks, whole), background=lambda _: Background.of(dataset)
    )
    with pytest.raises(InputError, match="the ring is too small"):
        label(dataset, Marks(marks=[DISC, Mark(name="ring", at=(60, 70))]), LabelSettings(), outliner)
    assert not Marks.load(unlabelled).marks


@pytest.mark.filterwarnings("error::UserWarning")
def test_odd_names_can_be_marked_and_drawn(labelled, tmp_path):
    names = ["m=2 kg", "_$x^$ <b>", "赤い円盤"]
    assert [Mark.parse(f"{name}=1,2", ("", 0, 0)).name for name in names] == names
    draw_sheet(Dataset(labelled), names, [(0, 0, "")], tmp_path / "sheet.png")


def test_a_dataset_with_the_most_marks_takes_more_episodes(unlabelled, tmp_path):
    folder = copy(unlabelled, tmp_path)
    Marks(marks=[Mark(name="red disc", at=(100, 100, 120, 120), episode=7)] * MAX_MARKS).save(folder)
    assert Dataset(folder).next_number() == 8


@pytest.mark.parametrize("last_step", range(4))
def test_a_relabel_that_is_killed_leaves_all_old_masks_or_all_new(labelled, tmp_path, last_step):
    """A copy of the folder between two steps is what a kill at that moment leaves."""
    dataset, killed, steps = Dataset(copy(labelled, tmp_path)), tmp_path / "killed", count()

    def step():
        if next(steps) == last_step:
            shutil.copytree(dataset.folder, killed)

    with dataset.relabelling() as draft:
        step()
        for number in dataset.numbers():
            dataset.draft_labels(draft, number, Labels(dataset.labels(number).masks[:, :1], ("new",)))
            step()
    step()
    expected = ("new",) if last_step == 3 else ("left disc", "right disc", "bar")
    assert {Dataset(killed).labels(number).objects for number in (0, 1)} == {expected}


def test_a_relabel_that_is_killed_while_it_removes_the_old_masks_gives_the_new(labelled, tmp_path):
    dataset = Dataset(copy(labelled, tmp_path))
    (new := dataset.folder / "labels.new").mkdir()
    for number in dataset.numbers():
        dataset.draft_labels(new, number, Labels(np.zeros((20, 1, 8, 8), np.uint8), ("new",)))
    (dataset.folder / "labels/000000.npz").unlink()
    assert {dataset.labels(number).objects for number in (0, 1)} == {("new",)}


@pytest.mark.parametrize(
    ("texts", "frame", "reason"),
    [
        (["robot=1,1"], None, "at least one object"),
        (["disc=1,2,3"], None, "X,Y for a click"),
        (["disc=here"], None, "valid number"),
        (["disc=320,240"], None, "256x144"),
        (["disc=1,1", "Disc=2,2"], None, "name of its own"),
        (["disc=1,1"], "1:20", "no frame 1:20"),
        (["disc=1,1"], "last", "EPISODE:FRAME"),
        (["disc=60,60", "dics=absent"], None, "check its spelling"),
        (["disc=60,60", "ball=61,62"], None, "on one thing in frame 0:0"),
    ],
)
def test_bad_marks_are_refused_with_the_fix_and_not_stored(unlabelled, texts, frame, reason):
    with pytest.raises(InputError, match=reason):
        label_command.run(unlabelled, texts, frame=frame)
    assert not Marks.load(unlabelled).marks


def test_a_simulators_masks_are_not_overwritten(unlabelled, tmp_path):
    folder = copy(unlabelled, tmp_path)
    Dataset(folder).write_labels(0, Labels(np.zeros((21, 1, 8, 8), np.uint8), ("disc",)))
    with pytest.raises(InputError, match="has masks already"):
        label_command.run(folder, TWINS)
