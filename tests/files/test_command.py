import os
import subprocess
import sys

import pytest
from filekit import frame_times, packets, shown, video


def test_the_output_appears_beside_the_input_and_nothing_else_does(dark, clip):
    result = dark("clip.mp4")
    output = clip.with_name("clip.unmurk.mp4")
    assert sorted(clip.parent.iterdir()) == [clip, output]
    assert result.lines[-1] == "wrote clip.unmurk.mp4" and result.out == ""
    assert frame_times(output) == frame_times(clip)
    assert packets(output, "a") == packets(clip, "a")
    assert abs(shown(output) - shown(clip)).mean() < 1.5


def test_the_default_output_is_what_phones_play(dark, clip):
    dark(clip, "-o", "out.mp4")
    stream, data = video("out.mp4"), clip.with_name("out.mp4").read_bytes()
    assert (stream["codec_name"], stream["pix_fmt"]) == ("h264", "yuv420p")
    assert data.index(b"moov") < data.index(b"mdat")
    assert b"crf=18.0" in data


def test_progress_is_plain_lines_off_a_terminal(dark, clip):
    result = dark(clip)
    assert "\x1b" not in result.err and "\r" not in result.err
    assert any("restoring 25/25" in line and "frames/s" in line and "left" in line for line in result.lines)
    assert dark(clip, "--quiet", "--overwrite").err == ""


def test_an_output_is_replaced_only_on_request(dark, clip):
    (output := clip.with_name("out.mp4")).write_text("mine")
    assert "--overwrite" in dark(clip, "-o", output, expect=1).err
    assert output.read_text() == "mine"
    dark(clip, "-o", output, "--overwrite")
    assert len(frame_times(output)) == 25


@pytest.mark.parametrize("link", [None, os.link, os.symlink])
def test_the_input_is_never_replaced(dark, clip, link):
    before, output = clip.read_bytes(), clip.with_name("other.mp4") if link else "./clip.mp4"
    if link:
        link(clip, output)
    assert "is an input" in dark(clip, "-o", output, "--overwrite", expect=1).err
    assert clip.read_bytes() == before


def test_the_source_is_never_replaced(cli, gain, clip):
    (other := clip.with_name("source.mp4")).write_bytes(clip.read_bytes())
    assert "is an input" in cli("deflicker", clip, "--source", other, "-o", other, "--overwrite", expect=1).err


@pytest.mark.parametrize(
    ("arguments", "cause", "code"),
    [
        ("missing.mp4", "no such file", 1),
        ("clip.mp4 -o nowhere/out.mp4", "no such file", 1),
        ("clip.mp4 -o clip.mp4/out.mp4", "not a directory", 1),
        ("clip.mp4 -o out.xyz", "cannot write .xyz", 1),
        ("clip.mp4 -o out.mp4 --codec ffv1", "use .mkv", 1),
        ("clip.mp4 -o out.png", "--frames", 1),
        ("clip.mp4 --start 5", "no frame after 5 s", 1),
        ("clip.mp4 --device cuda:99", "no device", 1),
        ("clip.mp4 --strength 2", "between 0 and 1", 2),
        ("clip.mp4 --strength nan", "between 0 and 1", 2),
        ("clip.mp4 --preset slow", "--preset", 2),
        ("clip.mp4 --start 2 --end 1", "must come after", 2),
        ("clip.mp4 --end soon", "seconds", 2),
        ("clip.mp4 --codec ffv1 --crf 3", "no crf", 2),
        ("clip.mp4 --sharpen", "--sharpen", 2),
        ("", "Missing argument", 2),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(dark, clip, arguments, cause, code):
    (line,) = dark(*arguments.split(), expect=code).lines
    assert cause in line
    assert list(clip.parent.iterdir()) == [clip]


@pytest.mark.parametrize(
    "name", ["-nuit d'été 12:30 100%d.mp4", "cam1-12:30:00.mp4", "[bold]a[b].mp4", "x" * 251 + ".mp4", "a\x1b[2J\n.mp4"]
)
def test_a_name_is_only_a_name(dark, clip, name):
    clip.rename(clip.with_name(name))
    result = dark(name)
    (output,) = clip.parent.glob("*.unmurk.mp4")
    assert name.startswith(output.name.removesuffix(".unmurk.mp4"))
    assert len(frame_times(output)) == 25
    assert "\x1b" not in result.err
    assert not name.isprintable() or output.name in result.err


def test_help_lists_the_settings_without_loading_torch():
    check = "assert not {'torch', 'av', 'numpy'} & set(sys.modules)"
    script = f"import sys; from unmurk.cli import main; main(['dark', '--help']); {check}"
    text = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert all(option in text for option in ("--exposure", "--preset", "--strip-metadata", "--json"))
