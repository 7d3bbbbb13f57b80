"""The kernels that read and write stored planes, at every depth and chroma layout."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from kernelkit import DEPTHS, LAYOUTS, enlarged, random, stored, to_chroma_size, to_luma_size
from numpy.testing import assert_allclose

from unmurk.analysis.overlays import Bars, Ink, Overlay
from unmurk.analysis.planes import Planes
from unmurk.filters import floats, mix_channels
from unmurk.media.rgb import fill_rgb, frame_from_rgb, white
from unmurk.stages.correction import IDENTITY, Correction, correct
from unmurk.stages.tone.look import Curve, Look

SIZES = st.tuples(st.integers(8, 21), st.integers(8, 37))


def picture(size):
    return floats(0.2 + 0.5 * enlarged(random(3, 3, 3), size))


@given(SIZES, LAYOUTS, DEPTHS)
def test_correcting_the_planes_equals_correcting_rgb(size, layout, depth):
    frame, matrix = stored(picture(size), layout, depth), IDENTITY + 0.2 * (random(3, 4, 1, 1, seed=1) - 0.5)
    rgb = mix_channels(frame.matrix.to_rgb, np.r_[frame.luma(), to_luma_size(frame.chroma(), layout, size)])
    small = mix_channels(frame.matrix.to_rgb, np.r_[to_chroma_size(frame.luma(), layout), frame.chroma()])
    result = Correction(floats(matrix)).applied(frame)
    assert_allclose(result.luma(), mix_channels(frame.matrix.from_rgb, correct(rgb, matrix))[:1], atol=3e-5)
    assert_allclose(result.chroma(), mix_channels(frame.matrix.from_rgb, correct(small, matrix))[1:], atol=3e-5)


@given(SIZES, DEPTHS)
def test_a_corrections_maps_are_enlarged_bilinearly(size, depth):
    frame, maps = stored(picture(size), (1, 1), depth), floats(IDENTITY + 0.1 * random(3, 4, 3, 5))
    assert_allclose(Correction(maps).applied(frame).rgb(), correct(frame.rgb(), enlarged(maps, size)), atol=5e-5)


@given(SIZES, DEPTHS)
def test_a_corrections_gains_come_before_its_maps(size, depth):
    frame, maps = stored(picture(size), (1, 1), depth), floats(IDENTITY + 0.1 * random(3, 4, 1, 1))
    rows, columns = floats(0.8 + 0.4 * random(3, size[0], 1)), floats(0.8 + 0.4 * random(3, 1, size[1], seed=1))
    result = Correction(maps, (rows, columns)).applied(frame)
    assert_allclose(result.rgb(), correct(frame.rgb() * rows * columns, maps), atol=5e-5)


@given(SIZES, st.sampled_from([np.uint8, np.uint16, np.float16, np.float32, np.float64]), st.sampled_from([1, 3]))
def test_a_picture_comes_back_from_a_frame_exactly(size, dtype, channels):
    given = (random(*size, channels) * white(dtype)).astype(dtype)
    frame = frame_from_rgb(given)
    assert_allclose(frame.rgb().transpose(1, 2, 0)[..., :channels], given / white(dtype), atol=1e-4)
    assert_allclose(fill_rgb(np.empty_like(given), frame), given, atol=2e-6)


@given(SIZES, LAYOUTS, DEPTHS)
def test_relighting_multiplies_the_channels_and_pads_to_whole_tiles(size, layout, depth):
    frame = stored(np.float32([0.3, 0.2, 0.1])[:, None, None] + np.zeros(size, np.float32), layout, depth)
    planes = Planes.of(frame, 8, floats([1.1, 1, 0.5]))
    assert planes.size == (size[0] + -size[0] % 8, size[1] + -size[1] % 8)
    wanted = frame.matrix.from_rgb @ (frame.rgb()[:, 0, 0] * [1.1, 1, 0.5])
    assert_allclose(np.r_[planes.half_luma, planes.chroma].T - wanted, 0, atol=1e-5)


@given(SIZES, DEPTHS)
def test_planes_keep_each_pixel_in_its_place(size, depth):
    frame = stored(random(3, *size), depth=depth)
    planes, (rows, columns) = Planes.of(frame, 8), frame.stored_chroma.shape[1:]
    assert_allclose(planes.luma[:, : size[0], : size[1]], frame.luma(), atol=1e-5)
    assert_allclose(planes.chroma[:, :rows, :columns], frame.chroma(), atol=1e-5)


@given(SIZES, DEPTHS, st.floats(1, 6), st.floats(1, 4))
def test_brightening_scales_each_pixel_by_the_curve_of_its_evened_light(size, depth, gain, knee):
    frame, curve = stored(picture(size) * 0.4, (1, 1), depth), Curve(*floats([[0], [gain], [knee], [0.9]]))
    across, by_level = floats([0.7, 1, 1.4]), np.linspace(1.2, 0.9, 5, dtype=np.float32)
    local = across[:, None] * by_level * np.ones((2, 1, 1), np.float32)
    look = Look(curve, local, np.zeros(3), np.zeros(2), purple=0, grey=0, saturation=1, pedestal=0, floor=0)
    light = frame.rgb().max(0)
    evened = light * enlarged(across[None], size) * np.interp(light**0.25, np.linspace(0, 1, 5), by_level)
    result = look.applied(frame, frame.luma(), frame.chroma())
    assert_allclose(result.luma(), frame.luma() * curve(evened) / light, atol=1e-3)
    if knee == 4:  # a longer shoulder fades the colour
        assert_allclose(result.chroma(), frame.chroma() * curve(evened) / light, atol=1e-3)


@given(SIZES, LAYOUTS, DEPTHS)
def test_a_look_that_does_nothing_gives_the_frame_back(size, layout, depth):
    frame = stored(picture(size), layout, depth)
    look = Look(Curve(*floats([[0], [1], [4], [1]])), np.ones((2, 2, 2)), np.zeros(3), np.zeros(2), 0, 0, 1, 0, 1)
    margins = [(0, 0), (0, size[0] % layout[0]), (0, size[1] % layout[1])]
    assert_allclose(
        look.applied(frame, np.pad(frame.luma(), margins, "edge"), frame.chroma()).rgb(), frame.rgb(), atol=1e-4
    )


@given(LAYOUTS, DEPTHS)
def test_ink_is_what_is_nearly_white_or_a_pure_colour(layout, depth):
    rgb = np.full((3, 16, 24), 0.4, np.float32)
    rgb[:, 2:6, 2:4], rgb[:, 8:, 16:20] = 0.9, np.float32([1, 0, 0])[:, None, None]
    ink = Ink.of(stored(rgb, layout, depth))
    assert_allclose(ink.share, [[8 / 64, 0, 0], [0, 0, 32 / 64]])
    assert_allclose(ink.level[[0, 1], [0, 2]], [0.9, 1], atol=0.01)
    assert_allclose(ink.centre[:, 0, 0], [2.5 / 8, 3.5 / 8])
    assert (ink.sharp == (ink.share > 0)).all()


@given(SIZES, LAYOUTS, DEPTHS, st.sampled_from([0, 0.25]))
def test_giving_back_is_whole_in_bars_and_on_ink_and_a_share_elsewhere(size, layout, depth, share):
    rgb = picture(size)
    rgb[:, 4:6, 4:6] = 0.95
    frame, kept = stored(rgb, layout, depth), np.full((1, *size), share, np.float32)
    made = Correction(IDENTITY * 0.5).applied(frame)
    kept[:, :2], kept[:, :, :2], kept[:, 4:6, 4:6] = 1, 1, 1
    luma = made.luma() + kept * (frame.luma() - made.luma())
    chroma = made.chroma() + np.where(to_chroma_size(kept, layout) > share, 1, share) * (frame.chroma() - made.chroma())
    Overlay(Bars(top=2, left=2), np.full((2, 2), 0.95, np.float32), size).give_back(made, frame, share)
    assert_allclose(made.luma(), luma, atol=3e-5)
    assert_allclose(made.chroma(), chroma, atol=3e-5)
