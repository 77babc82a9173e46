"""The scoring rules on scripted episodes, then `configwm eval` and `bench` on a shipped model."""

import json
import subprocess
import sys
from types import SimpleNamespace

import joblib
import numpy as np
import PIL.Image
import pytest

import configwm_sim
from configwm_core.actions import ActionSpec, Channel
from configwm_core.agent import Agent, Plan
from configwm_core.evaluation.episode import Trial, play
from configwm_core.evaluation.report import table
from configwm_core.evaluation.runner import Result, evaluate, wilson
from configwm_core.status import Status

LIMITS = ActionSpec(channels=(Channel(name="x"),), step_s=0.25)  # the hold is 4 steps
MODEL = "two_room"


class Script:
    """Both sides of an episode: a world whose error is given, and an agent that says `status` at step `at`."""

    def __init__(self, errors, status=Status.MOVING, at=0):
        self.errors, self.status, self.at, self.now = errors, status, at, 0
        self.model = SimpleNamespace(manifest=SimpleNamespace(action=LIMITS, objects=["dot"]))
        self.env = SimpleNamespace(reset=self.reset, step=self.act, advance=self.act, info=self.info)
        self.reseed = self.set_task = lambda *_: None

    def info(self):
        error = self.errors[min(self.now, len(self.errors) - 1)]
        return {"success": error < 1, "error": error, "pose": [error], "query": "", "object": "dot"}

    def reset(self, seed, options):
        return None, self.info() | {"goal_image": None}

    def act(self, action):
        self.now += 1
        return None, 0, False, False, self.info()

    def step(self, image, applied):
        return Plan(np.zeros((1, 1)), self.status if self.now >= self.at else Status.MOVING, "as scripted")


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (Script([3, 2, 0.5], Status.REACHED, 2), {"success", "settled"}),
        (Script([3, 2, 0.5]), {"success"}),
        (Script([3, 0.5, 2, 3, 4]), {"success"}),
        (Script([3, 3.5, 0.5], Status.REACHED, 2), {"success", "settled", "detour"}),
        (Script([3, 0.5, 0.5, 0.5, 0.5, 1.1], Status.REACHED, 1), {"success"}),
        (Script([3, 0.5, 0.5, 0.5, 0.5, 0.5, 1.1], Status.REACHED, 1), {"success", "settled"}),
        (Script([3, 1.2, 0.5], Status.REACHED, 1), {"success", "false_reached"}),
        (Script([3, 2, 1.2], Status.REACHED, 2), {"false_reached"}),
        (Script([3] * 10 + [0.5], Status.REACHED, 10), {"success", "settled"}),
        (Script([3] * 11 + [0.5], Status.REACHED, 10), {"false_reached"}),
        (Script([3, 3.1], Status.STALLED, 3), {"stall"}),
        (Script([3, 2, 2, 2, 0.5], Status.STALLED, 2), {"success"}),
    ],
)
def test_scoring_with_a_budget_of_ten_steps(script, expected):
    outcome = play(Trial(model="", world="", offset=5), script.env, script, 0)
    assert {name for name, value in vars(outcome).items() if value is True} == expected


class ArmScript:
    """An agent for so101 that holds still. At step `at` it says `reached`; if `honest`, the cubes are in place."""

    def __init__(self, env, at, honest):
        self.env, self.at, self.honest, self.applied = env, at, honest, []
        self.model = SimpleNamespace(manifest=SimpleNamespace(action=env.action_spec, objects=env.objects))
        self.reseed = self.set_task = lambda *_: None

    def step(self, image, applied, joints):
        assert list(image) == ["shoulder", "side"] and joints.shape == (6,)
        self.applied.append(applied)
        for block in self.env.blocks if self.honest and len(self.applied) == self.at else ():
            self.env.data.joint(block.name).qpos[:3] = self.env.info()["goals"][block.name]
        status = Status.REACHED if len(self.applied) > self.at else Status.MOVING
        return Plan(self.env.servos.commanded()[None], status, "as scripted")


@pytest.mark.parametrize("honest", [True, False])
def test_free_goals_are_scored_by_the_true_state(honest):
    env, frames = configwm_sim.make("so101:shoulder+side"), []
    agent = ArmScript(env, 3, honest)
    outcome = play(Trial(model="", world="", task="stack"), env, agent, 0, frames)
    assert (outcome.settled, outcome.false_reached) == (honest, not honest)
    assert (outcome.query, outcome.steps, outcome.reason) == ("everything", 3, "as scripted")
    assert [applied is None for applied in agent.applied] == [True, False, False, False]
    assert frames[0].shape == (2 * 192, 256, 3)


@pytest.mark.parametrize("planner", ["still", "random"])
def test_blind_planners_play_the_whole_time_limit_of_a_free_goal(planner):
    env, trial = configwm_sim.make("so101"), Trial(model="", world="", task="move", planner=planner)
    row = Result(trial, [play(trial, env, ArmScript(env, 0, False), 0)]).row()
    assert (row["task"], row["offset"], row["steps"], row["success"]) == ("move", None, 900, 0)
    assert "| move " in table([row])


def test_wilson_matches_the_textbook():
    assert wilson(81, 263) == pytest.approx([0.2553, 0.3662], abs=1e-4)
    assert wilson(0, 20) == pytest.approx([0, 0.1611], abs=1e-4)


def test_outcomes_depend_on_neither_the_workers_nor_the_back_end():
    trial = Trial(model=MODEL, world=MODEL, distractors=3, seeds=(1, 2), episodes=3, perturb=True)
    trials = [trial, trial.model_copy(update={"planner": "random"})]
    trials.append(trial.model_copy(update={"planner": "ap_rank", "offset": 10}))  # some end in mid-motion

    def outcomes(jobs):
        results = evaluate(trials, configwm_sim.make, jobs)
        return [vars(outcome) | {"decision_ms": 0} for result in results for outcome in result.outcomes]

    alone = outcomes(1)
    assert len({outcome["error"] for outcome in alone}) == 18
    assert outcomes(2) == alone
    with joblib.parallel_config("threading"):
        assert outcomes(2) == alone


def test_a_wrong_query_does_not_reach_the_goal():
    trial = Trial(model=MODEL, world=MODEL, distractors=8, seeds=(1,), episodes=5)
    right, wrong = evaluate([trial, trial.model_copy(update={"wrong_query": True})], configwm_sim.make, 1)
    assert all(a.query != b.query for a, b in zip(right.outcomes, wrong.outcomes, strict=True))
    assert right.row()["success"] >= 0.8 > 0.4 >= wrong.row()["success"]


def test_an_absent_object_causes_no_motion():
    env, agent = configwm_sim.make(MODEL, 7), Agent.load(MODEL)
    without, info = env.reset(seed=1, options={"offset": 25})
    (name,) = set(env.names) - set(info["objects"])
    having = env.reset(seed=2, options={"offset": 25, "object": name})[0]
    env.close()
    for goal, frame in ((having, without), (without, having)):
        agent.set_task(name, goal)
        plan = agent.step(frame)
        assert plan.status == Status.TARGET_LOST
        assert not plan.actions.any()


def configwm(*words):
    program = [sys.executable, "-c", "from configwm_ros.cli import main; main()"]
    return subprocess.run([*program, *map(str, words)], capture_output=True, text=True)


def test_eval_writes_its_report(tmp_path):
    options = "--planner auto,still --distractors 0,8 --episodes 2 --seeds 1 --jobs 1 --set timeout_s=30 --json"
    rows = json.loads(configwm("eval", MODEL, *options.split(), "--out", tmp_path).stdout)["rows"]
    assert [(row["planner"], row["distractors"], row["offset"], row["episodes"], row["success"]) for row in rows] == [
        ("auto", 0, 25, 2, 1),
        ("auto", 8, 25, 2, 1),
        ("still", 0, 25, 2, 0),
        ("still", 8, 25, 2, 0),
    ]
    assert rows[0]["decision_ms"] > 0
    assert json.loads((tmp_path / "results.json").read_text())["rows"] == rows
    assert len((tmp_path / "episodes.jsonl").read_text().splitlines()) == 8
    assert len(list(tmp_path.glob("*.png"))) == 2
    with PIL.Image.open(tmp_path / "success-auto-d8-o25-10000.gif") as gif:
        assert gif.n_frames > 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--planner best", "ap_rank"),
        ("--distractors 0,x", "distractors"),
        ("--task stack", "no task 'stack'"),
        ("--task move --offset 25", "not both"),
        ("--world so101 --task juggle", "move, tidy, stack"),
        ("--world so101 --offset 25", "free goals only"),
        ("--world cube", "--world two_room"),
        ("--set published.iteration=3", "did you mean 'iterations'"),
        ("--set timeout_s", "--set"),
    ],
)
def test_eval_refuses_bad_input_before_it_starts(options, message):
    done = configwm("eval", MODEL, *options.split())
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert message in done.stderr


def test_bench_reports_plans():
    result = json.loads(configwm("bench", MODEL, "--seconds", 0, "--device", "cpu", "--json").stdout)
    assert result["provider"] == "CPUExecutionProvider"
    assert result["plans"] >= 3
    assert 0 < result["frame_to_plan_ms"]["p50"] <= result["frame_to_plan_ms"]["p95"]


def test_both_tasks_of_the_table_share_one_printed_table():
    options = "--world push_t_table --task move,tidy --planner still --episodes 1 --seeds 1 --jobs 1"
    header, _, move, tidy = configwm("eval", "push_t", *options.split()).stdout.splitlines()
    assert "Others moved" in header and "tolerances" in move and "tolerances" not in tidy
