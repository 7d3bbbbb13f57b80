"""Open water: where there is nothing to see, and which must stay blue."""

import torch
from torch import Tensor

from unmurk.filters import smooth


def ramp(value: Tensor, low: float, high: float) -> Tensor:
    """0 up to `low`, 1 from `high`, and a line between."""
    return ((value - low) / (high - low)).clamp(0, 1)


def find_open_water(samples: Tensor) -> Tensor:
    """(N, 1, h, w) in [0, 1], from (N, 3, h, w) R'G'B': 1 where the picture is blue or cyan and has no detail.

    Detail fades with the transmission, so this is where the transmission is about 0. A dark channel would not do
    here: it takes pale sand for water.
    """
    red, green, blue = samples.split(1, 1)
    grey = samples[:, 1:].mean(1, keepdim=True)
    detail = smooth((grey - smooth(grey)).abs(), 2)
    blueness = ramp(blue / (green + 0.01), 0.75, 0.95) * ramp(blue - red, 0.08, 0.2)
    return (1 - ramp(detail, 0.0015, 0.005)) * blueness


def keep_water_blue(look: Tensor, samples: Tensor, openness: Tensor) -> Tensor:
    """Bend a (3, 4) look until the open water keeps enough of its blue, and the more the more of it there is.

    The change goes by each colour's likeness to the water's, and not by place, so that fish get no halo.
    """
    share = openness.mean()
    water = (samples * openness).sum((0, 2, 3)) / (openness.sum() + 1e-6)
    result = look[:, :3] @ water + look[:, 3]
    lack = ((0.3 + 0.7 * share) * (water[2] - water[0]) - (result[2] - result[0])).clamp_min(0)
    red, blue = result[0] - lack / 2, result[2] + lack / 2
    wanted = torch.stack([red, result[1].maximum(torch.lerp(red, blue, 0.45)), blue])  # less green would be violet
    wanted = wanted - wanted.mean() + torch.lerp(result.mean(), water.mean(), share)
    return look + torch.outer((wanted - result) * ramp(share, 0.01, 0.08), _likeness(samples, openness))


def _likeness(samples: Tensor, openness: Tensor) -> Tensor:
    """The (4,) linear function of (R', G', B', 1) that is 1 on open water and as near to 0 elsewhere as it can be."""
    rows = torch.cat([samples, torch.ones_like(openness)], 1).transpose(0, 1).flatten(1)
    wet = openness.flatten()
    weight = wet / (wet.mean() + 1e-6) + (1 - wet) * (1 - wet.mean())
    ridge = torch.diag(rows.new_tensor([0.01, 0.01, 0.01, 1e-6]))
    water = rows @ wet / (wet.sum() + 1e-6)
    line: Tensor = torch.linalg.solve((rows * weight) @ rows.T / len(wet) + ridge, water)
    return line / (line @ water).clamp_min(0.5)
