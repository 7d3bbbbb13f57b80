"""Distance, lamps, open water and changing water, each on a generated scene."""

import numpy as np
import pytest
import torch
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from scenekit import clip_of, pictures_of, smooth
from steadykit import HEIGHT, WIDTH, fine, glow, landscape, levels, noise, pan, per_frame, submerged, water

from unmurk import Water
from unmurk.engine.windows import through
from unmurk.runtime import running
from unmurk.stage import Item, Pixels, Scope, delay_of
from unmurk.stages.learned import Learned
from unmurk.stages.water.distance import Depth, confidence
from unmurk.stages.water.pooling import geometric_median
from unmurk.stages.water.verb import WaterVerb

SLATE = np.s_[..., 32:40, 34:46]
BLUE, GREEN = ((0.45, 0.1, 0.07), (0.004, 0.13, 0.28)), ((0.45, 0.17, 0.36), (0.03, 0.2, 0.07))


def channels(*values):
    return torch.tensor(values)[:, None, None]


def on_a_floor(clip, kind=BLUE, depth=3):
    """Seen through 8 metres of water at the top and 1 at the bottom, `depth` metres down."""
    loss, veil = (channels(*one) for one in kind)
    metres = 1 + 7 * torch.linspace(1, 0, clip.shape[-2])[:, None] ** 1.5
    sun = (-loss * depth).exp()
    return (clip**2.2 * sun / sun.max() * (-loss * metres).exp() + veil * (1 - (-0.22 * metres).exp())) ** (1 / 2.2)


def with_slate(clip):
    clip = clip.clone()
    clip[..., 30:42, 31:49] = 0.6
    return clip


def colourfulness(patch):
    mean = patch.mean((0, 2, 3))
    return 255 * float(mean.max() - mean.min())


def contrast(result, truth, rows):
    made, true = (fine(clip.mean(1))[:, rows] for clip in (result, truth))
    return float((made * true).sum() / true.square().sum())


def approaching(frames):
    """The floor comes down the picture, as it does for a camera that moves forward."""
    tall = landscape(HEIGHT + frames, WIDTH)
    return torch.stack([tall[:, frames - t : frames - t + HEIGHT] for t in range(frames)])


def live(clip, **settings):
    with running(Water(threads=1)) as runtime:
        stages = WaterVerb(Water(**settings), Scope(clip.shape[2:], 30, None, 8, 100, runtime)).stages(Learned())
        assert delay_of(stages) <= 8
        items = (Item(number, Pixels(frame, frame)) for number, frame in enumerate(clip_of(clip).items))
        for stage in stages:
            items = through(stage, items, range(len(clip)), 0, runtime)
        return pictures_of([item.frame for item in items])


file_and_stream = pytest.mark.parametrize("method", [water, live])


@pytest.mark.parametrize(("frames", "gain"), [(1, 1.1), (24, 1.6)], ids=["photograph", "moving"])
def test_far_things_get_more_contrast_than_an_even_correction_gives(frames, gain):
    truth = approaching(frames)
    clip = on_a_floor(truth)
    evenness = [
        contrast(result, truth, slice(2, 16)) / contrast(result, truth, slice(32, 46))
        for result in (water(clip), water(clip, look_from=clip))
    ]
    assert evenness[0] > gain * evenness[1]


def test_a_view_from_above_has_no_distance():
    picture = submerged(landscape()).numpy()
    assert abs(Depth.of(picture, np.ones_like(picture[0])).optical).max() < 0.1


def test_motion_confirms_distance_but_not_paint():
    truth = approaching(7)
    falling, still = np.zeros((2, 2, HEIGHT, WIDTH), np.float32)
    falling[1] = -6
    parallax = still + np.float32([1, 0])[:, None, None] * np.linspace(1, 6, HEIGHT, dtype=np.float32)[:, None]
    now, before = on_a_floor(truth[[6, 0]]).numpy()
    depth = Depth.of(now, seen := np.ones_like(now[0]))

    def sure(earlier, flow):
        return confidence(depth.evidence(now, earlier, flow, seen)[None], np.ones(1))

    assert sure(before, falling) > 0.9
    assert sure(np.roll(now, -6, 1), falling) < 0.1
    assert sure(now, still) < 0.01
    assert sure(now, parallax) > 0.9


@pytest.mark.parametrize("level", [0.1, 0.85], ids=["diver", "pale rock"])
def test_a_far_thing_has_no_halo(level):
    truth = pan(1, height=108, width=192)
    truth[..., :50, 60:140] = 0.5
    truth[..., 14:30, 92:108] = level
    row = 255 * water(on_a_floor(truth))[0, :, 22].mean(0)
    assert (row[109:125] - row[128]).abs().max() < 3


def test_a_lamps_pool_is_evened_and_loses_its_cast_and_the_black_stays():
    truth, beam = with_slate(pan(4, speed=0) * 0.6 + 0.2), glow(40, 40, 22)
    clip = truth * channels(0.75, 0.85, 0.6) * beam + 0.004 * noise(4, 3, HEIGHT, WIDTH)
    result, rim, pool, black = water(clip), (beam > 0.2) & (beam < 0.4), beam > 0.8, beam < 0.03
    assert colourfulness(result[SLATE]) < 0.4 * colourfulness(clip[SLATE])
    before, after = (one[..., rim].mean() / one[..., pool].mean() for one in (clip, result))
    assert after > 1.4 * before
    assert result[..., pool].mean() < 1.2 * clip[..., pool].mean()
    assert levels((result - clip)[..., black]) < 0.5


def test_backscatter_beside_a_pool_is_not_lifted():
    floor = pan(2, speed=0) * channels(0.6, 0.7, 0.4) * glow(30, 48, 22)
    clip = floor + channels(0.12, 0.12, 0.15) * glow(76, 4, 20)
    result = water(clip)
    assert levels((result - clip)[..., :12, 64:]) < 1
    assert result[..., 24:32, 20:40].mean() > 1.3 * clip[..., 24:32, 20:40].mean()


@pytest.mark.parametrize("reef_rows", [0, 12, 30])
def test_green_water_stays_green_and_smooth(reef_rows):
    shade = torch.linspace(1, 0.85, HEIGHT)[:, None].expand(4, 1, HEIGHT, WIDTH)
    clip, reef = shade * channels(0.2, 0.5, 0.28), np.s_[:, :, HEIGHT - reef_rows :]
    clip[reef] = submerged(pan(4), (0.3, 0.55, 0.35), (0.17, 0.43, 0.24))[reef]
    before, after = (one[:, :, :12] for one in (clip, water(clip)))
    assert (after[:, 1] > after[:, [0, 2]].amax(1) + 0.06).all()
    assert after.diff(dim=2).abs().max() < 3 * before.diff(dim=2).abs().max()


def test_grey_comes_out_grey_where_hardly_any_red_was_recorded():
    clip = on_a_floor(with_slate(pan(4, speed=0)), depth=16)
    assert colourfulness(water(clip)[SLATE]) < 25


@file_and_stream
def test_a_plunge_is_followed_within_a_second(method):
    dry = with_slate(pan(170, speed=0))
    result = method(torch.lerp(dry, submerged(dry), per_frame((torch.arange(170) - 100) / 10).clamp(0, 1)))
    assert colourfulness(result[90:100][SLATE]) < 10
    assert levels(result[135] - water(submerged(dry[:1]))[0]) < 4


@file_and_stream
@pytest.mark.parametrize("change", ["white balance", "lamp", "descent"])
def test_a_lasting_change_is_followed_within_a_second(method, change):
    truth = with_slate(pan(150, speed=0))
    clip = submerged(truth)
    if change == "white balance":
        clip[100:] *= channels(1.25, 1, 0.8)
    elif change == "lamp":
        clip[100:] += truth[100:] * channels(0.4, 0.1, 0.05)
    else:
        clip *= channels(0.4, 0.9, 1) ** per_frame((torch.arange(150) - 60) / 40).clamp(0, 1)
    result = method(clip)
    assert levels(result[130] - water(clip[-1:])[0]) < 0.3 * levels(result[130] - water(clip[-1:], look_from=clip[:1]))
    assert levels(result[55] - result[0]) < 0.5


def test_a_stream_is_despeckled_within_its_delay():
    clean = submerged(pan(10, speed=0, height=180, width=320))
    clip = clean.clone()
    clip[7, :, 80:83, 100:103] = 0.9
    assert 255 * (live(clip, despeckle=True) - live(clean))[7, :, 81, 101].abs().max() < 10


def test_particles_stand_out_no_more_than_the_scenes_own_detail():
    plain = on_a_floor(pan(1, height=216, width=384))
    specks = 0.6 * smooth((noise(1, 1, 216, 384) > 3).float())
    result, without = water(plain + specks), water(plain)
    for rows in slice(0, 72), slice(144, 216):
        gain = float(
            (fine(result - without) * fine(specks))[:, :, rows].mean() / fine(specks)[:, :, rows].square().mean()
        )
        assert gain < 1.15 * contrast(without, plain, rows)


@seed(0)
@settings(max_examples=30, deadline=None)
@given(st.floats(0.2, 5), st.integers(1, 4))
def test_a_minority_does_not_move_the_median(distance, count):
    values = np.float32([[0.5, 0.2]] * 10 + [[0.5 + distance, 0.2]] * count)
    assert geometric_median(values, np.ones(len(values), np.float32)) == pytest.approx([0.5, 0.2], abs=0.002)
