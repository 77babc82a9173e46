"""Whether `configwm replay` names the cause of a failure that was planted in the simulator.

    python benchmarks/failures/run.py [--each 4] [--seed 40] [--only Cube] [--out out/failures]

Each of the ten faults in plants.py is run until it has made `each` tasks fail. A task that reaches its goal in spite of
its fault is no failure, and is counted apart. The traces and their filmstrips stay in the folder `out`.
"""

from functools import cache
from pathlib import Path

import typer
from plants import FAULTS, SOUND

from configwm_core.agent import OBJECT_ONLY, Agent
from configwm_core.evaluation.episode import MAX_EPISODES
from configwm_core.evaluation.report import markdown
from configwm_core.status import Status
from configwm_core.trace.replay import replay

MOST_TRIES = 5  # for each failure


@cache
def agent_for(world: str) -> Agent:
    return Agent.load("so101") if world == "so101" else Agent.load("push_t", **OBJECT_ONLY)


def main(each: int = 4, seed: int = 40, only: str = "", out: Path = Path("out/failures")) -> None:
    lines, right, total = [], 0, 0
    for number, kind in enumerate((*FAULTS, *SOUND)):
        if not any(part in kind.__name__ for part in only.split(",")):
            continue
        causes, recovered, first = [], 0, seed * MAX_EPISODES + 100 * number
        for episode in range(first, first + MOST_TRIES * each):
            if not (plant := kind(episode)).is_possible:
                plant.env.close()
                continue
            result = replay(plant.play(agent_for(plant.world), out / kind.__name__), out / kind.__name__)
            print(f"{kind.__name__} {episode}: {result['cause']}: {result['sentence']}", flush=True)
            if kind in FAULTS and result["status"] == Status.REACHED:
                recovered += 1
            else:
                causes.append(result["cause"])
            if len(causes) == each:
                break
        if kind in FAULTS:
            right, total = right + causes.count(kind.cause), total + len(causes)
        wrong = ", ".join(cause for cause in causes if cause != kind.cause)
        named = f"{causes.count(kind.cause)} of {len(causes)}"
        lines.append([kind.__name__, kind.world, kind.cause, named, wrong, str(recovered)])
    print(markdown(["Fault", "World", "Cause", "Named rightly", "Named instead", "Reached anyway"], lines))
    print(f"{right} of {total} failures were named rightly")


if __name__ == "__main__":
    typer.run(main)
