"""The lifting wavelet in space and time (Eq. 12 and 13)."""

import torch
from torch import Tensor

# Pairs of lifting steps. A step holds the weights of two neighbouring samples: the even ones before and after an odd
# one to predict it, then the details before and after an even one to update it.
Taps = tuple[float, float]
Wavelet = tuple[tuple[Taps, Taps], ...]

HAAR: Wavelet = (((1.0, 0.0), (0.0, 0.5)),)
CDF_5_3: Wavelet = (((0.5, 0.5), (0.25, 0.25)),)
CDF_9_7: Wavelet = (
    ((1.586134342, 1.586134342), (-0.052980119, -0.052980119)),
    ((-0.882911076, -0.882911076), (0.443506852, 0.443506852)),
)


def lift(signal: Tensor, dim: int, wavelet: Wavelet = HAAR) -> tuple[Tensor, Tensor]:
    """Eq. 12 along an axis of even length: high = odd − Predict(even), then low = even + Update(high).

    The paper prints a minus in the update; only with a plus is the low band a mean.
    """
    low, high = torch.unflatten(signal.movedim(dim, 0), 0, (-1, 2)).unbind(1)
    for predict, update in wavelet:
        high = high - _predict(low, predict)
        low = low + _update(high, update)
    return low.movedim(0, dim), high.movedim(0, dim)


def unlift(low: Tensor, high: Tensor, dim: int, wavelet: Wavelet = HAAR) -> Tensor:
    """The inverse of `lift`."""
    low, high = low.movedim(dim, 0), high.movedim(dim, 0)
    for predict, update in reversed(wavelet):
        low = low - _update(high, update)
        high = high + _predict(low, predict)
    return torch.stack([low, high], 1).flatten(0, 1).movedim(0, dim)


def spatial_bands(pictures: Tensor, wavelet: Wavelet = HAAR) -> tuple[Tensor, Tensor]:
    """Eq. 13 in space: from (..., H, W) with even sides, L_xy as (..., H/2, W/2) and H_xy as three of those."""
    low, high = lift(pictures, -2, wavelet)
    coarse, across = lift(low, -1, wavelet)
    return coarse, torch.stack([across, *lift(high, -1, wavelet)])


def temporal_bands(pair: Tensor, wavelet: Wavelet = HAAR) -> tuple[Tensor, Tensor]:
    """Eq. 13 in time: L_t and H_t of (2, ...), a frame aligned with the next and that next frame."""
    low, high = lift(pair, 0, wavelet)
    return low.squeeze(0), high.squeeze(0)


def _predict(even: Tensor, taps: Taps) -> Tensor:
    own = even if taps[0] == 1 else taps[0] * even
    return own + taps[1] * torch.cat([even[1:], even[-1:]]) if taps[1] else own


def _update(high: Tensor, taps: Taps) -> Tensor:
    own = taps[1] * high
    return own + taps[0] * torch.cat([high[:1], high[:-1]]) if taps[0] else own
