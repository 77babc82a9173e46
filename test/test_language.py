import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from configwm_core.errors import InputError, UnknownQuery
from configwm_core.model.language import MAX_QUERY_CHARS, PHRASES, Language, write_language
from configwm_core.model.text_encoder import download

COLOURS = ["red", "blue", "green", "orange", "purple", "cyan", "yellow", "pink", "brown"]
BLOCKS = [f"{colour} block" for colour in COLOURS]
THINGS = ["mug", "green sponge", "stop sign", "left can", "right can", "orange", "Tasse grün"]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    made = {"blocks": BLOCKS, "things": THINGS, "one": ["red block"]}
    for name, objects in made.items():
        made[name] = tmp_path_factory.mktemp(name)
        write_language(made[name], objects)
    return made


@pytest.fixture(scope="module")
def blocks(folders):
    return Language(folders["blocks"], {"Bob": "red block", "the wobbly one": "pink block"})


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("  The RED block!\n", "red block"),
        ("scoot the crimson T over to the marker", "red block"),
        ("the navy one", "blue block"),
        ("the light blue brick", "cyan block"),
        ("the block that\u2019s violet", "purple block"),
        ("could you please get the green wooden block to where the picture shows it?", "green block"),
        ("push bob", "red block"),
        ("move that wobbly one", "pink block"),
    ],
)
def test_picks_the_object_with_an_embedding_that_the_encoder_was_trained_on(blocks, text, name):
    query = blocks.resolve(text)
    assert query.name == name
    assert any(np.array_equal(query.embedding, row) for row in blocks.embeddings(name))


@pytest.mark.parametrize(
    "text",
    [
        *("", " \n", "stop", "the block", "the red car", "the red ball", "the black block", "paint it red"),
        *("not the red one", "don\u2019t move the red block", "let go of the red block", "where is the red block"),
        *("the red and the blue block", "the one next to the red block", "the block behind the red block"),
        *("pick up the lemon", "push the orange", "the red piece of paper", "push the red block holder"),
        *("put the cup in the red block", "the blue bob", "不要 red block", "the red block " * MAX_QUERY_CHARS),
    ],
    ids=lambda text: text[:40],
)
def test_refuses_and_lists_what_it_knows(blocks, text):
    with pytest.raises(UnknownQuery, match=", ".join(BLOCKS)) as refusal:
        blocks.resolve(text)
    assert len(str(refusal.value)) < 600


def test_names_of_real_objects(folders):
    language = Language(folders["things"])
    for name in THINGS:
        assert language.resolve(f"please slide the {name} to the goal").name == name
    assert language.resolve("the sponge").name == "green sponge"
    assert language.resolve("my cup").name == "mug"
    for text in (
        "stop",
        "stop the mug",
        "move the mug lid",
        "the red mug",
        "the can",
        "push the can left",
        "the orange sponge",
    ):
        with pytest.raises(UnknownQuery):
            language.resolve(text)


def test_the_only_object_does_not_answer_to_other_descriptions(folders):
    language = Language(folders["one"])
    assert language.resolve("push the block").name == "red block"
    for text in ("the blue block", "the puce block", "the block diagram", "push it"):
        with pytest.raises(UnknownQuery):
            language.resolve(text)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([*COLOURS[:3], "block", "the", "one", "not", "push", "to"]) | st.text(max_size=4)))
def test_an_answer_always_has_exactly_the_colours_that_were_said(blocks, said):
    try:
        name = blocks.resolve(" ".join(said)).name
    except UnknownQuery:
        return
    assert {word for word in said if word in COLOURS} == {name.split()[0]}
    assert "not" not in said


def test_without_the_text_encoder_usual_phrases_work_and_others_name_the_command(folders, blocks, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(folders["one"]))
    language = Language(folders["blocks"])
    for row, phrase in enumerate(PHRASES):
        assert np.array_equal(
            language.resolve(phrase.format("red block")).embedding, blocks.embeddings("red block")[row]
        )
    assert language.resolve("please slide the crimson one").name == "red block"
    with pytest.raises(UnknownQuery, match="configwm download"):
        language.resolve("coax the red block into its slot")


def test_text_encoder_from_a_folder(folders, tmp_path):
    assert Language(folders["blocks"], text_encoder=download()).resolve("coax the red block along").name == "red block"
    with pytest.raises(InputError, match=r"tokenizer\.json"):
        Language(folders["blocks"], text_encoder=tmp_path)
    with pytest.raises(InputError, match="not a folder"):
        Language(folders["blocks"], text_encoder=tmp_path / "absent")


@pytest.mark.parametrize(
    "aliases", [{"bob": "red car"}, {"blue block": "red block"}, {"stop": "red block"}, {"": "red block"}]
)
def test_bad_aliases(folders, aliases):
    with pytest.raises(InputError, match="alias"):
        Language(folders["blocks"], aliases)


def test_objects_need_distinct_names(tmp_path):
    with pytest.raises(InputError, match="name of its own"):
        write_language(tmp_path, ["Red block", "red-block"])
