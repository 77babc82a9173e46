"""gym-pusht under its own rule: from its starts, cover 95% of its fixed goal within 300 steps.

    python benchmarks/pusht_coverage.py MODEL [--episodes 100] [--seed 100000]

docs/pushing.md has the commands that make the model. The agent gets the frames, a photograph of the block on its goal,
and the pusher's place at the start, which is the command that holds it still.
"""

from importlib import import_module
from typing import Any

import gymnasium
import numpy as np
import typer

from configwm_core.agent import Agent
from configwm_core.progress import progress
from configwm_core.status import Status
from configwm_sim.tasks import GymPushT

HALF = 256  # of its arena, and so of an action's range


def photograph_goal(env: Any) -> np.ndarray:
    """A person would lay the block on its mark by hand."""
    env.reset(seed=0)
    block, pose = env.unwrapped.block, env.unwrapped.goal_pose
    block.angle = pose[2]
    block.position = pose[:2].tolist()
    env.unwrapped.agent.position = (80, 80)
    return env.step(np.array([80.0, 80.0]))[0]["pixels"]


def attempt(env: Any, agent: Agent, goal: np.ndarray, seed: int) -> dict[str, Any]:
    observation, _ = env.reset(seed=seed)
    agent.reseed(seed)
    agent.set_task("the grey block", goal)
    applied, best, steps, is_over = observation["agent_pos"] / HALF - 1, 0.0, 0, False
    while not is_over:
        plan = agent.step(observation["pixels"], applied)
        applied = plan.actions[0]
        observation, _, success, truncated, info = env.step((applied + 1) * HALF)
        best, steps, is_over = max(best, info["coverage"]), steps + 1, success or truncated
    said = "" if success else f"{plan.status}: {plan.reason}"
    return {"seed": seed, "success": success, "coverage": round(best, 3), "steps": steps, "said": said}


def main(model: str, episodes: int = 100, seed: int = 100_000) -> None:
    import_module("gym_pusht")
    env, agent = gymnasium.make("gym_pusht/PushT-v0", **GymPushT.options), Agent.load(model)
    goal = photograph_goal(env)
    rows = [attempt(env, agent, goal, seed + number) for number in progress(range(episodes), "episodes")]
    for row in rows:
        if not row["success"]:
            print(row)
    steps = np.median([row["steps"] for row in rows])
    false = sum(row["said"].startswith(Status.REACHED) for row in rows)
    print(
        f"success: {sum(row['success'] for row in rows)} of {episodes}; false reached: {false}; median steps: {steps}"
    )


if __name__ == "__main__":
    typer.run(main)
