"""WaterWave's parts and its two fields, fitted small."""

from dataclasses import replace

import pytest
import torch
from paperkit import SMALL_FIELD, SMALL_WATERWAVE, landscape, noise, pan, psnr, rms

from unmurk.fitting import Fitting
from unmurk.papers import waterwave
from unmurk.papers.stages import run_stages
from unmurk.papers.waterwave.losses import Objective
from unmurk.papers.waterwave.method import estimate_flow
from unmurk.papers.waterwave.motion import dis_flow, mean_over_time, visibility
from unmurk.papers.waterwave.patches import random_patches
from unmurk.papers.waterwave.rectification import Rectifier
from unmurk.papers.waterwave.transmission import estimate_transmission

CPU = torch.device("cpu")
TRUTH = pan(0.3 + 0.4 * landscape(32, 48, cells=(5, 12)), 8, speed=2)
FLOW = torch.tensor([2.0, 0]).view(1, 2, 1, 1).expand(8, 2, 32, 32)
# Neighbours err alike, so the mean of two frames is not the truth.
FLICKERING = TRUTH + torch.tensor([0.04, 0.05, -0.03, -0.05, 0.02, 0.04, -0.04, -0.03]).view(8, 1, 1, 1)


def flicker(clip):
    return rms((clip - TRUTH).mean((2, 3)).diff(dim=0))


def steadied(**objective):
    recipe = replace(SMALL_WATERWAVE, steps=400, rectification=0, objective=Objective(**objective))
    return waterwave.restore(FLICKERING, TRUTH, recipe, Fitting())


def test_the_field_learns_the_picture_and_not_its_flicker():
    result = steadied()
    assert flicker(result) < 0.25 * flicker(FLICKERING)
    assert psnr(result, TRUTH) > psnr(FLICKERING, TRUTH) + 5


def test_the_temporal_loss_steadies_along_the_motion():
    with_it, without = (steadied(temporal=weight, memory=0) for weight in (5, 0))
    assert flicker(with_it) < 0.6 * flicker(without)
    assert psnr(with_it, TRUTH) > psnr(without, TRUTH) + 2


def test_the_mean_over_time_worked():
    clip = torch.tensor([0.1, 0.8, 0.4]).view(3, 1, 1, 1).expand(3, 1, 4, 4)
    flow, seen = torch.zeros(3, 2, 4, 4), torch.ones(3, 1, 4, 4)
    assert mean_over_time(clip, flow, seen, 0.5)[:, 0, 0, 0].tolist() == pytest.approx(
        [0.6 / 1.75, 0.525, 0.825 / 1.75]
    )
    seen[2] = 0
    assert mean_over_time(clip, flow, seen, 0.5)[:, 0, 0, 0].tolist() == pytest.approx([0.5 / 1.5, 0.85 / 1.5, 0.4])


def test_the_mean_over_time_leaves_a_steady_pan_alone():
    seen = visibility(TRUTH[:1], TRUTH[1:2], FLOW[:1]).expand(8, -1, -1, -1)
    assert rms(mean_over_time(TRUTH, FLOW, seen, 0.9) - TRUTH) < 1e-4


def test_what_appears_is_not_seen_in_the_frame_before():
    now = TRUTH[1:2] + 0.1
    now[..., :8, :8] = 1
    seen = visibility(TRUTH[:1], now, FLOW[:1])[0, 0]
    assert max(seen[:8, :8].max(), seen[:, -2:].max()) < 0.01
    assert seen[8:, :-2].min() > 0.99


def test_what_covers_most_of_the_frame_at_once_is_not_seen():
    before, now = landscape(32, 32)[None], landscape(32, 32)[None]
    now[..., 8:] = 1 - landscape(32, 24, seed=5)
    seen = visibility(before, now, torch.zeros(1, 2, 32, 32))[0, 0]
    assert seen[:, 8:].mean() < 0.5
    assert seen[:, :8].min() > 0.5


def test_a_users_flow_is_asked_from_each_frame_to_the_one_before():
    asked = []

    def flow(frame, other):
        asked.append(torch.stack([other, frame]))
        return FLOW[0]

    waterwave.restore(FLICKERING[:2], TRUTH[:2], replace(SMALL_WATERWAVE, steps=1), Fitting(), flow)
    assert torch.equal(torch.cat(asked), TRUTH[:2])


def test_eq_9_and_11_lower_the_flow_error_in_haze_and_more_so_with_the_transmission():
    """A near block moves one way, and a far background behind thick haze the other."""
    far, near = landscape(32, 60), landscape(32, 60, seed=9)
    light = torch.tensor([0.1, 0.6, 0.65])[:, None, None]
    sources, motion = [], torch.zeros(6, 2, 32, 48)
    for t in range(6):
        sources.append(torch.lerp(light, far[:, :, t : t + 48], 0.15))
        block = ..., slice(8, 24), slice(12 + t, 28 + t)
        sources[t][block] = torch.lerp(light, near[:, :16, :16], 0.8)
        motion[t, 0] = 1
        motion[t, 0][block] = -1
    sources = torch.stack(sources) + 0.005 * noise(6, 3, 32, 48)
    transmission = torch.stack([estimate_transmission(source)[0] for source in sources])
    flows = [estimate_flow(sources, dis_flow, Fitting())]
    for guide in torch.ones_like(transmission), transmission:
        rectifier = Rectifier(sources, guide, flows[0], SMALL_FIELD, 0)
        run_stages([rectifier.stage(400)], "", 0, Fitting())
        flows.append(rectifier.flow())
    estimated, unguided, guided = ((flow - motion)[1:].norm(dim=1).mean() for flow in flows)
    assert guided < 0.8 * estimated
    assert guided < 0.95 * unguided


def test_patches_read_their_own_pixels_and_reach_every_one():
    clip, met = torch.arange(2.0 * 45 * 70).view(2, 1, 45, 70), set()
    draw = random_patches((2, 45, 70), 0, 150, 3000, torch.Generator().manual_seed(0), CPU)
    for step in torch.arange(150)[:, None]:
        values = draw(step).read(clip).flatten().round()
        time, y, x = draw(step).points()
        assert torch.equal(values, (time * 45 * 70 + y * 44 * 70 + x * 69).round())
        met.update(values.tolist())
    assert len(met) == clip.numel()
