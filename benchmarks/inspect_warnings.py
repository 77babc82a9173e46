"""How many of `inspect`'s warnings are right, and how many faults it finds.

    python benchmarks/inspect_warnings.py FOOTAGE

FOOTAGE holds copies of the repositories that docs/inspect.md lists. Each good recording, simulated or real, is
inspected as it is and with each change of inspect_faults.py that applies to it. A warning is right only if it names the
fault, and its episode and size if it has those. All recordings are short, so the warning that says so is not counted.
`--tuning` takes the seed and the videos on which the thresholds were chosen, and the default takes others.
"""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import inspect_faults as faults
import numpy as np
import typer
from inspect_faults import Recording

sys.path.append(str(Path(__file__).with_name("new_robot")))

from scene import STEP_S, Scene

from configwm_core.actions import ActionSpec
from configwm_core.data.dataset import Dataset, Episode, Header
from configwm_core.data.inspection import Survey
from configwm_core.data.jpegs import Jpegs, encode
from configwm_core.data.problems import problems
from configwm_core.evaluation.report import markdown
from configwm_core.robot.description import load_robot
from configwm_sim.collect import collect

EPISODES, STEPS = 4, 200  # of a simulated recording
WORLDS = ("push_t", "two_room", "cube", "reacher", "so101", "so101:shoulder")
VIDEO_HZ, VIDEO_S = 5, 30
DROID = "Ctrl-World/dataset_example/droid_new_setup/videos/val/{:04d}/{}.mp4"
BIMANUAL = "Bimanual-Cloth-Manipulation/dataset/videos/chunk-000/observation.images.cam1"
# Whether a DROID camera is shifted before an episode: model-labelled, from an overlay of the two backgrounds.
TUNING_BREAKS = [(2, 0, True), (2, 1, True), (3, 0, True), (3, 1, True)]
BREAKS = [(7, 0, True), (11, 0, False), (11, 1, False), (13, 0, False), (13, 1, False)]
Change = Callable[[Recording, np.random.Generator], Recording]
OF_PICTURES: list[Change] = [faults.untouched, faults.other_light, faults.shifted_between, faults.shifted_within]
OF_PICTURES += [faults.blank, faults.damaged]
OF_ACTIONS: list[Change] = [faults.frozen, faults.one_early, faults.all_late, faults.wrong_pictures]


def simulated(seed: int, scene_name: str) -> Iterator[Recording]:
    for world in WORLDS:
        with TemporaryDirectory() as folder:
            dataset = collect(world, EPISODES, Path(folder), STEPS, seed=seed, jobs=1)
            episodes = [
                replace(it, frames=Jpegs(map(encode, it.frames))) for it in map(dataset.episode, range(EPISODES))
            ]
        yield Recording(world, dataset.header, episodes)
    scene, episodes = Scene(scene_name, [seed]), []
    for _ in range(EPISODES):
        files, actions = [], []
        for action in islice(scene.operator(), STEPS + 1):
            files.append(np.frombuffer(scene.photograph(), np.uint8))
            actions.append(action)
            scene.advance(action, STEP_S)
        episodes.append(Episode(Jpegs(files), np.array(actions[:-1])))
        scene.scatter()
    action_spec = load_robot(Path(__file__).with_name("new_robot") / "robot.yaml").action
    yield Recording(scene_name, Header(action=action_spec), episodes)


def filmed(paths: list[Path], parts: int = 1, warning: str = "", left: float = 0) -> Recording:
    """The beginning of each video, cut into that many episodes, without that share of its width on the left."""
    episodes = []
    for path in paths:
        with av.open(str(path)) as container:
            rate = float(container.streams.video[0].average_rate or VIDEO_HZ)
            every = max(1, round(rate / VIDEO_HZ))
            frames = islice(container.decode(video=0), 0, round(VIDEO_S * rate), every)
            files = [encode(it.to_ndarray(format="rgb24")[:, round(left * it.width) :]) for it in frames]
        for part in np.array_split(np.arange(len(files)), parts):
            episodes.append(Episode(Jpegs(files[at] for at in part), np.zeros((len(part) - 1, 0))))
    header = Header(action=ActionSpec(channels=(), step_s=every / rate))
    return Recording("/".join(paths[0].parts[-2:]), header, episodes, warning)


def fixed_cameras(footage: Path, tuning: bool) -> Iterator[Recording]:
    for number in range(1, 6) if tuning else range(6, 14):
        yield from (filmed([footage / DROID.format(number, camera)], 3) for camera in (0, 1))
    for name in ["colors_to_corners_0"] if tuning else ["line_2", "line_0_sped_up", "smiley_0_sped_up"]:
        yield filmed([footage / f"interactive-language.github.io/video/{name}.mp4"], 3)
    buttons = sorted(footage.glob("open_50/video/image/chunk-000/*.mp4"))
    yield from (filmed([path], 3) for path in (buttons[:2] if tuning else buttons[20:23]))
    if not tuning:
        yield filmed([footage / "real2sim-eval.github.io/files/concat-T.mp4"], 3, left=0.5)


def as_filmed(footage: Path, tuning: bool) -> Iterator[tuple[str, Recording]]:
    """Real faults, and real breaks between episodes."""
    wrists = [footage / DROID.format(number, 2) for number in (range(1, 10) if tuning else range(10, 14))]
    cloths = sorted((footage / BIMANUAL).glob("*.mp4"))
    for path in wrists + (cloths[:2] if tuning else cloths[10:14]):
        yield "wrist camera", filmed([path], warning="the camera moves")
    for number, camera, is_shifted in TUNING_BREAKS if tuning else BREAKS:
        paths = [footage / DROID.format(it, camera) for it in (number - 1, number)]
        yield "break as filmed", filmed(paths, warning="px before episode 1" if is_shifted else "")


def cases(footage: Path, tuning: bool) -> Iterator[tuple[str, str, Recording]]:
    seed = 0 if tuning else 40
    rng = np.random.default_rng(seed)
    for recording in simulated(seed, "workbench" if tuning else "mat"):
        own = faults.reversed_joint if recording.header.robot else faults.unused_joints
        yield from (("simulated", it.__name__, it(recording, rng)) for it in (*OF_PICTURES, *OF_ACTIONS, own))
    for recording in fixed_cameras(footage, tuning):
        yield from (("real", it.__name__, it(recording, rng)) for it in OF_PICTURES)
    yield from (("real", change, recording) for change, recording in as_filmed(footage, tuning))


def warnings_for(recording: Recording) -> list[str]:
    with TemporaryDirectory() as folder:
        dataset = Dataset.create(Path(folder), recording.header)
        for number, episode in enumerate(recording.episodes):
            dataset.write_episode(number, episode)
        if recording.is_cut_short:
            path = sorted(dataset.folder.glob("episodes/*.npz"))[faults.SPOILT]
            path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
        survey = Survey.of(dataset)
    return [warning for warning in problems(survey.figures(), survey) if not warning.startswith("only ")]


def main(footage: Path, tuning: bool = False) -> None:
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for source, change, recording in cases(footage, tuning):
        warnings = warnings_for(recording)
        wrong = [it for it in warnings if not (recording.warning and re.search(recording.warning, it))]
        is_fault, right = bool(recording.warning), len(warnings) - len(wrong)
        outcome = Counter(recordings=1, faults=is_fault, found=right > 0, right=right, wrong=len(wrong))
        counts[source, change.replace("_", " ")] += outcome
        if wrong or (is_fault and not right):
            print(
                f"{recording.name}, {change}:", "missed" * (is_fault and not right), [it.split(": ")[0] for it in wrong]
            )
    counts["all", ""] = sum(counts.values(), Counter())
    columns = ["recordings", "faults", "found", "right", "wrong"]
    rows = [[*key, *(str(int(count[name])) for name in columns)] for key, count in counts.items()]
    print(markdown(["Footage", "Change", "Recordings", "Faults", "Found", "Right warnings", "Wrong warnings"], rows))


if __name__ == "__main__":
    typer.run(main)
