"""The shipped models in closed loop with the simulator."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import configwm_sim
from configwm_core.agent import Agent
from configwm_core.errors import InputError
from configwm_core.model.manifest import locate
from configwm_core.model.memory import read_memories
from configwm_core.model.world_model import History
from configwm_core.perception.visibility import VisibilityMonitor
from configwm_core.status import Status


def begin(world="push_t", distractors=0, seed=0, offset=25, size=None, **settings):
    env = configwm_sim.make(world, distractors, size)
    image, info = env.reset(seed=seed, options={"offset": offset})
    agent = Agent.load(env.model_name, **settings)
    agent.set_task(info["query"], info["goal_image"])
    return env, agent, image, info


def finish(env, agent, steps=300):
    image = env.render()
    for _ in range(steps):
        plan = agent.step(image)
        assert (np.abs(plan.actions) <= 1).all()
        image, *_, info = env.step(plan.actions[0])
        if plan.status not in (Status.MOVING, Status.TARGET_LOST):
            break
    return plan.status is Status.REACHED and info["success"]


@pytest.mark.parametrize("world", ["cube", "push_t", "reacher", "two_room"])
def test_far_goals_are_reached_among_eight_distractors(world):
    offset = configwm_sim.make(world).long_offset
    assert sum(finish(*begin(world, 8, seed, offset)[:2]) for seed in range(5)) >= 4
    assert sum(path.stat().st_size for path in locate(world).iterdir()) <= 3_000_000


def test_any_image_size_will_do():
    assert finish(*begin(size=(480, 640))[:2])


def test_it_comes_back_after_a_push():
    env, agent, *_ = begin()
    finish(env, agent, 8)
    env.data.qpos[2:5] = [*-0.1 * np.sign(env.data.qpos[:2]), 1]
    assert finish(env, agent)


def test_late_frames_at_three_times_the_step_rate():
    env, agent, image, _ = begin()
    frames, obeyed = [image] * 5, [np.zeros(2)] * 5
    for _ in range(400):
        plan = agent.step(frames[-5], obeyed[-5], elapsed_s=0.1 / 3, delay_s=0.4 / 3, meanwhile=obeyed[-4:])
        image, *_, info = env.step(plan.actions[0], 0.1 / 3)
        frames.append(image), obeyed.append(plan.actions[0])
        if plan.status is not Status.MOVING:
            break
    assert plan.status is Status.REACHED and info["success"]


def test_a_covered_view_is_ridden_out_for_one_second_and_no_more():
    env, agent, image, _ = begin(offset=140)
    agent.step(image)
    plans = []
    for _ in range(15):
        plans.append(agent.step(np.full_like(image, 90)))
        env.advance(plans[-1].actions[0])
    assert [plan.status for plan in plans] == [Status.MOVING] * 10 + [Status.TARGET_LOST] * 5
    assert not any(plan.actions.any() for plan in plans[10:])
    assert finish(env, agent)


@pytest.mark.parametrize(("covered_s", "steps"), [(1, 30), (0, 0)])
def test_a_guessed_robot_moves_for_a_bounded_time(covered_s, steps):
    _, agent, image, info = begin()
    sight, monitor = agent.see(image, info["query"]), VisibilityMonitor(agent.model, covered_s)
    guess, followed = replace(sight, spread=np.r_[1, 1, sight.spread[2:]].astype(np.float32)), []
    for seen in [sight] + [guess] * 50 + [sight] * 4:
        monitor.update(seen, np.zeros(2, np.float32), 1)
        followed.append(bool(monitor.filter))
    assert sum(followed[1:51]) == pytest.approx(steps, abs=1) and not any(followed[32:54]) and followed[-1]


def test_a_cancelled_task_causes_no_motion():
    _, agent, image, _ = begin()
    assert agent.step(image).actions.any()
    agent.cancel()
    assert (plan := agent.step(image)).status is Status.CANCELLED and not plan.actions.any()


def test_an_absent_object_causes_no_motion():
    env, agent, image, info = begin(distractors=3)
    absent = next(name for name in env.names if name not in info["objects"])
    agent.set_task(f"the {absent}", info["goal_image"])
    plan = agent.step(image)
    assert plan.status is Status.TARGET_LOST and "goal image" in plan.reason and not plan.actions.any()
    agent.set_task(f"the {absent}", env.reset(seed=0, options={"offset": 25, "object": absent})[1]["goal_image"])
    plan = agent.step(image)
    assert plan.status is Status.TARGET_LOST and "camera" in plan.reason and not plan.actions.any()


@pytest.mark.parametrize(
    ("settings", "status"), [({"arrival": {"patience_s": 1}}, Status.STALLED), ({"timeout_s": 1}, Status.TIMED_OUT)]
)
def test_a_robot_that_does_not_move_is_given_up_on(settings, status):
    _, agent, image, _ = begin(**settings)
    plans = [agent.step(image, applied=[0, 0]) for _ in range(15)]
    assert plans[5].status is Status.MOVING and plans[-1].status is status and not plans[-1].actions.any()


def test_a_refused_task_ends_the_one_before():
    _, agent, image, info = begin()
    with pytest.raises(ValueError, match="red block"):
        agent.set_task("", info["goal_image"])
    plan = agent.step(image)
    assert plan.status is Status.IDLE and not plan.actions.any()


def test_the_query_chooses_what_is_encoded():
    env, agent, errors = configwm_sim.make("push_t", 8), Agent.load("push_t"), []
    for seed in range(10):
        image, info = env.reset(seed=seed)
        clean = agent.encode(env.clean_image(), info["query"])
        errors.append([np.linalg.norm(agent.encode(image, f"the {name}") - clean) for name in info["objects"]])
    assert not np.argmin(errors, 1).any() and np.median(errors, 0)[0] < 0.02


def test_a_batch_shared_among_threads_gives_the_same_states():
    model, rng = Agent.load("push_t", device="cpu").model, np.random.default_rng(0)
    memory = read_memories(model.folder)[0]
    history, actions = History(memory.states[:2], memory.actions[:1]), rng.uniform(-1, 1, (301, 10, 2))
    model.graphs["dynamics"].lanes = 1
    alone = model.predict(history, actions)
    model.graphs["dynamics"].lanes = 3
    np.testing.assert_allclose(model.predict(history, actions), alone, atol=1e-6)


def test_a_grip_is_held_and_never_guessed(gripping_model):
    agent, image = Agent.load(gripping_model), np.zeros((8, 8, 3), np.uint8)
    with pytest.raises(InputError, match="'applied'"):
        agent.step(image)
    assert agent.step(image, applied=[0.5, 0.75]).actions.tolist() == agent.step(image).actions.tolist() == [[0, 0.75]]


def test_bad_input_is_named(tmp_path, monkeypatch):
    _, agent, image, _ = begin()
    for call, message in [
        (lambda: agent.step(image / 255), "uint8 RGB"),
        (lambda: agent.step(image, applied=[np.nan, 0]), "finite"),
        (lambda: Agent.load("pusht"), "push_t"),
        (lambda: Agent.load("push_t", search={"proposal": 3}), "did you mean 'proposals'"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
    model = shutil.copytree(locate("push_t"), tmp_path / "model")
    monkeypatch.chdir(tmp_path)
    shutil.copytree(model, "cube")
    with pytest.raises(InputError, match=r"write \./cube"):
        Agent.load("cube")
    (model / "encoder.onnx").write_bytes(b"cut short")
    with pytest.raises(InputError, match=r"encoder\.onnx is missing or damaged"):
        Agent.load(model)
    (model / "manifest.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="format version 99"):
        Agent.load(model)


def test_the_agent_needs_neither_torch_nor_mujoco():
    script = "import sys; from configwm_core.agent import Agent; Agent.load('cube').warm_up(); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "onnxruntime" in modules and not {"torch", "mujoco"} & set(modules)
