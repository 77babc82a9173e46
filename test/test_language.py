import random
import shutil
import string

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from configwm_core.errors import InputError, UnknownQuery
from configwm_core.goals.clause import Clause
from configwm_core.model.grammar import vocabulary
from configwm_core.model.language import MAX_QUERY_CHARS, PHRASES, Language, write_language
from configwm_core.model.manifest import locate

THINGS = [
    *("mug", "green sponge", "stop sign", "left can", "right can", "orange", "Tasse grün"),
    *("place mat", "salt & pepper", "cup of tea", "toy table", "target", "light blue pen"),
]
REQUESTS = {
    "  The RED block!\n": "red block",
    "please slide the crimson T to the goal": "red block",
    "could you put the red block back in its place": "red block",
    "scoot the crimson T over to its mark": "red block",
    "would you coax the green block into its slot?": "green block",
    "push the chocolate-coloured block": "brown block",
    "the navy one": "blue block",
    "the light blue brick": "cyan block",
    "the block that\u2019s violet": "purple block",
    "could you please get the green block to where the picture shows it?": "green block",
    "Hey robot, I'd like the gold T-shaped piece put back. Thanks!": "yellow block",
    "the pink block needs to go where it belongs": "pink block",
    "now push green": "green block",
    "push bob": "red block",
    "move that wobbly one": "pink block",
}
ARM_REQUESTS = {
    "the red cube and the blue cube": ("red cube", "blue cube"),
    "red cube, green cube & bowl": ("red cube", "green cube", "bowl"),
    "please put the green one, the navy block, and the bowl in their places": ("green cube", "blue cube", "bowl"),
    "pick up the red cube and put it where it belongs": ("red cube",),
}
EVERYTHING = ["everything", "all", "tidy the table", "Please tidy up.", "could you put all the objects back?"]


@pytest.fixture(scope="module")
def blocks(tmp_path_factory):
    return Language(steered(tmp_path_factory.mktemp("blocks")), {"Bob": "red block", "the wobbly one": "pink block"})


@pytest.fixture(scope="module")
def arm():
    return Language(locate("so101"))


def steered(folder):
    """The blocks, for a model that takes one object and a goal image."""
    shutil.copy(locate("push_t") / "language.npz", folder)
    shutil.copy(locate("two_room") / "manifest.json", folder)
    return folder


def knowing(folder, objects):
    write_language(steered(folder), objects)
    return Language(folder)


def complaint(language, text):
    """What the refusal says, besides repeating the query and listing the objects."""
    with pytest.raises(UnknownQuery) as refusal:
        language.select(text)
    before, _, known = str(refusal.value).partition(". Known objects: ")
    assert known == ", ".join(language.objects)
    assert len(before) < 400
    return before.removeprefix(f"the query {text!r}")


@pytest.mark.parametrize(("text", "name"), REQUESTS.items())
def test_picks_the_object_with_an_embedding_that_the_encoder_was_trained_on(blocks, text, name):
    query = blocks.resolve(text)
    assert (query.name,) == blocks.select(text) == (name,)
    assert np.array_equal(query.embedding, blocks.embeddings(name)[0])


def test_usual_phrases_have_their_own_embeddings(blocks):
    for name in blocks.objects:
        for phrase, embedding in zip(PHRASES, blocks.embeddings(name), strict=True):
            assert np.array_equal(blocks.resolve(phrase.format(name)).embedding, embedding)


@pytest.mark.parametrize(
    ("text", "part"),
    [
        ("move the red block when I say go", "'when i say go'"),
        ("move the red block if it is in the way", "'if it is in the way'"),
        ("move the red block in 5 minutes", "'5 minutes'"),
        ("move the red block next", "'next'"),
        ("I am moving the red block", "'i am moving"),
        ("the red block is at the goal", "'at the goal'"),
        ("should I move the red block", "'should i"),
        ("did you move the red block", "'did you"),
        ("the red block?", "'?'"),
        ("push the red block to the left", "say how far"),
        ("push the red block back", "say how far"),
        ("push the red block over", "'over'"),
        ("push the red block \u2190", "'\u2190'"),
        ("push the red block 10 cm", "'cm'"),
        ("push the red block halfway to the goal", "'halfway"),
        ("push the red block off the table", "'off the table'"),
        ("put the red block there", "only one object and a goal image"),
        ("push the red block to the blue block", "'blue block'"),
        ("slowly push the red block", "'slowly"),
        ("rotate the red block in place", "'place'"),
        ("lift the red block", "more must follow"),
        ("rotate the red block", "'red block'"),
        ("bring me the red block", "'me"),
        ("pick up the red block and put it back", "pick up"),
        ("push the big red block", "'big"),
        ("push the red block holder", "'holder'"),
        ("push the block", "'block', which fits several"),
        ("push the lemon", "'lemon', which is not a known object"),
        ("the red block and the blue block", "red block and blue block"),
        ("tidy the table", "everything"),
    ],
)
def test_a_refusal_names_what_was_not_understood(blocks, text, part):
    assert part in complaint(blocks, text)
    with pytest.raises(UnknownQuery):
        blocks.resolve(text)


@pytest.mark.parametrize(
    "text",
    [
        *("", " \n", "...", "stop", "the red car", "the red ball", "the black block", "paint it red", "red robot"),
        *("not the red one", "don\u2019t move the red block", "let go of the red block", "where is the red block"),
        *("the red and the blue block", "the one next to the red block", "the block behind the red block"),
        *("pick up the lemon", "push the orange", "the red piece of paper", "#0", "the red block #1"),
        *("put the cup in the red block", "the blue bob", "不要 red block", "the red block " * MAX_QUERY_CHARS),
    ],
    ids=lambda text: text[:40],
)
def test_refuses_and_lists_what_it_knows(blocks, text):
    assert complaint(blocks, text)


def test_an_arm_takes_lists_and_everything(arm):
    for text, names in ARM_REQUESTS.items():
        assert arm.select(text) == names
    for text in EVERYTHING:
        assert arm.select(text) == tuple(arm.objects)
        assert arm.understand(text) == (Clause(),)


@pytest.mark.parametrize(
    "text",
    [
        *("put the red cube in the bin", "put the red bowl in the middle", "move the red cube to the bowl"),
        *("lift the red cube", "pick up the red cube", "bring the bowl the red cube", "the red cube and the banana"),
        *("the red cube or the bowl", "clear the table"),
        *("tidy the table later", "everything?"),
    ],
)
def test_an_arm_refuses_other_goals(arm, text):
    assert complaint(arm, text)


def test_an_unknown_word_anywhere_refuses_an_accepted_query(blocks, arm):
    rng = random.Random(0)
    unknown = ["slowly", "later", "never", "twice", "\u274c"]
    unknown += ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(5, 9))) for _ in range(30)]
    assert not vocabulary().intersection(unknown)
    usual = [phrase.format("red block") for phrase in PHRASES]
    for language, texts in ((blocks, [*REQUESTS, *usual]), (arm, [*ARM_REQUESTS, *EVERYTHING])):
        for said in map(str.split, texts):
            for place in range(len(said) + 1):
                word = rng.choice(unknown)
                assert word in complaint(language, " ".join([*said[:place], word, *said[place:]]))


def test_names_of_real_objects(tmp_path):
    language = knowing(tmp_path, THINGS)
    for name in THINGS:
        assert language.resolve(f"can you place the {name} at the goal").name == name
    for text, name in {"the sponge": "green sponge", "my cup of tea": "cup of tea", "the blue one": THINGS[-1]}.items():
        assert language.resolve(text).name == name
    for text in (
        *("stop", "stop the mug", "move the mug lid", "the red mug", "the can", "push the can left"),
        *("the orange sponge", "move the mug to the target", "tidy the table"),
    ):
        assert complaint(language, text)


def test_the_only_object_does_not_answer_to_other_descriptions(tmp_path):
    language = knowing(tmp_path, ["red block"])
    assert language.resolve("push the block").name == "red block"
    for text in ("the blue block", "the puce block", "the block diagram", "push it"):
        assert complaint(language, text)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(["red", "blue", "block", "the", "one", "not", "push", "to"]) | st.text(max_size=4)))
def test_an_answer_always_has_exactly_the_colours_that_were_said(blocks, said):
    try:
        name = blocks.resolve(" ".join(said)).name
    except UnknownQuery:
        return
    assert {"red", "blue"}.intersection(said) == {name.split()[0]}
    assert "not" not in said


@pytest.mark.parametrize(("start", "filler"), [("", "ok "), ("", "t,"), ("red", " now"), ("can you move red", "?")])
def test_the_longest_queries_are_read_to_their_end(blocks, start, filler):
    assert complaint(blocks, (start + filler * MAX_QUERY_CHARS)[: MAX_QUERY_CHARS - 2] + " x")


def test_queries_need_no_text_encoder(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    assert Language(locate("push_t")).resolve("coax the red block into its slot").name == "red block"
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("alias", ["blue block", "stop", "the goal", ""])
def test_an_alias_must_not_mean_something_else(alias):
    with pytest.raises(InputError, match="already means"):
        Language(locate("push_t"), {alias: "red block"})


def test_an_alias_must_stand_for_a_known_object():
    with pytest.raises(InputError, match="choose from"):
        Language(locate("push_t"), {"bob": "red car"})


def test_objects_need_distinct_names(tmp_path):
    with pytest.raises(InputError, match="name of its own"):
        write_language(tmp_path, ["Red block", "red-block"])
