"""What kernels do to one row. Loops start at 0 on a slice, since an index that may be negative stops vectorising."""

from unmurk.kernels.compiling import HALF, QUARTER, Floats, Plane, f32, kernel


@kernel
def lerp_rows(first: Floats, second: Floats, share: f32, out: Floats) -> None:
    for x in range(len(out)):
        out[x] = first[x] + share * (second[x] - first[x])


@kernel
def shrink_row(plane: Plane, y: int, down: int, scratch: Floats, out: Floats) -> None:
    """Row `y` of a plane at chroma's size: means of `down` rows, and of two columns if `out` is narrower."""
    upper, lower = plane[y * down], plane[min(y * down + down - 1, len(plane) - 1)]
    width = len(upper)
    if len(out) == width:
        for x in range(width):
            out[x] = HALF * (f32(upper[x]) + f32(lower[x]))
        return
    for x in range(width):
        scratch[x] = f32(upper[x]) + f32(lower[x])
    for x in range(width // 2):
        out[x] = QUARTER * (scratch[2 * x] + scratch[2 * x + 1])
    if width % 2:
        out[width // 2] = HALF * scratch[width - 1]


@kernel
def enlarge_row(plane: Floats, y: int, down: int, scratch: Floats, out: Floats) -> None:
    """Row `y` of a plane enlarged bilinearly: `down` (1 or 2) times in height, and twice in width if `out` is wider.

    `scratch` is two longer than the plane's rows.
    """
    width, own = plane.shape[1], y // down
    other = min(max(own + (down - 1) * (2 * (y % 2) - 1), 0), len(plane) - 1)
    if len(out) == width:
        lerp_rows(plane[own], plane[other], QUARTER, out)
        return
    lerp_rows(plane[own], plane[other], QUARTER, scratch[1 : width + 1])
    scratch[0], scratch[width + 1] = scratch[1], scratch[width]
    for x in range(len(out) // 2):
        middle = scratch[x + 1]
        out[2 * x] = middle + QUARTER * (scratch[x] - middle)
        out[2 * x + 1] = middle + QUARTER * (scratch[x + 2] - middle)
    if len(out) % 2:
        out[len(out) - 1] = scratch[width] + QUARTER * (scratch[width - 1] - scratch[width])


@kernel
def store_row(values: Floats, store: Floats, out: Plane) -> None:
    """out = values · scale + offset, clipped, where `store` holds the scale, the offset and the two limits."""
    scale, offset, least, most = store[0], store[1], store[2], store[3]
    for x in range(len(out)):
        out[x] = min(max(values[x] * scale + offset, least), most)
