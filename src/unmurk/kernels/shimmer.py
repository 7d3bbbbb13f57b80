"""Weigh a neighbouring frame into a mean."""

from unmurk.kernels.compiling import ONE, ZERO, Floats, f32, kernel


@kernel
def add_neighbour(
    change: Floats, real: Floats, energy: Floats, around: Floats, usual: f32, total: Floats, weights: Floats
) -> None:
    """Add what (C, H, W) `change` has beyond `real`, by a weight that is near 1 where neither the pixel's `energy` nor
    that `around` it is much above the `usual`."""
    for y in range(len(weights)):
        for c in range(len(total)):
            for x in range(weights.shape[1]):
                ratio = max(energy[y, x] / f32(3), around[y, x]) / (f32(3) * usual)
                weight, whole = ONE / (ONE + ratio * ratio * ratio * ratio), change[c, y, x]
                total[c, y, x] += weight * (whole - min(max(real[c, y, x], min(whole, ZERO)), max(whole, ZERO)))
                weights[y, x] += weight / f32(len(total))
