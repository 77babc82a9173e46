"""From words and typed fields to clauses."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from configwm_core.errors import InputError, UnknownQuery
from configwm_core.goals.clause import (
    DIRECTIONS,
    REFERENCES,
    REGIONS,
    Clause,
    Point,
    needs_image,
    needs_point,
    with_point,
)
from configwm_core.goals.sentence import sentence
from configwm_core.model.language import MAX_QUERY_CHARS, MAX_QUERY_WORDS, Language
from configwm_core.model.manifest import locate

NAMES = RED, GREEN, BLUE, BOWL = "red cube", "green cube", "blue cube", "bowl"
AMOUNTS = {"distance_m", "angle_rad"}
SAME = {
    "stick the crimson one on top of blue, cheers": "put the red cube on the blue cube",
    "Would you mind popping the red and green cubes into the bowl?": "put the red cube and the green cube in the bowl",
    "every cube except red in the bowl": "put the green cube and the blue cube in the bowl",
    "set green to the bowl's right": "put the green cube right of the bowl",
    "red between the other two": "put the red cube between the green cube and the blue cube",
    "move the red one one and a half inches left": "move the red cube 3.81 cm to the left",
    "red back 2.5cm then twenty-five mm forward": (
        "move the red cube 2.5 cm to the back, then move the red cube 2.5 cm to the front"
    ),
    "give red a quarter turn to the right": "turn the red cube 90 degrees clockwise",
    "spin red a hundred and eighty degrees": "turn the red cube 180 degrees anticlockwise",
    "red to the upper right-hand corner": "put the red cube in the back right corner",
    "go to the tidy layout": "put everything as in the saved goal tidy",
    "tidy": "put everything as in the goal image",
    "red to its spot in layout two": "put the red cube as in the saved goal layout_2",
    "let red and blue trade places": "swap the red cube and the blue cube",
    "stack red, green, blue from the top": "stack the blue cube, the green cube and the red cube",
    "line up the cubes with blue on the left and red on the right": (
        "line up the blue cube, the green cube and the red cube"
    ),
    "centre green, then put red behind it": (
        "put the green cube in the middle, then put the red cube behind the green cube"
    ),
    "pick up red and put it there": "put the red cube at the chosen point",
}
REFUSED = {
    "move red to the left": "say how far",
    "turn red 90 degrees": "which way",
    "move red -5 cm left": "not understood",
    "move red 5 cm left of blue": "not understood",
    "put red on red": "named twice",
    "swap the cubes": "two objects",
    "put it in the bowl": "which object 'it' is",
    "put red behind the bowl and blue next to it": "which object 'it' is",
    "line up red, green and blue in the middle": "",
    "move red then blue to the middle": "",
    "put red on blue next to the goal": "",
    "put red in the bowl in five minutes": "not understood",
    "put two cubes in the bowl": "knows 3",
    "go to layout 3": "Saved goals: layout_2, stop, tidy",
    "stop": "not understood",
    "red in the bowl?": "'?'",
}


@pytest.fixture(scope="module")
def arm():
    return Language(locate("so101"), {"Bob": RED}, dict.fromkeys(("tidy", "layout_2", "stop")))


@st.composite
def clauses(draw):
    names = draw(st.permutations(NAMES))
    others = ("shown", "turn", "at", "swap", "stack", "line_up")
    relation = draw(st.sampled_from([*REFERENCES, *DIRECTIONS, *REGIONS, *others]))
    count = {"at": 1, "swap": 2, "stack": 3, "line_up": 3}.get(relation) or draw(st.integers(0, 2))
    fields = {"objects": names[:count], "references": names[count : count + REFERENCES.get(relation, 0)]}
    if relation in DIRECTIONS:
        fields["distance_m"] = draw(st.integers(1, 500)) / 1000
    if relation == "turn":
        fields["angle_rad"] = math.radians(draw(st.integers(-179, 180).filter(bool)))
    if relation == "shown":
        fields["goal"] = draw(st.sampled_from(["", "layout_2"]))
    return Clause(relation=relation, then=draw(st.booleans()), **fields)


TASKS = st.lists(clauses(), min_size=1, max_size=3).map(lambda it: [it[0].model_copy(update={"then": False}), *it[1:]])


@settings(max_examples=80, deadline=None, derandomize=True)
@given(TASKS)
def test_a_task_in_words_is_read_as_that_task(arm, task):
    for read, meant in zip(arm.understand(sentence(task)), task, strict=True):
        assert read.model_dump(exclude=AMOUNTS) == meant.model_dump(exclude=AMOUNTS)
        assert read.model_dump(include=AMOUNTS) == pytest.approx(meant.model_dump(include=AMOUNTS))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(TASKS, st.sampled_from(["slowly", "not", "never", "later", "twice", "banana", "unless"]), st.data())
def test_an_unknown_word_anywhere_refuses_a_task(arm, task, word, data):
    said = sentence(task).split()
    said.insert(data.draw(st.integers(0, len(said))), word)
    with pytest.raises(UnknownQuery, match=word):
        arm.understand(" ".join(said))


@pytest.mark.parametrize(("text", "plain"), SAME.items())
def test_free_wordings(arm, text, plain):
    assert sentence(arm.understand(text)) == plain


@pytest.mark.parametrize(("text", "reason"), REFUSED.items())
def test_what_is_unclear_is_refused(arm, text, reason):
    with pytest.raises(UnknownQuery) as refusal:
        arm.understand(text)
    assert reason in str(refusal.value)


def test_the_longest_query_is_read(arm):
    text = ", then ".join(["put the red cube to the left of the bowl and the green one 5 cm to the right"] * 6)
    assert len(text) > 0.95 * MAX_QUERY_CHARS and len(arm.understand(text)) == 12
    assert arm.understand("can you move red" + "?" * (MAX_QUERY_WORDS - 4))
    with pytest.raises(UnknownQuery, match="150 words"):
        arm.understand("can you move red" + "?" * 400)


def test_saved_goals_may_come_and_go():
    language = Language(locate("so101"), goals=(goals := {}))
    with pytest.raises(UnknownQuery):
        language.understand("set up breakfast")
    goals["breakfast"] = None
    assert language.understand("set up breakfast") == (Clause(goal="breakfast"),)


def test_typed_names_may_be_synonyms_and_aliases(arm):
    (clause,) = arm.understand([Clause(objects=["Bob"], relation="on", references=["the navy block"])])
    assert (clause.objects, clause.references) == ((RED,), (BLUE,))
    for task, reason in [
        ([Clause(objects=["cube"])], "not one known object"),
        ([Clause(objects=["red cube and blue cube"])], "not one known object"),
        ([Clause(objects=["Bob"], relation="on", references=[RED])], "named twice"),
        ([Clause(goal="dinner")], "not a saved goal"),
        ([Clause()] * 33, "more than 32"),
        ([], "one or more clauses"),
    ]:
        with pytest.raises(InputError, match=reason):
            arm.understand(task)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"relation": "on"}, "one reference, not 0"),
        ({"relation": "middle", "references": [BLUE]}, "no references"),
        ({"relation": "left"}, "needs a 'distance_m'"),
        ({"relation": "left", "distance_m": math.nan}, "finite"),
        ({"relation": "left", "distance_m": -0.1}, "greater than 0"),
        ({"relation": "turn", "angle_rad": 90}, "less than"),
        ({"relation": "middle", "angle_rad": 1}, "belongs to turn"),
        ({"relation": "at", "pixel": (1, 2), "position": (0, 0, 0)}, "either"),
        ({"relation": "stack"}, "two or more"),
    ],
)
def test_fields_must_suit_the_relation(fields, reason):
    with pytest.raises(ValueError, match=reason):
        Clause(objects=[RED], **fields)


def test_a_point_goes_to_a_plain_name_or_to_there(arm):
    point = Point(pixel=(1, 2))
    for text in ("the red cube", "put the red cube there"):
        (clause,) = with_point(arm.understand(text), point)
        assert clause == Clause(objects=[RED], relation="at", pixel=(1, 2))
    assert needs_point(arm.understand("red over there")) and needs_image(arm.understand("red"))
    for text in ("everything", "red on blue", "red and blue"):
        with pytest.raises(InputError, match="no use for a point"):
            with_point(arm.understand(text), point)


def test_a_model_without_a_table_says_what_it_takes():
    with pytest.raises(UnknownQuery, match="only one object and a goal image"):
        Language(locate("two_room")).understand("move the red ball to the middle")
