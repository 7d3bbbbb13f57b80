"""Each equation of the dark paper, against a worked value or a property."""

import math

import torch
from hypothesis import given
from hypothesis import strategies as st
from paperkit import landscape, noise, pan, photograph
from pytest import approx

from unmurk.fitting import build, minimise
from unmurk.papers.slbnr import losses
from unmurk.papers.slbnr.gamma import enhanced, standardised, thumbnail
from unmurk.papers.slbnr.histogram import cross_entropy, histogram_losses, soft_histogram
from unmurk.papers.slbnr.mixture import Mixture, MixturePrior
from unmurk.papers.slbnr.model import Model
from unmurk.papers.slbnr.retinex import chromatic_illumination, light_colour, smooth_illumination


def small_model():
    return build(lambda: Model((32, 32), 3, 0.1), torch.Generator().manual_seed(0))


def pixel(*values):
    return torch.tensor(values).view(1, -1, 1, 1)


def decoder_weights(model):
    return sum(weight.numel() for weight in model.decoder.parameters())


def test_eq_2_has_the_published_sizes():
    with torch.device("meta"):
        model = Model((640, 1280), 100, 0.1)
        embedding = model.encoder(torch.empty(1, 3, 640, 1280))
        assert embedding.shape == (1, 16, 2, 4)
        assert model.decoder(embedding).shape == (1, 3, 640, 1280)
    assert decoder_weights(model) == approx(1.5e6, rel=0.03)


def test_eq_2_is_a_bottleneck_for_a_small_clip_too():
    assert decoder_weights(Model((96, 160), 48, 0.1)) < 48 * 3 * 96 * 160 / 10


def test_eq_4_never_sees_the_pixel_that_it_describes():
    frames = torch.rand(3, 1, 3, 7, 7, generator=torch.Generator().manual_seed(0)).requires_grad_()
    for row, column in ((3, 3), (0, 0), (6, 2)):
        predicted = sum(part[..., row, column].square().sum() for part in MixturePrior(3, 0.5)(*frames))
        (gradient,) = torch.autograd.grad(predicted, frames)
        assert not gradient[1, ..., row, column].any()
        assert gradient[1, ..., row, column + 1].all()
        assert gradient[0, ..., row, column].all()


def test_eq_5_to_7_worked():
    def pair(one, other):
        return torch.tensor([one, other]).view(1, 2, 1, 1, 1)

    # The bin is one deviation either side of the first mean, and far from the second.
    mixture = Mixture(pair(0.2, 0.8), pair(0.5 / 255, 0.01), pair(0.25, 0.75))
    assert float(mixture.probability(pixel(0.2))) == approx(0.25 * 0.682689, rel=1e-4)
    assert float(mixture.entropy(pixel(0.2))) == approx(2.550699, rel=1e-4)


@given(st.floats(0.3, 0.7), st.floats(0.002, 0.05))
def test_eq_6_sums_to_one_over_the_levels(mean, deviation):
    mixture = Mixture(*(torch.full((1, 1, 1, 1, 1), value) for value in (mean, deviation, 1.0)))
    assert float(mixture.probability(torch.arange(256.0).view(1, 1, 1, -1) / 255).sum()) == approx(1, abs=1e-3)


@given(st.lists(st.integers(0, 255), min_size=1, max_size=50))
def test_eq_8_counts_levels(levels):
    counts = torch.bincount(torch.tensor(levels), minlength=256) / len(levels)
    assert torch.allclose(soft_histogram(torch.tensor(levels) / 255, sharpness=30), counts, atol=1e-4)


def test_eq_8_worked():
    histogram = soft_histogram(torch.tensor([100 / 255]), sharpness=2)
    assert histogram[99:102].tolist() == approx([0.221516, 0.462117, 0.221516], abs=1e-5)  # S(3) - S(1), S(1) - S(-1)
    assert float(soft_histogram(torch.tensor([0.0, 0.3, 1.0])).sum()) == approx(1)


def test_eq_9_worked():
    assert float(histogram_losses(soft_histogram(torch.arange(256)[None] / 255))[0]) == approx(-8, abs=0.01)
    assert float(histogram_losses(soft_histogram(torch.zeros(1, 9), sharpness=30))[0]) == approx(0, abs=1e-3)


def test_eq_10_worked():
    half, usual = torch.tensor([0.5, 0.5]), torch.tensor([0.25, 0.75])
    assert float(cross_entropy(half, usual)) == approx(1.207519, rel=1e-5)
    # The first frame has 1 bit and the second none. Their mean is `usual`, which has 0.811278.
    terms = histogram_losses(torch.stack([half, torch.tensor([0.0, 1.0])]))
    assert [float(term) for term in terms] == approx([-0.5, 0.311278], rel=1e-4)


def illumination(pictures):
    return chromatic_illumination(pictures, light_colour(pictures))


def test_eq_15_worked():
    # Red's mean is twice green's and blue's is half. Without that colour, green is brightest at the right only.
    picture = torch.tensor([[0.8, 0.4], [0.2, 0.4], [0.1, 0.2]]).view(1, 3, 1, 2)
    assert illumination(picture).flatten().tolist() == approx([0.8, 0.8, 0.4, 0.4, 0.2, 0.2], rel=1e-3)


@given(st.floats(0.5, 2), st.floats(0.5, 2))
def test_eq_11_to_14_a_wrong_white_balance_leaves_the_reflectance_alone(red, blue):
    picture = landscape(24, 24)[None] * 0.4
    assert picture.argmax(1).unique().tolist() == [0, 1, 2]
    # Weights on linear light are their 2.2nd root on the encoded values.
    unbalanced = (picture**2.2 * torch.tensor([red, 1, blue])[:, None, None]) ** (1 / 2.2)
    assert torch.allclose(picture / illumination(picture), unbalanced / illumination(unbalanced), rtol=2e-3)


def test_eq_17_the_illumination_follows_wide_light_and_leaves_texture_to_the_reflectance():
    light = torch.tensor([0.05, 0.3]).repeat_interleave(48).expand(1, 3, 24, 96)
    found = smooth_illumination(light * torch.tensor([1, 0.5]).repeat(48), torch.ones(1, 3, 1, 1))
    assert found[0, 0, 12, [0, 1, -2, -1]].tolist() == approx([0.05, 0.05, 0.3, 0.3], abs=0.005)
    assert (found / light).log().min() > -0.5  # so that the bright side gets no halo


def test_eq_16_sets_the_scale_of_the_illumination():
    frame, model = 0.2 * landscape(32, 32)[None], small_model()
    model.decoder.forward = lambda _: frame / model.level - 1
    minimise(lambda _: model.regression_loss(frame, torch.tensor([0])), [model.light_scale], steps=200, rate=0.05)
    found = model.layers(frame, torch.tensor([0]))[1].detach()
    assert float(found.mean()) == approx(float(illumination(frame).mean()), rel=0.02)


def test_eq_16_sees_only_the_means_of_32_pixels():
    target = torch.zeros(1, 3, 64, 64)
    assert float(losses.illumination_loss(target + 0.1, target)) == approx(0.01, rel=1e-4)
    assert float(losses.illumination_loss(target + torch.tensor([0.1, -0.1]).repeat(32), target)) == approx(0)


def test_eq_17_and_18_worked():
    assert float(losses.self_regression_loss(pixel(0.5, 1.0), pixel(0.4, 0.1), pixel(0.1, 0.1))) == approx(0.005)


def test_eq_19_follows_the_tvl1_flow_and_ignores_what_is_hidden():
    previous, current = pan(photograph(48, 68), 2, speed=2)
    flow, visible = losses.tvl1_motion(current, previous)[None].split(2, 1)
    assert flow[0].flatten(1).median(1).values.tolist() == approx([2, 0], abs=0.05)
    assert visible[..., :-4].float().mean() > 0.9
    assert not visible[..., -1].any()
    moved, still = (losses.warping_loss(current[None], previous[None], f, visible) for f in (flow, flow * 0))
    assert moved < 0.1 * still


def test_eq_20_worked():
    assert enhanced(pixel(0.5, 1.0), pixel(0.04, 0.001), pixel(0.5, 1 / 3)).flatten().tolist() == approx([0.1, 0.1])


def test_eq_20_gives_each_frame_and_channel_its_own_gamma_from_a_faint_flicker():
    flicker = 0.02 * noise(6, 3, 1, 1)
    thumbnails = standardised(thumbnail(0.1 * landscape(16, 16) * flicker.exp()))
    wanted, model = torch.tensor([0.3, 0.4, 0.6])[:, None, None] + flicker, small_model()
    parameters = model.gamma_network.parameters()
    minimise(lambda _: (model.gamma(thumbnails) - wanted).square().mean(), parameters, steps=200, rate=2e-3)
    assert (model.gamma(thumbnails) - wanted).std() < 0.2 * flicker.std()


def test_eq_21_has_the_published_weights():
    names = ["illumination", "self_regression", "warping", "mixture", "histogram", "deviation"]
    terms = dict(zip(names, torch.tensor([1, 0.02, 3e4, 4e3, 5, 6]), strict=True))
    assert float(losses.Weights().total(terms)) == approx(math.fsum(range(1, 7)))


def test_only_the_second_stage_trains_the_prior_and_each_of_its_terms_trains_the_picture():
    frames, number, model = pan(photograph(32, 35), 3) * 0.2, torch.tensor([1]), small_model()
    motion = torch.tensor([1.0, 0, 1]).view(1, 3, 1, 1).expand(1, 3, 32, 32)

    def trained(loss):
        model.zero_grad()
        loss.backward()
        return {
            name.split(".")[0] for name, w in model.named_parameters() if w.ndim and w.grad is not None and w.grad.any()
        }

    assert trained(model.regression_loss(frames[1:2], number)) == {"encoder", "decoder"}
    model.weights = losses.Weights(illumination=0, self_regression=0, warping=0)
    assert trained(model.bottleneck_loss(frames, number, motion)) == {"encoder", "decoder", "prior"}
    model.weights = losses.Weights(illumination=0, self_regression=0, mixture=0)
    assert trained(model.bottleneck_loss(frames, number, motion)) == {"encoder", "decoder"}
    assert trained(model.bottleneck_loss(frames, number, motion * 0)) == set()


def best_gammas(light, weights):
    model, logit = small_model(), torch.zeros(len(light), 3, 1, 1, requires_grad=True)
    model.weights = weights
    minimise(
        lambda _: model.exposure_loss(enhanced(torch.ones(1), light, logit.sigmoid())), [logit], steps=150, rate=0.1
    )
    return logit.detach().sigmoid()


def test_eq_9_leads_gamma_to_an_even_histogram():
    light = torch.linspace(0.01, 1, 1024).view(1, 1, 32, 32).expand(1, 3, 32, 32) ** 4  # so the right γ is 1 / 4
    assert best_gammas(light, losses.Weights()).flatten().tolist() == approx([0.25] * 3, abs=0.02)


def test_eq_10_leads_frames_to_the_same_histogram():
    light = (0.15 * landscape(32, 32)) ** torch.tensor([0.9, 1.1]).view(2, 1, 1, 1)
    first, second = best_gammas(light, losses.Weights(histogram=0))
    assert (first / second).flatten().tolist() == approx([1.1 / 0.9] * 3, rel=0.01)
