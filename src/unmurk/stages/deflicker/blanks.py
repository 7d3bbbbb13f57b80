"""Black, white and other blank frames, which say nothing of the light and are left as they are."""

import numpy as np

from unmurk.analysis.cuts import Thumbnail, is_cut
from unmurk.kernels.compiling import Floats
from unmurk.stages.deflicker.shot import Shot

_BLANK = 0.012  # a blank frame's standard deviation is under three 8-bit levels,
_AGAINST_LIT = 0.1  # and under this share of the lit frames'


def lit_runs(shot: Shot) -> list[list[int]]:
    """The places of the frames that show something, two or more to a run. A cut that blanks hide starts a new run."""
    contrast = shot.pictures[:, 1, ::2, ::2].std((1, 2))
    runs: list[list[int]] = []
    for place in np.flatnonzero(contrast >= min(_BLANK, _AGAINST_LIT * float(contrast.max()))).tolist():
        if runs and (runs[-1][-1] == place - 1 or same_scene(shot.pictures[runs[-1][-1]], shot.pictures[place])):
            runs[-1].append(place)
        else:
            runs.append([place])
    return [run for run in runs if len(run) > 1]


def same_scene(picture: Floats, other: Floats) -> bool:
    return not is_cut(Thumbnail(picture.mean(0)), Thumbnail(other.mean(0)))
