"""Overlays count in no statistic and come out as they went in, under every verb."""

import cv2
import numpy as np
import pytest
import torch
from darkkit import HEIGHT, WIDTH, as_video, noisy, scene, shown
from scenekit import restored

from unmurk import Dark, Deflicker, Water

FRAMES = 28
LETTERS = cv2.putText(np.zeros((HEIGHT, WIDTH), np.uint8), "CAM 12", (8, 30), cv2.FONT_HERSHEY_SIMPLEX, 0.9, 255, 3)
INK = torch.from_numpy(LETTERS > 127)
GAINS = noisy(torch.ones(FRAMES, 1, 1, 1), 0.08)
CASES = {
    "dark": (Dark, 0.15),
    "water": (Water, torch.tensor([0.15, 0.6, 0.5])[:, None, None]),
    "deflicker": (Deflicker, 0.6 * GAINS),
}


def result_of(clip, settings):
    return shown(restored(as_video(clip), settings(preset="fast")))


@pytest.mark.parametrize("verb", CASES)
def test_a_caption_and_a_strip_come_back_and_change_nothing_else(verb):
    settings, light = CASES[verb]
    plain = noisy(scene(FRAMES) * light, 0.003)
    marked = plain.clone()
    marked[..., INK], marked[..., -10:, :] = 0.9, 1
    result, rest = result_of(marked, settings), (..., slice(44, -16), slice(None))
    assert (result - shown(as_video(marked).items))[
        ..., INK
    ].abs().mean() < 2.5 / 255  # chroma is interpolated from around
    assert result[..., -8:, :].min() > 0.995
    assert result[rest].mean() == pytest.approx(float(result_of(plain, settings)[rest].mean()), rel=0.06)


def test_white_letters_in_a_still_scene_are_part_of_it():
    clip = scene(FRAMES, speed=0) * 0.15
    clip[..., INK] = 0.9
    result = shown(restored(as_video(clip), Dark(preset="fast", exposure=-3)))
    assert result[..., INK].mean() < 0.8
