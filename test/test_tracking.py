"""Names that follow things, from instances that are given."""

from dataclasses import replace

import numpy as np
import pytest

from configwm_core.learn.label import naming
from configwm_core.learn.label.cast import Cast
from configwm_core.learn.label.doubts import signs
from configwm_core.learn.label.instances import Instance, find_instances
from configwm_core.learn.label.keyframe import Keyframe
from configwm_core.learn.label.naming import Pin
from configwm_core.learn.label.tracking import track

SIDE, FRAMES = 16, 40
SQUARE = np.argwhere(np.ones((SIDE // 2, SIDE // 2))) - SIDE // 4


def cast(count):
    return Cast(np.zeros(count, int), np.full(count, SIDE), np.tile([0, 0, np.log(SIDE**2)], (count, 1)))


def thing(*centres, count=2):
    """One square at each of `centres`, seen as one thing that looks as much like each name as like any other."""
    cells = np.concatenate([SQUARE + np.round(np.divide(centre, 2)).astype(int) for centre in centres])
    return Instance(0, cells, np.ones(len(cells)), np.mean(centres, 0), np.full(count, 1 / count))


def pins(*places):
    return [Pin(0, part, np.array(place), True) for part, place in enumerate(places)]


def places(tracks, part):
    return np.array([named[part].centre if part in named else [np.nan] * 2 for named in tracks.named])


def doubts(tracks, count, marks=()):
    return {(part, what) for part, _, what in signs(tracks, cast(count), marks)}


@pytest.mark.parametrize("seed", range(10))
def test_twins_keep_their_names_in_any_order_and_through_short_occlusions(seed):
    rng, count = np.random.default_rng(seed), 4
    angles = np.cumsum(rng.uniform(0, 0.08, FRAMES))[:, None] + np.arange(count) * 2 * np.pi / count
    paths = 100 + 50 * np.stack([np.cos(angles), np.sin(angles)], 2) + rng.normal(0, 0.5, (FRAMES, count, 2))
    for part, start in enumerate(rng.integers(5, FRAMES - 10, count)):
        paths[start : start + 4, part] = np.nan
    found = [[thing(at, count=count) for at in rng.permutation(row) if np.isfinite(at).all()] for row in paths]
    tracks = track(found, pins(*paths[0]), cast(count))
    for part in range(count):
        np.testing.assert_allclose(places(tracks, part), paths[:, part])


def test_twins_that_touch_are_split_and_part_with_their_own_names():
    gaps = np.maximum(SIDE, np.abs(np.linspace(-50, 50, FRAMES)))
    pairs = [((100 - gap / 2, 50), (100 + gap / 2, 50)) for gap in gaps]
    found = [[thing(*pair)] if gap == SIDE else [*map(thing, pair)] for pair, gap in zip(pairs, gaps, strict=True)]
    tracks = track(found, pins(*pairs[0]), cast(2))
    for part in range(2):
        np.testing.assert_allclose(places(tracks, part), np.array(pairs)[:, part], atol=1.5)


def test_twins_that_are_pushed_together_out_of_sight_are_split():
    found = [[thing((50, 50)), thing((80, 50))]] * 5 + [[thing((50, 50))]] * 5 + [[thing((50, 50), (66, 50))]] * 10
    tracks = track(found, pins((50, 50), (80, 50)), cast(2))
    np.testing.assert_allclose([places(tracks, part)[-1] for part in range(2)], [(50, 50), (66, 50)], atol=1.5)


def test_a_things_area_follows_the_perspective_and_not_its_hidden_or_merged_masks():
    def keyframe(row, share=1):
        mask, side = np.zeros((200, 100), np.float32), round(8 * 2 ** (row / 100))
        half = round(share * side / 2)
        mask[row - side // 2 :][:side, 50 - half : 50 + half] = 1
        return Keyframe(np.zeros((200, 100, 3), np.uint8), {0: mask})

    keyframes = [*map(keyframe, range(20, 181, 16)), keyframe(30, 2), keyframe(170, 0.3)]
    fitted = Cast.of(keyframes, [keyframes], np.zeros(1, int))
    assert [fitted.areas((50, row))[0] for row in (50, 150)] == pytest.approx([128, 512], rel=0.15)


def test_a_mask_that_takes_in_an_unmarked_twin_is_doubted():
    apart, merged = [thing((50, 50), count=1), thing((66, 50), count=1)], [thing((50, 50), (66, 50), count=1)]
    assert not doubts(track([apart] * 20, pins((50, 50)), cast(1)), 1)
    tracks = track([apart] * 10 + [merged] * 10, pins((50, 50)), cast(1))
    assert doubts(tracks, 1) == {(0, "covers two things")}


def test_twins_with_no_mark_in_their_episode_are_doubted():
    found = [[thing((50, 50)), thing((120, 50))]] * FRAMES
    assert doubts(track(found, [], cast(2)), 2) == {(part, "is told from its twin by a guess") for part in range(2)}
    assert not doubts(track(found, pins((50, 50)), cast(2)), 2)


def test_not_this_one_gives_the_name_to_the_other():
    found = [[thing((50, 50), count=1), thing((120, 50), count=1)]] * FRAMES
    for wrong, right in ((50, 120), (120, 50)):
        tracks = track(found, [Pin(7, 0, np.array([wrong, 50]), False)], cast(1))
        np.testing.assert_array_equal(places(tracks, 0), [[right, 50]] * FRAMES)


def test_not_here_leaves_no_mask_on_a_look_alike_before_or_after_that_frame():
    found = [[thing((50, 50), count=1)]] * 10 + [[]] * 5 + [[thing((150, 90), count=1)]] * 25
    tracks = track(found, [*pins((50, 50)), Pin(30, 0, None, False)], cast(1))
    assert [0 in named for named in tracks.named] == [True] * 10 + [False] * 30


def test_the_next_piece_of_a_recording_goes_on_with_the_names():
    pair = [thing((50, 50)), thing((120, 50))]
    for order in (1, -1):
        before = track([pair] * 5, pins(*[(50, 50), (120, 50)][::order]), cast(2))
        tracks = track([pair] * 5, [], cast(2), before)
        assert tracks.named[-1] == before.named[-1] and not tracks.guessed


def test_votes_for_two_centres_part_one_patch_of_colour():
    rows, columns = np.mgrid[:32, :32]
    cover = (np.abs(rows - 15.5) < 4) & (np.abs(columns - 15.5) < 8)
    offsets = np.array([np.where(columns < 16, 24, 40) - (2 * columns + 1), 32 - (2 * rows + 1)])
    found = find_instances(np.array([cover / 2, cover / 2, 1.0 - cover]), offsets, cast(2))
    assert sorted((*it.centre.round(), it.area) for it in found) == [(24, 32, SIDE**2), (40, 32, SIDE**2)]


def test_a_mask_that_slid_off_its_thing_ends_at_not_here():
    tracks = track([[thing((50, 50), count=1)]] * FRAMES, [*pins((50, 50)), Pin(30, 0, None, False)], cast(1))
    assert [0 in named for named in tracks.named] == [True] * 30 + [False] * 10


def test_a_mark_on_another_colour_does_not_stop_the_names_from_going_on():
    three = replace(cast(3), groups=np.array([0, 0, 1]))
    spots = [(50, 50), (120, 50), (90, 120)]
    frame = [replace(thing(at, count=3), group=group) for at, group in zip(spots, three.groups, strict=True)]
    for twins in (spots[:2], spots[1::-1]):
        before = track([frame] * 5, pins(*twins), three)
        tracks = track([frame] * 5, pins(*spots)[2:], three, before)
        assert tracks.named == before.named and not tracks.guessed


def test_a_mark_that_the_masks_do_not_follow_is_doubted_and_one_that_they_do_answers_a_doubt():
    here, gone = pins((50, 50)), [Pin(0, 0, None, False)]
    for frame in ([], [thing((120, 50), count=1)]):
        assert doubts(track([frame] * FRAMES, here, cast(1)), 1, here) == {(0, "has no mask where it is marked")}
    tracks = track([[]] * FRAMES, gone, cast(1))
    assert doubts(tracks, 1) == {(0, "is not in view")} and not doubts(tracks, 1, gone)


def test_a_noisy_episode_is_named_in_programmes_of_bounded_size(monkeypatch):
    sizes, solve = [], naming._best_chains
    monkeypatch.setattr(naming, "MAX_CHOICES", 24)
    monkeypatch.setattr(naming, "_best_chains", lambda own, *rest: sizes.append(len(own)) or solve(own, *rest))
    rng = np.random.default_rng(0)
    paths = np.array([[(50 + frame, 50), (50 + frame, 100)] for frame in range(3 * FRAMES)], float)
    paths[2::5, 0] = paths[3::7, 1] = np.nan
    found = [[thing(at) for at in rng.permutation(row) if np.isfinite(at).all()] for row in paths]
    tracks = track(found, pins(*paths[0]), cast(2))
    assert max(sizes) <= 24 / 2 + 2 < len(tracks.tracklets) / 2
    for part in range(2):
        np.testing.assert_array_equal(places(tracks, part), paths[:, part])
