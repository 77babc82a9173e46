"""The probing and retrieval table of docs/results.md, and the pictures.

python benchmarks/analyses.py OUT [MODEL ...]

A model that already has results in OUT is not analysed again.
"""

import json
import sys
from pathlib import Path

from configwm_core.evaluation.report import markdown
from configwm_core.model.manifest import shipped
from configwm_ros.cli.analyze_command import run

out, lines = Path(sys.argv[1]), []
for model in sys.argv[2:] or [name for name in shipped() if name != "so101"]:
    if not (stored := out / Path(model).name / "analysis.json").exists():
        run(model, out=stored.parent)
    (row,) = json.loads(stored.read_text())["rows"]
    line = [f"`{Path(model).name}`", f"{row['probe_r']:.3f}"]
    for metric in ("retrieval", "euclidean"):
        line.append(
            f"{100 * row[f'{metric}_top1']:.1f} / {100 * row[f'{metric}_top5']:.1f} / {row[f'{metric}_mrr']:.3f}"
        )
    for region in ("task", "distractor"):
        line.append("{with_query:.2f} / {without_query:.2f} / {chance:.2f}".format(**row["patch_ap"][region]))
    lines.append(line)
print(markdown(["Model", "Probe r", "Cosine", "Euclidean", "Task AP", "Distractor AP"], lines))
