"""Time-lapses and generated video."""

import cv2
import numpy as np
import pytest
import torch
from scenekit import clip_of, pictures_of, resize, restored
from steadykit import deflicker, noise, pan, per_frame, psnr

from unmurk import Deflicker, UnmurkError

WARM = torch.tensor([1.18, 1.1, 1])[:, None, None]


def means(clip):
    return 255 * clip.mean((2, 3))


def test_a_caption_stays_steady():
    truth = resize(0.7 * pan(40, speed=0), (144, 256))
    letters = cv2.putText(
        np.zeros((144, 256), np.uint8), "23:41 EXP 20", (8, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.6, 255, 2
    )
    ink, given = torch.from_numpy(letters > 127), truth * per_frame(0.1 * noise(40)).exp()
    given[..., ink] = 0.92
    result = deflicker(given)
    assert (result[..., ink] - 0.92).abs().max() < 2 / 255
    assert means(result[..., 40:, :]).diff(dim=0).abs().max() < 1


@pytest.mark.parametrize("last", [False, True])
@pytest.mark.parametrize("off", [torch.arange(48) < 10, (1 - torch.arange(48) / 8).clamp(0)], ids=["step", "settling"])
def test_first_or_last_frames_are_brought_to_the_rest(off, last):
    truth = 0.8 * pan(48)
    given = truth * WARM ** per_frame(off.flip(0) if last else off)
    assert (means(deflicker(given)) - means(truth)).abs().max() < 1


def test_a_step_near_a_windows_end_is_not_taken_for_last_frames():
    given = pan(170, speed=0, height=24, width=32) * 0.8
    given[86:] *= WARM
    given[110:] /= WARM
    assert psnr(deflicker(given), given) > 55


def joined(frames=90):
    clip = 0.8 * pan(frames, height=24, width=32)
    clip[30:] *= WARM
    return clip


@pytest.mark.parametrize("guided", [False, True])
def test_a_lasting_step_is_kept_unless_it_is_spread(guided):
    given = joined()
    source, plain = given if guided else None, 0.8 * pan(90, height=24, width=32)
    assert psnr(deflicker(given, source), given) > 45
    gain = (means(deflicker(given, source, spread=1)) / means(plain)).log()
    wanted = ((torch.arange(90) - 29) / 30).clamp(0, 1)[:, None] * WARM.flatten().log()
    assert (gain - wanted).abs().max() < 0.01


def test_spreading_leaves_a_fade_and_a_black_frame_alone():
    given = pan(50) * per_frame(np.interp(np.arange(50), [16, 34], [1, 0.4]))
    given[6] = 0
    assert psnr(deflicker(given, spread=1), given) > 45


def test_spreading_gives_the_same_pictures_in_any_span():
    clip, settings = clip_of(joined(70)), Deflicker(spread=1)
    whole = pictures_of(restored(clip, settings))
    assert torch.equal(pictures_of(restored(clip, settings, spans=[(55, 62)])), whole[55:62])


def test_the_published_method_cannot_spread():
    with pytest.raises(UnmurkError, match="paper"):
        Deflicker(preset="paper", spread=1)
