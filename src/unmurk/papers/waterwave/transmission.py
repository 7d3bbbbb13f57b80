"""The scattering model (Eq. 10): F = J · T + A · (1 − T), for a clear picture J and a background light A."""

from torch import Tensor

from unmurk.papers.images import guided_filter, local_max

_LEAST = 0.1
_PATCHES = 32  # the dark channel's patch reaches this share of the shorter side
_FLAT = 3e-4  # the guided filter's ε


def estimate_transmission(picture: Tensor) -> tuple[Tensor, Tensor]:
    """T as (1, H, W) and A as (3, 1, 1), for a (3, H, W) picture.

    The paper names no estimator. A is the mean of the 1 % of pixels where red is weakest against green and blue. T is
    the generalised dark channel, max |F − A| / max(A, 1 − A) over the channels and a patch, under a guided filter.
    The plain dark channel would take anything pale for water.
    """
    reach = max(1, min(picture.shape[1:]) // _PATCHES)
    haze = -local_max(picture[:1] - picture[1:].amin(0, keepdim=True), reach)
    haziest = haze.flatten().topk(max(1, haze.numel() // 100)).indices
    background = picture.flatten(1)[:, haziest].mean(1)[:, None, None]
    distance = ((picture - background).abs() / background.maximum(1 - background)).amax(0, keepdim=True)
    # A maximum alone would widen near things by its reach, so a minimum follows it.
    closed = -local_max(-local_max(distance, reach), reach)
    return guided_filter(closed[None], distance[None], reach, _FLAT)[0].clamp(_LEAST, 1), background
