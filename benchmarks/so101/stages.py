"""Long work in stages that are not repeated, and the `configwm` commands that the benchmarks share."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

Clicks = Mapping[str, Sequence[int]]  # each object's x and y in the dataset's first frame


class Stages:
    """`results` is kept in results.json. To repeat a stage, delete its entry and what it made."""

    def __init__(self, out: Path) -> None:
        out.mkdir(parents=True, exist_ok=True)
        self._path = out / "results.json"
        self.results: dict[str, Any] = json.loads(self._path.read_text()) if self._path.exists() else {}

    def run(self, name: str, work: Callable[..., Any], *arguments: Any) -> Any:
        if name not in self.results:
            self.keep(name, work(*arguments))
        return self.results[name]

    def keep(self, name: str, result: Any) -> None:
        self.results[name] = result
        partial = self._path.with_suffix(".partial")
        partial.write_text(json.dumps(self.results, indent=1))
        partial.replace(self._path)
        print(f"{name}: {json.dumps(result)[:400]}", file=sys.stderr, flush=True)

    def learn(self, data: Path, model: Path, clicks: Clicks) -> None:
        """Label with one click for each object, in the first camera, and train with the default settings."""
        self.run(f"label {data.name}", configwm, "label", data, *_objects(clicks))
        self.run(f"train {model.name}", configwm, "train", data, "--out", model)


def configwm(*words: object) -> dict[str, Any]:
    """What the command prints with --json, its wall and CPU seconds, and the peak memory of its largest process."""
    command = [sys.executable, "-c", "from configwm_ros.cli import main; main()", *map(str, words), "--json"]
    began = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        said = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if not said:  # an unfit model gives a report and the status 1, which is a result
        raise SystemExit(f"'configwm {words[0]}' ended with the status {os.waitstatus_to_exitcode(status)}")
    cpu_s = usage.ru_utime + usage.ru_stime
    return json.loads(said) | {"wall_s": time.monotonic() - began, "cpu_s": cpu_s, "peak_mb": usage.ru_maxrss / 1024}


def _objects(clicks: Clicks) -> list[str]:
    return [f"--object={name}={x},{y}" for name, (x, y) in clicks.items()]
