"""The paper's two fields, fitted small."""

import torch
from steadykit import fine, landscape, levels, noise, per_frame, psnr

from unmurk import Deflicker
from unmurk.filters import resize
from unmurk.runtime import running
from unmurk.steady.field import FieldSize
from unmurk.steady.paper import Recipe, estimate_flow, represent
from unmurk.steady.patches import Patches
from unmurk.steady.rectification import rectify

SMALL = FieldSize(growth=2, levels=3, base=8, width=24, depth=2, rate=0.005)


def test_eq_9_and_11_lower_the_flow_error_in_haze():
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
    with running(Deflicker(device="cpu")) as runtime:
        estimated = estimate_flow(sources, None)
        rectified = rectify(sources, estimated, SMALL, 400, runtime)
    before, after = ((flow - motion[1:]).norm(dim=1).mean() for flow in (estimated, rectified))
    assert after < 0.8 * before


def test_the_field_learns_the_picture_and_not_its_flicker():
    truth = resize(landscape(4, 4), (24, 24)).mul(0.3).add(0.3).expand(6, -1, -1, -1)
    given = truth + per_frame([0.03, -0.03] * 3)
    with running(Deflicker(device="cpu")) as runtime:
        result = represent(given, truth, torch.zeros(5, 2, 24, 24), Recipe(500, SMALL), runtime)
    assert levels(result.diff(dim=0)) < levels(given.diff(dim=0)) / 4
    assert psnr(result, truth) > psnr(given, truth) + 3
    assert (fine(result) * fine(truth)).sum() / fine(truth).square().sum() > 0.6


def test_patches_read_their_own_pixels_and_reach_every_one():
    generator, picture = torch.Generator().manual_seed(0), torch.arange(45.0 * 70).view(1, 45, 70)
    met = set()
    for _ in range(30):
        patches = Patches.random((2, 45, 70), 1, 3000, generator, torch.device("cpu"))
        values = patches.read(picture).flatten().round()
        time, y, x = patches.points()
        assert torch.equal(values, (time * y * 44 * 70 + x * 69).round())
        met.update(values.tolist())
    assert len(met) == 45 * 70
