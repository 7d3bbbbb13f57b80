"""The smooth 3D table that is nearest to what some colours became."""

from functools import reduce
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.interpolate import BSpline
from scipy.linalg import cho_factor, cho_solve

from unmurk.filters import floats
from unmurk.kernels.compiling import Floats
from unmurk.stages.grade.lut import identity_table

SIZE = 33  # points along an axis, which every editor and monitor takes
_KNOTS = np.linspace(0, 1, 10) ** 1.5  # closer in the shadows, where a dark clip has all its colours
_RIDGE = 2e-4  # colours that vary by less than its root, in some direction, do not say what happens that way
# Against a total weight of 1 for the colours: of the table's second differences, and of its distance from the trend.
_STIFFNESS, _RETURN = 1e-3, 1e-7


def fit_table(before: Floats, after: Floats) -> Floats:
    """A (blue, green, red, 3) table, from (3, N) R'G'B' in [0, 1].

    It is a trend, plus a stiff spline through what the trend misses. Far from any colour only the trend is left.
    """
    trend, weights, count = _trend(before, after), _trilinear(before), before.shape[1]
    axis = BSpline.design_matrix(np.linspace(0, 1, SIZE), np.pad(_KNOTS, 3, "edge"), 3)
    basis = sparse.csr_array(reduce(sparse.kron, [axis] * 3))
    level, slope, bend = (change.T @ change for change in (np.diff(axis.toarray(), n, 0) for n in range(3)))
    system = (basis.T @ (weights.T @ weights / count @ basis)).toarray() + _RETURN * reduce(np.kron, [level] * 3)
    for own in range(3):  # a thin plate's energy: the pure second derivatives, and the mixed ones twice
        for one, others in (bend, level), (2 * level, slope):
            system += reduce(np.kron, np.roll([_STIFFNESS * one, others, others], own, 0))
    missed = basis.T @ (weights.T @ (after.T - weights @ trend)) / count
    return floats((trend + basis @ cho_solve(cho_factor(system), missed)).clip(0, 1).reshape(SIZE, SIZE, SIZE, 3))


def _trend(before: Floats, after: Floats) -> NDArray[np.float64]:
    """(SIZE³, 3): the nearest affine map, or where the colours do not tell, one gain for all channels."""
    centres = [colours.mean(1, dtype=np.float64) for colours in (before, after)]
    spread = np.cov(before, after, bias=True)
    gain = (centres[1].sum() + 0.01) / (centres[0].sum() + 0.01)
    matrix = np.linalg.solve(spread[:3, :3] + _RIDGE * np.eye(3), spread[:3, 3:] + _RIDGE * gain * np.eye(3))
    trend: NDArray[np.float64] = (identity_table(SIZE).reshape(-1, 3) - centres[0]) @ matrix + centres[1]
    return trend


def _trilinear(colours: Floats) -> sparse.csr_array:
    """(N, SIZE³): each colour's weights of the table's points."""
    places = colours[::-1].astype(np.float64) * (SIZE - 1)
    cells, corners = np.minimum(places.astype(int), SIZE - 2), np.array(list(product((0, 1), repeat=3)))[..., None]
    weights = (1 - abs(places - cells - corners)).prod(1)
    points = np.ravel_multi_index(tuple((cells + corners).swapaxes(0, 1)), (SIZE,) * 3)
    starts = np.arange(0, weights.size + 1, len(corners))
    return sparse.csr_array((weights.T.ravel(), points.T.ravel(), starts), (colours.shape[1], SIZE**3))
