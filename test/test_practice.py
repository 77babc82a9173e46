"""The goals that a robot sets itself, with the shipped models."""

import numpy as np
import pytest

import configwm_sim
from configwm_core.agent import Agent
from configwm_core.errors import InputError
from configwm_core.goals import geometry
from configwm_core.goals.request import Refusal
from configwm_core.model.arm_fit import read_fit
from configwm_core.model.manifest import locate
from configwm_core.perception.pinhole import Pinhole
from configwm_core.planning.arm_table import ArmTable
from configwm_core.practice import Practice
from configwm_core.scene import Entity, Scene
from configwm_core.status import Status

FIT = read_fit(locate("so101"))
TABLE = ArmTable(FIT, {name: Pinhole(projection) for name, projection in FIT.cameras.items()}, 0.3)
PLACES = {"red cube": (0.17, -0.08), "green cube": (0.25, 0.09), "blue cube": (0.17, 0.06), "bowl": (0.27, -0.06)}


def entity(name, place, level=0):
    shape = FIT.shapes[name]
    pose = np.array([*place, FIT.table + (level + 0.5) * shape.height])
    return Entity(name, pose, width=shape.width, height=shape.height)


def scene(*changed, without=""):
    objects = {name: entity(name, place) for name, place in PLACES.items() if name != without}
    return Scene(objects | {it.name: it for it in changed})


def goal(practice, objects, status=Status.REACHED, reason=""):
    (term,) = practice.choose(objects, TABLE, ["bowl"]).terms
    practice.note(status, reason)
    return term


@pytest.mark.parametrize("seed", range(5))
def test_goals_are_free_places_in_the_workspace_for_what_can_be_picked_up(seed):
    practice, objects = Practice(seed), scene(entity("green cube", PLACES["red cube"], level=1))
    for term in (goal(practice, objects) for _ in range(30)):
        others = [it for it in objects.objects.values() if it.name != term.name]
        assert term.name in ("green cube", "blue cube")
        assert geometry.depth(TABLE, term.pose[None, :2])[0] > TABLE.room
        assert all(TABLE.gaps(objects.objects[term.name], term.pose[None, :2], it) > TABLE.room for it in others)


def test_it_prefers_the_object_and_the_places_at_which_it_fails():
    practice, rng, terms = Practice(0), np.random.default_rng(0), []
    for _ in range(300):
        objects = scene(entity("red cube", (0.15, -0.1 + 0.05 * (len(terms) % 2) + rng.normal(0, 0.001))))
        terms += practice.choose(objects, TABLE, ["bowl"]).terms
        practice.note(Status.STALLED if terms[-1].name == "red cube" and terms[-1].pose[1] > 0 else Status.REACHED, "")
    red = [term for term in terms[100:] if term.name == "red cube"]
    assert len(red) > 140 and np.mean([term.pose[1] > 0 for term in red]) > 0.7


@pytest.mark.parametrize(
    ("objects", "reason"),
    [
        (scene(without="red cube"), "the camera no longer shows the red cube"),
        (scene(entity("red cube", (0.5, 0))), "the red cube has left the workspace"),
    ],
)
def test_it_stops_when_an_object_is_gone(objects, reason):
    practice = Practice(0)
    goal(practice, scene())
    with pytest.raises(Refusal, match=reason):
        for _ in range(30):
            (term,) = practice.choose(objects, TABLE, ["bowl"]).terms
            practice.note(Status.STALLED if term.name == "red cube" else Status.REACHED, "")
    assert practice.obstacle.startswith(reason)


def test_it_stops_when_nothing_can_be_moved_and_at_once_on_a_fault():
    practice = Practice(0)
    for _ in range(9):
        goal(practice, scene(), Status.STALLED, "it is stuck")
    while not practice.obstacle:
        with pytest.raises(Refusal, match="it is stuck") as refusal:
            goal(practice, scene())
        practice.note(Status.STALLED, str(refusal.value))
    assert practice.summary == "0 of 9 goals reached"
    goal(practice := Practice(0), scene(), Status.FAULT, "a joint is blocked")
    assert practice.obstacle == "a joint is blocked"


@pytest.mark.parametrize("world", ["so101", "push_t_table"])
def test_each_goal_starts_where_the_last_ended(world):
    with configwm_sim.make(world) as env:
        agent, practice = Agent.load(env.model_name), Practice(0)
        image, info = env.reset(seed=0, options={"task": "move"})
        for _ in range(2):
            before = info["positions"]
            agent.set_own_task(practice.choose)
            while (plan := agent.step(image, joints=info.get("joints"))).status is Status.MOVING:
                image, *_, info = env.step(plan.actions[0])
            practice.note(plan.status, plan.reason)
            name = practice.attempts[-1].name
            assert np.linalg.norm(info["positions"][name] - before[name]) > 0.03
    assert practice.summary == "2 of 2 goals reached"


def test_a_model_that_knows_no_table_cannot_practise():
    with pytest.raises(InputError, match="only an arm"):
        Agent.load("reacher").set_own_task(Practice().choose)
