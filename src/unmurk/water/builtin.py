"""The built-in enhancer: one look for a shot, which follows the scene's light and clips nothing."""

import torch
from torch import Tensor

from unmurk.filters import resize, smooth
from unmurk.frames import Clip
from unmurk.runtime import Runtime
from unmurk.sampling import proxy_size, spread
from unmurk.steady.bars import find_bars, picture_area
from unmurk.steady.correction import correct
from unmurk.steady.light import accumulate, brief_frames, lasting
from unmurk.steady.resampling import shrink
from unmurk.steady.shot import Shot, steps
from unmurk.steady.start import even_exposure
from unmurk.water.look import fit_look

HISTORY = 240  # the frames before a window that its look still depends on
_SAMPLES, _SAMPLE_PIXELS = 12, 54 * 96  # the same for every preset, so that they share their colours
_KNEE = 0.04  # the width of the roll-off into black and into white


def fit_fixed_look(clip: Clip, runtime: Runtime) -> Tensor:
    """One look for a whole clip, from frames spread over it."""
    size, numbers = proxy_size(clip.size, _SAMPLE_PIXELS), spread(len(clip), _SAMPLES)
    samples, bars = [], []
    for number in numbers:
        for frame in clip.frames(number, number + 1):
            samples.append(shrink(frame.to(runtime.device), size))
            bars.append(find_bars(frame))
        runtime.report("fitting the look", len(samples), len(numbers), "frames")
    area = picture_area(torch.stack(bars).median(0).values.tolist(), clip.size, size)
    return fit_look(torch.stack(samples)[..., *area])


def enhance(shot: Shot, fixed_look: Tensor | None) -> Tensor:
    """The shot's (T, 3, 4, h, w) correction.

    With e the frame's lasting light relative to the shot's brightest, it is e · look(frame / e): the veil dims with
    the light, and the result stays as much dimmer as the scene is.
    """
    exposure = even_exposure(shot)
    if fixed_look is None:
        light, moments = _relative_light(shot), shot.earlier + shot.moments
        bright = (light > 0.3).nonzero().flatten().tolist()
        chosen = [bright[index] for index in spread(len(bright), _SAMPLES)]
        samples = shot.crop([moments[index].picture / light[index] for index in chosen])
        look = fit_look(resize(samples, proxy_size(shot.size, _SAMPLE_PIXELS)))
        light = light[-len(shot) :, None, None, None]
    else:
        look, light = fixed_look, torch.ones_like(exposure[:, :1])
    columns = torch.cat([exposure, light], 1)
    correction = look[..., None, None] * columns[:, None]
    rescue = _roll_off(correct(shot.pictures, correction), shot.pictures)
    correction = correction.repeat(1, 1, 1, *rescue.shape[2:])
    correction[:, :, 3] += rescue
    return correction


def _relative_light(shot: Shot) -> Tensor:
    """The lasting light of the shot's earlier and present frames, where 1 is the brightest that is remembered.

    The picture's median changes when a diver crosses, and the light along the motion when the camera moves closer.
    Only what both agree on is a change of the light itself.
    """
    moments = shot.earlier + shot.moments
    median = shot.crop([moment.picture[1:2] for moment in moments])[..., ::4, ::4].flatten(1).median(1).values
    levels = torch.stack([accumulate(steps(moments)[0]).mean(1), (median.clamp_min(0) + 0.01).log()], 1)
    levels = torch.cat([lasting(level, brief_frames(shot.rate)) for level in levels.split(1, 1)], 1)
    levels = levels - levels[-len(shot) :].quantile(0.5, 0)
    agreed = levels.amin(1).clamp_min(0) + levels.amax(1).clamp_max(0)
    age = (len(shot.earlier) - torch.arange(len(moments), device=agreed.device)).clamp_min(0) / HISTORY
    return (agreed - (agreed * (1 - age.square())).max()).exp()


def _roll_off(result: Tensor, before: Tensor) -> Tensor:
    """A smooth offset that brings whole areas back from beyond black or white, so that their detail survives.

    It never lifts a shadow above what it was before, nor dims a highlight below it.
    """
    result, before = smooth(result), smooth(before)
    toe = (_KNEE - result).clamp_min(0)
    shoulder = (result - 1 + _KNEE).clamp_min(0)
    lift = (toe.square() / (toe + _KNEE)).minimum((before - result).clamp_min(0))
    drop = (shoulder.square() / (shoulder + _KNEE)).minimum((result - before).clamp_min(0))
    return lift - drop
