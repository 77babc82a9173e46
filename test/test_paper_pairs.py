import json

import cv2
import numpy as np
import pytest

from configwm_core.errors import InputError
from configwm_core.learn.paper.pairs import ImagePairs

GOOD = [
    {"source": "a.png", "target": "b.png", "query": "the cup", "case_id": "kitchen"},
    {"source": "c.png", "target": "./b.png", "query": "die Tür", "note": "other keys are allowed"},
    {"source": "a.png", "target": "c.png", "query": "the pan"},
    {"source": "b.png", "target": "a.png", "query": "held out", "split": "val"},
]


def pairs_in(root, records, start="", end="\n"):
    (folder := root / "pairs").mkdir()
    for path in (root / "outside.png", *(folder / f"{name}.png" for name in "abc")):
        cv2.imwrite(str(path), np.full((20, 30, 3), (0, 0, 255), np.uint8))
    (folder / "link.png").symlink_to(root / "outside.png")
    lines = [record if isinstance(record, str) else json.dumps(record, ensure_ascii=False) for record in records]
    (folder / "manifest.jsonl").write_bytes((start + end.join(lines)).encode())
    return ImagePairs(folder, 28)


@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("\ufeff", "\r\n"), ("\n", "\n\n")])
def test_training_pairs_with_one_target_are_positives(tmp_path, start, end):
    drawn = {pair.query: pair for pair in pairs_in(tmp_path, GOOD, start, end).draw(3, np.random.default_rng(0))}
    assert set(drawn) == {"the cup", "die Tür", "the pan"}
    assert drawn["the cup"].key == drawn["die Tür"].key != drawn["the pan"].key
    np.testing.assert_array_equal(drawn["the cup"].images(), np.full((2, 28, 28, 3), (255, 0, 0)))


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"source": "../outside.png"}, "inside the folder"),
        ({"source": "link.png"}, "inside the folder"),
        ({"target": "ROOT/pairs/a.png"}, "relative path"),
        ({"target": "none.png"}, "missing"),
        ({"target": "manifest.jsonl"}, "not an image"),
        ({"source": "a\0.png"}, "source"),
        ({"query": " "}, "query: must be text"),
        ({"split": "dev"}, "split"),
        ({"split": "test"}, "case 'kitchen' is also in the split 'train'"),
        (None, "Invalid JSON"),
    ],
)
def test_a_bad_line_is_named(tmp_path, change, complaint):
    line = json.dumps(GOOD[0] | change).replace("ROOT", str(tmp_path)) if change else "{"
    with pytest.raises(InputError, match=f"line 5: .*{complaint}"):
        pairs_in(tmp_path, [*GOOD, line])
