from dataclasses import replace

import pytest

from unmurk.dark.presets import EFFORTS


@pytest.fixture(autouse=True)
def short_fits(monkeypatch):
    """The clips here are tiny, so a few steps learn what they have to teach."""
    for preset in ("balanced", "best"):
        monkeypatch.setitem(EFFORTS, preset, replace(EFFORTS[preset], steps=EFFORTS[preset].steps // 10))
