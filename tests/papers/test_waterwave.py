"""WaterWave's parts and its two fields, fitted small."""

import torch

from unmurk.papers.waterwave.patches import random_patches

CPU = torch.device("cpu")


def test_patches_read_their_own_pixels_and_reach_every_one():
    clip, met = torch.arange(2.0 * 45 * 70).view(2, 1, 45, 70), set()
    draw = random_patches((2, 45, 70), 0, 150, 3000, torch.Generator().manual_seed(0), CPU)
    for step in torch.arange(150)[:, None]:
        values = draw(step).read(clip).flatten().round()
        time, y, x = draw(step).points()
        assert torch.equal(values, (time * 45 * 70 + y * 44 * 70 + x * 69).round())
        met.update(values.tolist())
    assert len(met) == clip.numel()
