"""Where less of a clip will do: a smaller size, or a few of its frames."""

import math


def proxy_size(size: tuple[int, int], pixels: int) -> tuple[int, int]:
    """`size`, shrunk in proportion to about `pixels` if it has more."""
    scale = min(1, math.sqrt(pixels / (size[0] * size[1])))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def spread(length: int, most: int) -> list[int]:
    """Up to `most` numbers below `length`: the middles of equal spans."""
    count = min(length, most)
    return [(2 * index + 1) * length // (2 * count) for index in range(count)]
