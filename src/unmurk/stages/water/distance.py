"""What distance adds to the even correction: one transmission map, and a veil and an attenuation for each channel.

After Akkaynak and Treibitz (2019), but with a map that is relative to the scene's mean distance and has only a few
degrees of freedom. It has no edges, so it can draw no halo.
"""

from dataclasses import dataclass

import numpy as np

from unmurk.filters import floats, inside, lerp, ramp, resize, size_of, smooth, warp, weighted_smooth
from unmurk.kernels.compiling import Floats
from unmurk.sampling import proxy_size

_CELLS = 18 * 32
_BLUR = 4, 2  # passes and step: a standard deviation of an eleventh of the width
_COLOUR_DEPTH, _HEIGHT_DEPTH = 1.1, 0.5  # optical depth for a unit of `_lost_colour`, and from the bottom to the top
_AGREEMENT = 0.45, 0.75  # the share of the cues' energy that they have in common: 0.5 by chance
_MOST_DEPTH = 0.7  # so far things get up to twice the gain
_NEAR_WARMTH, _FAR_COLD = 0.5, 0.8  # the shares of each that go
_COLOUR_GAIN = 0.4  # the share of the gain that colour gets
_THINGS = 0.1, 0.6  # their share of a neighbourhood: open water must stay smooth and keep its colour
_LASTING = 0.95  # the confidence in a map of which motion says nothing, once many frames have shown it
_CONFIRMED = 0.6  # the correlation that is enough by itself
_NO_MOTION = floats([2e-3, 2e-5])  # about what the flow's errors give in each of them


@dataclass(frozen=True)
class Depth:
    """Maps of a few hundred cells."""

    optical: Floats  # (h, w): minus the logarithm of the transmission, with a mean of 0
    weight: Floats  # (h, w), with a sum of 1: where there are things

    @classmethod
    def of(cls, picture: Floats, solid: Floats) -> Depth:
        """From a (3, h, w) picture and its (h, w) mask of things.

        Far things have lost more red, and mostly stand higher in the picture. Either alone may be chance, such as a
        red sponge or a view from above, so the map is flat unless they agree. Brightness is no cue: sand is pale.
        """
        size = proxy_size(size_of(picture), _CELLS)
        weight = resize(solid, size) + 0.02
        weight /= weight.sum()
        colour = weighted_smooth(_lost_colour(resize(picture, size)), weight, *_BLUR, prior=1e-12)
        height = np.broadcast_to(np.linspace(0, -1, size[0])[:, None], size)
        cues = floats([_COLOUR_DEPTH * colour, _HEIGHT_DEPTH * height])
        cues -= (cues * weight).sum((1, 2), keepdims=True)
        depth = cues.sum(0)
        depth *= ramp((depth**2 * weight).sum() / (2 * (cues**2 * weight).sum() + 1e-9), *_AGREEMENT)
        return cls(floats(_MOST_DEPTH * np.tanh(depth / _MOST_DEPTH)), weight)

    def correction(self, corrected: Floats) -> Floats:
        """(7, h, w): what follows the even correction of a (3, H, W) picture. First the gain less 1 and its three
        offsets, then three more that only keep near things from being too red.

        The mean colour is fitted as a line in the transmission t: m(t) = A + (J − A) · t, where A is each channel's
        veil and J − A its attenuation. What things have beyond m(t) is divided by t, and the line loses some of its
        colour. It keeps its brightness, which is mostly the scene's own light.
        """
        cells, transmission = resize(corrected, size_of(self.optical)), np.exp(-self.optical)
        nearer = transmission - (transmission * self.weight).sum()
        mean = (cells * self.weight).sum((1, 2), keepdims=True)
        slope = (cells * self.weight * nearer).sum((1, 2), keepdims=True) / ((self.weight * nearer**2).sum() + 0.002)
        line, tint = mean + slope * nearer, slope - slope.mean()
        warm = tint / (np.linalg.norm(tint) + 1e-6)
        # Only as far as grey, and never by more than distance explains.
        warmth, by_distance = (line * warm).sum(0), np.linalg.norm(tint) * nearer
        excess = _NEAR_WARMTH * np.minimum(warmth, by_distance).clip(0)
        cold = _FAR_COLD * np.maximum(warmth, by_distance).clip(None, 0)
        things = ramp(smooth(self.weight, 4, 2) / self.weight.max(), *_THINGS)
        more = (1 / transmission - 1) * things
        return floats([more, *(-more * calmed(line) - warm * cold * things), *(-warm * excess)])

    def evidence(self, picture: Floats, earlier: Floats, flow: Floats, seen: Floats) -> Floats:
        """What motion says of the map, as the (2, 3) sums Σxy, Σx² and Σy² of two correlations.

        `flow` leads from the (3, h, w) `picture` to an `earlier` one, and holds where the (h, w) map `seen` is 1.
        Near things pass faster, which is parallax; and a point that comes nearer gets its red back.
        """
        size, depth = size_of(self.optical), resize(self.optical, size_of(picture))
        held = seen * inside(flow)[0] + 1e-6
        cover = resize(held, size)
        weight = self.weight * cover
        before = warp(np.concatenate([earlier, depth[None]]), flow)
        moves = np.stack([depth - before[3], np.hypot(*flow)])
        receded, speed = resize(moves * held, size) / cover
        now, then = (_lost_colour(smooth(resize(one * held, size) / cover, 2)) for one in (picture, before[:3]))
        parallax = (weight * speed).sum() / weight.sum() - speed
        pairs = (self.optical, parallax / (speed.mean() + 1)), (receded, now - then)
        return floats([[(weight * one).sum() for one in (x * y, x * x, y * y)] for x, y in pairs])


def calmed(channels: Floats) -> Floats:
    """(3, ...) with the colour that distance's gain acts on. With all of it, a near thing high up turns garish."""
    return floats(lerp(channels.mean(0), channels, _COLOUR_GAIN))


def _lost_colour(picture: Floats) -> Floats:
    """The logarithm of what red has lost against the channel that lost least; in green water, blue's loss too."""
    red, green, blue = np.log(np.maximum(picture, 0) + 0.1)
    return floats(2 * np.maximum(green, blue) - red - blue)


def confidence(evidence: Floats, weights: Floats) -> float:
    """From 0 to 1: how sure a map is that was pooled over N frames, from their (N, 2, 3) `Depth.evidence`.

    A map that has lasted is no passing thing's own colour. Motion then confirms it, or speaks against it.
    """
    product, first, second = np.average(evidence, 0, weights).T
    correlation = (product / (np.sqrt(first * second) + _NO_MOTION)).max()
    lasted = 1 - np.square(weights).sum() / weights.sum() ** 2
    return float(np.clip(_LASTING * lasted + correlation / _CONFIRMED, 0, 1))
