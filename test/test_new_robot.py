"""The whole tutorial, in miniature, with the scene behind real ROS topics."""

import json
import subprocess
import sys
from pathlib import Path

BENCHMARK = Path(__file__).parents[1] / "benchmarks" / "new_robot" / "run.py"


def test_record_label_train_and_deploy(ros_domain, tmp_path):
    options = ["--minutes=0.15", "--trials=1", "--limit-s=1", "--tiny", "--until=clean"]
    subprocess.run([sys.executable, BENCHMARK, "workbench", tmp_path, *options], check=True)
    results = json.loads((tmp_path / "results.json").read_text())
    assert results["import"]["frames"] > 50
    assert results["label"]["objects"] == ["red bracket", "blue wedge"]
    assert results["inspect"]["labelled"] == results["inspect"]["episodes"]
    assert abs(results["inspect"]["delay_s"] or 0) < 0.1
    (trial,) = results["clean"]["rows"]  # so little training need not steer, but the planner must take up the task
    is_too_far = trial["status"].endswith("goal is outside the workspace")  # nine seconds cover little of the table
    assert is_too_far or trial["status"].split()[0] in ("moving", "target_lost", "reached")
