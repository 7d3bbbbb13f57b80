"""Combine several frames' estimates so that a minority, such as those with a fish in them, changes nothing."""

from collections.abc import Sequence

import numpy as np

from unmurk.filters import floats
from unmurk.kernels.compiling import Floats

_STEPS = 12
_ALIKE = 0.002  # half an 8-bit level: values that are nearer than this are simply averaged


def geometric_median(values: Floats, weights: Floats, features: Floats | None = None) -> Floats:
    """The blend of (N, ...) values with the least weighted sum of distances to them all (Weiszfeld's algorithm).

    Distances are root mean squares between the (N, ...) `features`, or else between the values themselves.
    """
    points = (values if features is None else features).reshape(len(values), -1)
    products = np.einsum("if,jf->ij", points, points, dtype=np.float64) / points.shape[1]
    shares = weights / weights.sum(dtype=np.float64)
    for _ in range(_STEPS):
        towards = products @ shares
        shares = weights / np.sqrt(abs(products.diagonal() - 2 * towards + shares @ towards) + _ALIKE**2)
        shares /= shares.sum()
    return floats(np.einsum("n,n...->...", shares, values))


def typical_look(looks: Sequence[Floats], weights: Floats, picture: Floats) -> Floats:
    """The median of (3, 4) looks, by what they make of the colours in a (3, h, w) picture."""
    stacked, colours = np.stack(looks), picture[:, ::9, ::9].reshape(3, -1)
    return geometric_median(stacked, weights, stacked[..., :3] @ colours + stacked[..., 3:])
