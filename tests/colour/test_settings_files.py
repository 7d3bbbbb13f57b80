import sys
from pathlib import Path

import numpy as np
import pytest

import unmurk
from unmurk import Dark, Deflicker, Output, UnmurkError, Water
from unmurk.settings import Settings
from unmurk.settings.files import Saved, from_toml, to_toml


@pytest.mark.parametrize(
    "settings",
    [
        Settings(tint=0.1),
        Dark(exposure=-1, denoise=np.float32(1.5), preset="best", seed=7),
        Water(denoise=True, white="0.4,0.7@1:02", steps=5, input_lut='a "b"\n é.cube'),
        Deflicker(spread=2, despeckle=True),
    ],
)
def test_settings_come_back_as_they_were(settings):
    options = Output(codec="hevc", crf=22, strip_metadata=True)
    assert from_toml(to_toml(settings, options)) == Saved(settings, options)


def test_format_1_opens():
    text = '\ufeffformat = 1\r\nverb = "water"\r\nwarmth = 1\r\n[output]\r\ndepth = 10\r\n'
    assert from_toml(text) == Saved(Water(warmth=1), Output(depth=10))


def test_what_belongs_to_one_run_is_left_out():
    text = to_toml(Deflicker(source="a.mp4", flow_model="os:getcwd", threads=2), Output(start=3, overwrite=True))
    assert from_toml(text) == Saved(Deflicker(), Output())


def test_a_lut_moves_with_its_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("old").mkdir()
    unmurk.save_settings("old/a.toml", Water(input_lut="old/log.cube", look_from="reef.mp4"))
    settings = unmurk.load_settings(Path("old").rename("new") / "a.toml").settings
    assert (settings.input_lut, settings.look_from) == (Path("new/log.cube"), tmp_path / "reef.mp4")


@pytest.mark.parametrize("name", ["enhancer", "flow_model"])
def test_a_file_never_runs_code(name):
    with pytest.raises(UnmurkError, match=f"{name} would run code"):
        from_toml(f'format = 1\nverb = "water"\n{name} = "this:s"')
    assert "this" not in sys.modules


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("warmth = 1", "must say format = 1"),
        ("format = 2", "needs a newer unmurk"),
        ("format = 1\nwarmth = ", "line 2|end of document"),
        ("format = 1\nverb = []", "verb must be one of"),
        ("format = 1\nwarmt = 1", "'warmt' is not a setting"),
        ("format = 1\nwarmth = '1'", "warmth must be a number"),
        ("format = 1\nwarmth = nan", "between -1 and 1"),
        ("format = 1\nseed = 1.5", "whole number"),
        ("format = 1\nverb = 'water'\ndenoise = 'no'", "true or false"),
        ("format = 1\noutput = 'a.mp4'", "must be a table"),
        ("format = 1\n[output]\noverwrite = true", "belongs to one run"),
        pytest.param("#" * 70000, "too long", id="long"),
    ],
)
def test_a_bad_file_names_the_cause(text, cause):
    with pytest.raises(UnmurkError, match=f"^a.toml: .*({cause})"):
        from_toml(text, "a.toml")
