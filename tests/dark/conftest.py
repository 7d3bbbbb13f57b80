from dataclasses import replace

import pytest

from unmurk.stages.denoise.denoiser import PRESETS


@pytest.fixture(autouse=True)
def short_fits(monkeypatch):
    """The clips here are tiny, so a few steps learn what they have to teach."""
    for preset in ("balanced", "best"):
        monkeypatch.setitem(PRESETS, preset, replace(PRESETS[preset], steps=PRESETS[preset].steps // 10))
