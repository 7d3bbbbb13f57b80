"""Move a picture tile by tile: a third of the cost of a bicubic `warp`, and sharper when repeated."""

from functools import lru_cache

import torch
from torch import Tensor

from unmurk.filters import pad_edges

_PHASES = 64  # positions between two pixels
_BATCH = 400_000  # values filtered at a time, which keeps them in a core's cache


@lru_cache(maxsize=8)
def _kernels(taps: int, device: torch.device) -> Tensor:
    """(taps, phases) interpolation weights: half Lagrange's, which blurs, and half Lanczos's, which rings."""
    nodes = torch.arange(taps) - (taps // 2 - 1)
    distance = torch.arange(_PHASES) / _PHASES - nodes[:, None]
    lanczos = torch.sinc(distance) * torch.sinc(distance * 2 / taps)
    lagrange = torch.stack([(distance[nodes != n] / (n - nodes[nodes != n, None])).prod(0) for n in nodes])
    return ((lagrange + lanczos / lanczos.sum(0)) / 2).to(device)


def shift_tiles(image: Tensor, flow: Tensor, taps: int = 6) -> Tensor:
    """result[p] = image[p + flow[tile of p]], for (C, H, W) in square tiles and a (2, rows, columns) flow in pixels.

    Past the edge it repeats the edge.
    """
    channels, height, width = image.shape
    rows, columns = flow.shape[1:]
    tile = height // rows
    span = tile + taps - 1
    padded = pad_edges(image, span, span, span, span)
    stride = width + 2 * span

    def count(length: int) -> Tensor:
        return torch.arange(length, device=image.device)

    steps = (flow * _PHASES).round().long()
    corner = steps.div(_PHASES, rounding_mode="floor") + (span - taps // 2 + 1)
    left = (corner[0] + count(columns) * tile).clamp_(0, width + span)
    top = (corner[1] + count(rows)[:, None] * tile).clamp_(0, height + span)
    starts = (top * stride + left)[..., None] + count(span) * stride
    across, down = _kernels(taps, image.device)[:, steps % _PHASES, None].unbind(1)

    result = image.new_empty(channels, rows, tile, columns, tile)
    batch = max(1, _BATCH // (columns * span * span))
    for plane, moved in zip(padded, result, strict=True):
        runs = plane.flatten().unfold(0, span, 1)
        for row in range(0, rows, batch):
            part = slice(row, row + batch)
            # Each window is one flat run, so that both filters are long vector operations.
            windows = runs.index_select(0, starts[part].flatten()).view(-1, columns, span * span)
            windows = _filter(_filter(windows, down[:, part], span), across[:, part], 1)
            moved[part] = windows.unfold(2, tile, span).transpose(1, 2)
    return result.view(channels, height, width)


def _filter(runs: Tensor, weights: Tensor, spacing: int) -> Tensor:
    length = runs.shape[-1] - (len(weights) - 1) * spacing
    total = runs[..., :length] * weights[0]
    for tap in range(1, len(weights)):
        total.addcmul_(runs[..., tap * spacing : tap * spacing + length], weights[tap])
    return total
