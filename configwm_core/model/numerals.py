"""Numbers as the grammar's NUMBER spells them."""

from collections.abc import Sequence

SMALL = (
    "zero one two three four five six seven eight nine ten "
    "eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
)
TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
VALUES = {
    **{word: value for value, word in enumerate(SMALL.split())},
    **{word: 20 + 10 * index for index, word in enumerate(TENS.split())},
    "half": 0.5,
    "quarter": 0.25,
}


def number(words: Sequence[str]) -> float:
    """As in "2.5", "a hundred and eighty", "two point five", "one and a half" or "an"."""
    total, scale = 0.0, 1.0
    counted = [word for word in words if word not in ("a", "an", "and", "of")]
    for word in counted:
        if word == "hundred":
            total = 100 * (total or 1)
        elif word == "point":
            scale = 0.1
        else:
            total += scale * (VALUES[word] if word in VALUES else float(word))
    return total if counted else 1.0
