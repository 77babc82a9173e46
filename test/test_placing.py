"""From clauses to places, on the arm's table."""

import math
from itertools import combinations

import numpy as np
import pytest

from configwm_core.errors import UnknownQuery
from configwm_core.goals.agenda import Agenda
from configwm_core.goals.request import Refusal, Request
from configwm_core.model.arm_fit import read_fit
from configwm_core.model.language import Language
from configwm_core.model.manifest import locate
from configwm_core.perception.pinhole import Pinhole
from configwm_core.planning.arm_table import ArmTable
from configwm_core.scene import Entity, Scene

FIT, LANGUAGE = read_fit(locate("so101")), Language(locate("so101"))
CAMERA = Pinhole(FIT.cameras["front"])
NAMES = RED, GREEN, BLUE, BOWL = tuple(FIT.shapes)
SPREAD = [(0.19, -0.08), (0.18, 0.0), (0.28, -0.05), (0.25, 0.09)]


def scene_of(places):
    entities = (
        Entity(name, np.array([*place, FIT.table + shape.height / 2]), 0.0, shape.width, shape.height)
        for (name, shape), place in zip(FIT.shapes.items(), places, strict=True)
    )
    return Scene({entity.name: entity for entity in entities})


def scattered(rng):
    while True:
        places = rng.uniform([0.18, -0.1], [0.29, 0.11], (4, 2))
        if min(math.dist(*pair) for pair in combinations(places, 2)) > 0.07:
            return scene_of(places)


def agenda_of(text, **abilities):
    table = ArmTable(FIT, {"front": CAMERA}, 0.3)
    vars(table).update(abilities)
    return Agenda(Request(LANGUAGE.understand(text), {}, lambda pixel, camera: np.zeros(2)), table, {}, [BOWL])


def finished(text, scene):
    agenda = agenda_of(text)
    while not agenda.is_last:
        terms = agenda.next_goal(scene).terms
        scene = Scene(scene.objects | {term.name: term.moved(scene.objects[term.name]) for term in terms})
    return {name: entity.pose for name, entity in scene.objects.items()}


def bearing(poses, name, reference):
    """In the picture: 0 degrees is to the right, and 90 is to the front."""
    x, y = (CAMERA.project(poses[name]) - CAMERA.project(poses[reference])) * (256, 192)
    return math.degrees(math.atan2(y, x))


def apart(poses, name, other):
    return math.dist(poses[name][:2], poses[other][:2])


HOLDS = {
    "red right of green": lambda it: abs(bearing(it, RED, GREEN)) < 35,
    "red left of green": lambda it: abs(bearing(it, GREEN, RED)) < 35,
    "red in front of green": lambda it: abs(bearing(it, RED, GREEN) - 90) < 35,
    "red behind green": lambda it: abs(bearing(it, RED, GREEN) + 90) < 35,
    "red next to green": lambda it: apart(it, RED, GREEN) < 0.065,
    "red between green and blue": lambda it: (
        apart(it, RED, GREEN) + apart(it, RED, BLUE) < 1.1 * apart(it, GREEN, BLUE)
    ),
    "line up red, green, blue": lambda it: max(abs(bearing(it, GREEN, RED)), abs(bearing(it, BLUE, GREEN))) < 8,
    "red left of green and green behind blue": lambda it: (
        abs(bearing(it, GREEN, RED)) < 35 and abs(bearing(it, GREEN, BLUE) + 90) < 35
    ),
}


@pytest.mark.parametrize("text", HOLDS)
def test_places_satisfy_their_relation_and_leave_room(text):
    rng, placed = np.random.default_rng(0), 0
    for _ in range(20):
        try:
            poses = finished(text, scattered(rng))
        except Refusal:
            continue
        placed += 1
        assert HOLDS[text](poses)
        assert all(apart(poses, *pair) > (0.068 if BOWL in pair else 0.04) for pair in combinations(NAMES, 2))
        assert all(0.14 < x < 0.32 and abs(y) < 0.145 for x, y, _ in poses.values())
        again = scene_of([pose[:2] for pose in poses.values()])
        assert agenda_of(text).next_goal(again).error(again) < 1e-6
    assert placed >= 6


def test_shifts_add_up_and_later_stages_start_where_earlier_ones_end():
    scene = scene_of(SPREAD)
    poses = finished("red 3 cm right and 4 cm forward, then put blue on it", scene)
    assert math.dist(poses[RED], scene.objects[RED].pose) == pytest.approx(0.05)
    assert poses[BLUE] - poses[RED] == pytest.approx([0, 0, 0.025], abs=0.001)


def test_moves_are_counted_across_stages():
    scene, agenda = scene_of(SPREAD), agenda_of("swap red and green, then blue in the bowl")
    agenda.next_goal(scene)
    assert agenda.move == (0, 3)
    for name, aside, move in [(RED, True, (1, 4)), (GREEN, False, (2, 4)), (GREEN, False, (2, 4))]:
        agenda.count_move(name, scene, aside)
        assert agenda.move == move


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("move red 50 cm left", "outside the workspace"),
        ("red on green, then move red 1 m left", "outside the workspace"),
        ("move red 8 cm right", "the green cube is in the red cube's place, and is not part of the task"),
        ("move red 2 mm right", "too small"),
        ("red left of green and red right of green", "cannot hold together"),
        ("move red 5 cm left and 5 cm right", "cannot hold together"),
        ("red on green and red on blue", "cannot hold together"),
        ("red on green and green on red", "depend on one another"),
        ("red and green on blue", "no room for both"),
        ("red and green in the bowl", "no room for the green cube in the bowl"),
        ("red in the green cube", "does not fit in"),
        ("red on the bowl", "has a top"),
        ("move the bowl to the middle", "never picked up"),
    ],
)
def test_an_impossible_goal_is_refused_before_the_first_stage(text, reason):
    with pytest.raises(Refusal, match=reason):
        agenda_of(text).next_goal(scene_of(SPREAD))


@pytest.mark.parametrize(
    ("text", "ability", "reason"),
    [
        ("stack red and green", {"can_lift": False}, "only pushes"),
        ("move red 5 cm left", {"metres": None}, "no scale in metres"),
        ("give red a half turn", {"can_turn": False}, "takes no turns"),
    ],
)
def test_what_the_model_cannot_do_is_refused(text, ability, reason):
    with pytest.raises(UnknownQuery, match=reason):
        agenda_of(text, **ability)
