"""The parts of the streaming presets."""

import pytest
import torch
from darkkit import as_video, noisy, rms, scene
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from torch.nn import functional

from unmurk.dark import noise
from unmurk.dark.alignment import Aligner
from unmurk.dark.bottleneck import cosine_bank
from unmurk.dark.cells import pack, unpack
from unmurk.dark.fusion import Observation, sweep
from unmurk.dark.light import light_change
from unmurk.dark.octaves import without_blotches, without_noise
from unmurk.dark.planes import Planes
from unmurk.dark.presets import Effort
from unmurk.dark.retinex import relit
from unmurk.dark.tone import Curve
from unmurk.frames import Frame
from unmurk.motion.tiles import shift_tiles
from unmurk.motion.warp import warp

ALIGNER = Aligner.of((96, 128), Effort())


def planes_of(clip):
    return [Planes.of(frame, 8) for frame in as_video(clip).items]


def white_noise(deviation, planes):
    return noise.NoiseProfile.plain(noise._WHITE[:, None].repeat(1, 16) * deviation**2).at(planes.cell_means()[:1])


def grey_noise(count, deviation=0.02):
    return noisy(torch.full((count, 1, 96, 128), 0.2), deviation).expand(-1, 3, -1, -1)


@given(st.floats(-5, 5), st.floats(-5, 5), st.sampled_from([4, 6, 8]))
def test_tiles_move_as_a_plain_warp_does(across, down, taps):
    y, x = torch.meshgrid(torch.arange(32.0), torch.arange(48.0), indexing="ij")
    image = torch.stack([(x / 5).sin() * (y / 7).cos(), x / 48])
    flow = torch.tensor([across, down])[:, None, None]
    expected = warp(image[None], flow.expand(1, 2, 32, 48))[0]
    assert (shift_tiles(image, flow.expand(2, 4, 6), taps) - expected).abs().max() < 0.03


def test_each_tile_has_its_own_motion():
    image, flow = torch.arange(256.0).view(1, 16, 16), torch.zeros(2, 2, 2)
    flow[:, 0, 1] = torch.tensor([-3, 2])
    expected = image.clone()
    expected[:, :8, 8:] = image[:, 2:10, 5:13]
    assert torch.allclose(shift_tiles(image, flow), expected, atol=1e-3)


def test_a_pan_is_found_to_a_tenth_of_a_pixel_through_noise():
    before, after = planes_of(noisy(scene(2, speed=3) * 0.2, 0.02))
    [(_, flow)] = ALIGNER.candidates(after, before, white_noise(0.015, after))
    assert flow.flatten(1).median(1).values.tolist() == approx([3, 0], abs=0.1)


def test_the_inverse_of_a_zoom_leads_back():
    y, x = torch.meshgrid(torch.arange(12.0) - 5.5, torch.arange(16.0) - 7.5, indexing="ij")
    places = torch.stack([x, y]) * ALIGNER.tile
    back = ALIGNER.inverse(0.05 * places)
    assert (back - (1 / 1.05 - 1) * places).abs().max() < 0.01


def test_a_thorough_search_offers_the_cameras_motion_beside_a_moving_things():
    clip = scene(2, speed=2) * 0.2
    thing = scene(1, name="coffee", size=(40, 40))[0] * 0.3
    clip[0, :, 24:64, 40:80], clip[1, :, 24:64, 43:83] = thing, thing
    before, after = planes_of(noisy(clip, 0.003))
    variances = white_noise(0.003, after)
    (_, own), (_, camera) = Aligner.of((96, 128), Effort(thorough=True)).candidates(after, before, variances)
    assert own[:, 5, 7].tolist() == approx([-3, 0], abs=0.3)
    assert camera[:, 5, 7].tolist() == approx([2, 0], abs=1)


def test_octaves_lose_noise_and_keep_an_edge():
    truth = torch.full((1, 1, 96, 128), 0.1)
    truth[..., 61:] = 0.4
    [clean], [given] = (planes_of(clip.expand(-1, 3, -1, -1)) for clip in (truth, noisy(truth, 0.02)))
    error = without_noise(given, white_noise(0.02, given), 1).luma - clean.luma
    assert rms(error[..., :48]) < 0.3 * 0.02
    assert error.mean(1).abs().max() < 0.05 * 0.3


def test_faint_fine_colour_is_halved_and_strong_fine_colour_stays():
    chroma = torch.zeros(2, 48, 64)
    chroma[0, :, ::2], chroma[0, :, 1::2] = 1, -1
    for size, kept in (0.001, 0.5), (0.2, 1):
        given = Planes(torch.full((1, 96, 128), 0.2), chroma * size)
        result = without_blotches(given, white_noise(0.01, given), 1).chroma
        assert float(result[0, 24, 32]) == approx(size * kept, rel=0.01)


@pytest.mark.parametrize("deviation", [0.01, 0.04])
def test_white_noise_is_measured(deviation):
    pictures = planes_of(grey_noise(3, deviation))
    for profile in (noise.measure(*pictures), noise.measure_still(pictures[0])):
        assert float(profile.at(torch.full((1, 1, 1), 0.2))[0].sqrt()) == approx(deviation, rel=0.12)
        assert profile.persistent < 0.1


def test_noise_that_a_codec_copies_is_measured_too():
    own, other, far = grey_noise(3)
    profile = noise.measure(*planes_of(torch.stack([own, 0.2 + 0.8 * (own - 0.2) + 0.6 * (other - 0.2), far])))
    assert float(profile.persistent) == approx(0.8, abs=0.05)
    assert float(profile.table[0].median().sqrt()) == approx(0.02, rel=0.12)


def test_fusing_n_still_frames_leaves_one_nth_of_the_variance():
    pictures = planes_of(grey_noise(6))
    profile = noise.measure(*pictures[:3])
    *_, last = sweep((Observation.of(planes, profile, 0, 0) for planes in pictures), ALIGNER)
    assert float(last.state.evidence.median()) == approx(6, abs=0.4)
    # Interpolation takes a little more.
    assert 0.75 < rms(last.state.planes.luma - 0.2) / (0.02 / 6**0.5) < 1.05


def test_a_noisier_key_frame_does_not_start_the_mean_again():
    pictures = planes_of(torch.cat([grey_noise(6), grey_noise(7, 0.032)[6:]]))
    profile = noise.measure(*pictures[:3])
    *_, last = sweep((Observation.of(planes, profile, 0, 0) for planes in pictures), ALIGNER)
    assert float(last.state.evidence.median()) > 6


def test_the_change_of_light_is_found_through_a_pan_and_a_passer_by():
    before, after = scene(2, speed=3) * 0.3
    after = after * torch.tensor([1.1, 1, 0.95])[:, None, None]
    after[:, 20:70, 10:40] = 0.5
    assert light_change(before, after).exp().tolist() == approx([1.1, 1, 0.95], abs=0.01)


def test_relighting_multiplies_the_channels():
    frame = Frame.from_rgb(torch.tensor([0.3, 0.2, 0.1])[:, None, None].expand(3, 8, 8))
    result = Frame(*relit(frame, torch.tensor([1.1, 1, 0.5]), 8))
    assert result.rgb()[:, 3, 3].tolist() == approx([0.33, 0.2, 0.05], abs=1e-5)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_packing_is_a_pixel_unshuffle_and_can_be_undone(dtype):
    planes = Planes(torch.arange(96.0).view(1, 8, 12), torch.arange(48.0).view(2, 4, 6))
    packed = pack(planes, dtype)
    plain = torch.cat([functional.pixel_unshuffle(planes.luma, 4), functional.pixel_unshuffle(planes.chroma, 2)])
    assert torch.equal(packed.permute(2, 0, 1).float(), plain)
    assert not any(plane.any() for plane in planes.minus(unpack(packed)))


def test_the_cosine_bank_gives_back_what_it_is_given():
    cells = noisy(torch.zeros(1, 24, 5, 6), 1)
    analysis, synthesis = cosine_bank()
    assert (functional.conv2d(torch.ones(24, 2, 2), analysis).abs() > 1e-5).sum() == 3  # one mean to a plane
    restored = functional.conv_transpose2d(functional.conv2d(cells, analysis), synthesis)
    assert torch.allclose(restored[..., 1:-1, 1:-1], cells[..., 1:-1, 1:-1], atol=1e-5)


def test_the_curve_worked():
    # With no pedestal and a knee of 1 it is 4x / (1 + 3x), and then the root of that.
    assert float(Curve(*torch.tensor([0, 4, 1, 0.5]))(torch.tensor(0.2))) == approx(0.5**0.5)


@given(st.floats(0, 0.04), st.floats(1, 14), st.floats(1, 4), st.floats(0.6, 1))
def test_the_curve_rises_from_black_to_white(black, gain, knee, gamma):
    result = Curve(*torch.tensor([black, gain, knee, gamma]))(torch.linspace(0, 1, 50))
    assert result[[0, -1]].tolist() == approx([0, 1], abs=1e-3)
    assert (result.diff() > -1e-6).all()
