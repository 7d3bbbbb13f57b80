"""From a shot's small copies to the correction that steadies it."""

import torch
from torch import Tensor

from unmurk.runtime import Runtime
from unmurk.steady.correction import correct, followed_by, identity
from unmurk.steady.correction_field import fit_correction
from unmurk.steady.presets import Plan
from unmurk.steady.settling import coarse_change, modelled_change, real_change, settle
from unmurk.steady.shot import Shot
from unmurk.steady.start import guided_start, steady_rendering, unguided_start

_GREY = 1 / 255


def steady(shot: Shot, enhancement: Tensor | None, guided: bool, plan: Plan, runtime: Runtime) -> Tensor:
    """The shot's (T, 3, 4, h, w) correction. It starts from `enhancement`, a correction that adds no flicker."""
    start = identity(shot.pictures) if enhancement is None else enhancement
    if len(shot) == 1 or (enhancement is not None and not plan.field_steps):
        return start.expand(len(shot), 3, 4, *shot.size)
    # `scene` changes from frame to frame only as the scene does, as far as is known yet.
    if enhancement is not None:
        scene = pictures = correct(shot.pictures, enhancement)
        gain, offset = pictures.new_ones(()), pictures.new_zeros(())
    elif guided:
        pictures, scene = shot.pictures, steady_rendering(shot)
        gain, offset = guided_start(shot, scene)
    else:
        pictures, (gain, offset) = shot.pictures, unguided_start(shot)
        scene = torch.addcmul(offset, gain, pictures)

    trusted = guided or enhancement is not None
    change_of = coarse_change if trusted else modelled_change
    change = change_of(shot, scene)
    real = real_change(shot, change, scene, trusted)
    steadied = torch.addcmul(offset, gain, pictures) if guided else scene
    flicker = (change_of(shot, steadied) if guided else change).sub_(real)
    more, added = settle(shot, steadied, flicker, with_gain=not trusted)
    gain, offset = gain * more, torch.addcmul(added, offset, more)
    if plan.field_steps:
        steadied = torch.addcmul(added, more, steadied)
        flicker = change_of(shot, steadied).sub_(real)
        more, added = fit_correction(shot, steadied, flicker, plan.field_steps, runtime)
        gain, offset = gain * more, torch.addcmul(added, offset, more)

    if (shot.pictures - shot.pictures[:, 1:2]).abs_().max() < _GREY:  # three fitted channels never agree exactly
        gain, offset = gain.mean(1, keepdim=True), offset.mean(1, keepdim=True)
    return followed_by(start, gain, offset)
