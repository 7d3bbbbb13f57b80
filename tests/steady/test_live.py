"""Deflicker with a stream's short look-ahead."""

import pytest
import torch
from scenekit import clip_of, pictures_of, resize
from steadykit import glow, levels, pan, per_frame

from unmurk import Deflicker
from unmurk.engine.memory import LIVE_LOOK_AHEAD
from unmurk.engine.windows import through
from unmurk.runtime import running
from unmurk.stage import Item, Pixels, Scope, delay_of
from unmurk.stages.learned import Learned
from unmurk.stages.verbs import verb_for

FRAMES, SIZE = 60, (108, 192)


def live(pictures, settings):
    with running(settings) as runtime:
        stages = verb_for(settings, Scope(SIZE, 30, None, LIVE_LOOK_AHEAD, 100, runtime)).stages(Learned())
        assert delay_of(stages) <= LIVE_LOOK_AHEAD
        items = (Item(t, Pixels(frame, frame)) for t, frame in enumerate(clip_of(pictures).items))
        for stage in stages:
            items = through(stage, items, range(FRAMES), 0, runtime)
        return pictures_of(item.frame for item in items)


@pytest.mark.parametrize("spread", [0, 1])
def test_bands_and_a_bulb_go_from_a_stream(spread):
    time = per_frame(torch.arange(FRAMES))
    room, bulb = resize(0.4 * pan(FRAMES, speed=0), SIZE), glow(60, 40, 3, *SIZE)
    bands = 1 + 0.15 * torch.sin(2 * torch.pi * (11 * torch.arange(SIZE[0])[:, None] / SIZE[0] + time / 3.4))
    given = (room + 0.5 * bulb * (time % 2)) * bands
    result = live(given, Deflicker(preset="fast", spread=spread))
    for part in (bulb > 0.5, bulb < 0.001):
        assert levels(result[30:][..., part].diff(dim=0)) < 0.25 * levels(given[30:][..., part].diff(dim=0))
