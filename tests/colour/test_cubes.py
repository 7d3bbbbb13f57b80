import numpy as np
import pytest
from colourkit import cube, scene
from filekit import ffmpeg
from hypothesis import given
from kernelkit import LAYOUTS, enlarged, random, stored

import unmurk
from unmurk import Deflicker, UnmurkError, Water
from unmurk.stages.grade.cube import cube_text, read_cube
from unmurk.stages.grade.fitting import fit_table
from unmurk.stages.grade.lut import Lut, identity_table

COLOURS = random(3, 200)
SWAP = cube(lambda rgb: rgb[[1, 2, 0]], 2)


@pytest.fixture
def read(tmp_path):
    def from_text(text):
        (path := tmp_path / "a.cube").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_cube(path)

    return from_text


@pytest.mark.parametrize(
    "text",
    [
        SWAP,
        f'# Created by Adobe\nTITLE "a # b"\n\n{SWAP}\n\n'.replace("2\n", "2\nDOMAIN_MIN 0 0 0\nDOMAIN_MAX 1.0 1 1\n"),
        "\ufeff" + SWAP.replace("\n", " \r\n").replace(" ", "\t"),
        SWAP.replace("\n", "\r").rstrip(),
        SWAP.replace("\n", " # why\n").replace("1.000000", "1e0").lower(),
        f'TITLE "Été"\n#Gamma:vlog\nLUMIXPHOTOSTYLE VLOG\n{SWAP}'.encode("latin-1"),
        SWAP.encode("utf-16"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(read, text):
    assert read(text)(COLOURS) == pytest.approx(COLOURS[[1, 2, 0]], abs=1e-6)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("LUT_1D_SIZE 3\n0 0 1\n0.8 0.5 0.5\n1 2 0\n", [0.4, 0.5, 0.25]),
        ("LUT_1D_SIZE 2\nLUT_1D_INPUT_RANGE -1 1\n0 0 0\n1 1 1\n", [0.625, 0.75, 0.875]),
        ("DOMAIN_MAX 0.5 2 0.5\n" + SWAP, [0.25, 1, 0.5]),
        ("LUT_3D_INPUT_RANGE 0 2\n" + SWAP, [0.25, 0.375, 0.125]),
        (SWAP.replace("2\n", "2\nLUT_1D_SIZE 2\nLUT_3D_INPUT_RANGE 0 4\n0 0 0\n1 2 4\n"), [0.25, 0.75, 0.0625]),
        ("LUT_IN_VIDEO_RANGE\n" + SWAP, [502 / 1023, 721 / 1023, 283 / 1023]),
        ("LUT_IN_VIDEO_RANGE\nLUT_OUT_VIDEO_RANGE\n" + SWAP, [0.5, 0.75, 0.25]),
    ],
)
def test_curves_shapers_and_ranges(read, text, expected):
    assert read(text)(np.array([[0.25], [0.5], [0.75]])).ravel() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "line 1: there is no LUT_3D_SIZE"),
        (b"\0\0\0 ftypisom\xff" * 9000, "line 1: .* is this a .cube file"),
        ("#\n0 0 0\n", "line 2: LUT_3D_SIZE or LUT_1D_SIZE must come before"),
        ("LUT_3D_SIZE 99999\n", "line 1: .* from 2 to 129"),
        ("LUT_3D_SIZE two\n", "line 1: expected 1 number"),
        ("LUT_3D_SIZE 2\n0 0 0\n0 0\n", "line 3: expected 3 numbers"),
        ("LUT_3D_SIZE 2\n0,5 0,5 0,5\n", "line 2: expected 3 numbers"),
        ("LUT_3D_SIZE 2\nnan 0 0\n", "line 2: expected 3 numbers"),
        ("LUT_3D_SIZE 2\noops 0 0\n", "line 2: 'oops' is no keyword"),
        ("LUT_3D_SIZE 2\n0 0 0\n1 1 1\n", "line 3: the table ends after 2 of its 8 rows"),
        (SWAP + "0 0 0\n", "line 10: the table has more"),
        (SWAP + "DOMAIN_MIN 0 0 0\n", "line 10: DOMAIN_MIN must come once"),
        ("DOMAIN_MIN 0 1 0\nDOMAIN_MAX 1 1 1\n" + SWAP, "line 2: the domain"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_file_names_its_line(read, text, cause):
    with pytest.raises(UnmurkError, match=f"a.cube, {cause}"):
        read(text)


def test_ffmpeg_reads_what_is_written_and_interpolates_alike(read, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lut, gbr = read(cube_text(random(4, 4, 4, 3), 'a "b"\né')), COLOURS[[1, 2, 0]].tobytes()
    raw = ffmpeg("-f rawvideo -pix_fmt gbrpf32le -s 20x10 -i - -vf lut3d=a.cube -f rawvideo", "-", gbr)
    assert lut(COLOURS) == pytest.approx(np.frombuffer(raw, "<f4").reshape(3, -1)[[2, 0, 1]], abs=1e-5)


@given(LAYOUTS)
def test_a_frame_is_converted_with_its_fine_luma(layout):
    table = identity_table(17) ** 2
    lut = Lut.of(1.2 * table - 0.2 * table.mean(-1, keepdims=True))
    frame = stored(0.2 + 0.3 * enlarged(random(3, 2, 2), (33, 47)) + 0.3 * random(1, 33, 47), layout, None)
    wanted = stored(lut(frame.rgb()), layout, None)
    assert abs(lut.applied(frame).luma() - wanted.luma()).max() < (1e-4 if layout == (1, 1) else 0.01)
    assert abs(lut.applied(frame).chroma() - wanted.chroma()).mean() < (1e-4 if layout == (1, 1) else 0.002)


def test_the_input_lut_comes_first(tmp_path):
    (path := tmp_path / "a.cube").write_text(SWAP)
    frames = scene(cast=(0.8, 0.4, 0.9))
    swapped = frames[..., [1, 2, 0]]
    assert abs(unmurk.restore_frames(frames, Deflicker(strength=0, input_lut=path)) - swapped).max() < 1e-4
    wanted = unmurk.restore_frames(swapped, Water(look_from=swapped))
    assert abs(unmurk.restore_frames(frames, Water(look_from=frames, input_lut=path)) - wanted).mean() < 1e-3
    live = [list(unmurk.stream(frames, Water(input_lut=str(path)))), list(unmurk.stream(swapped, Water()))]
    assert abs(np.subtract(*live)).mean() < 1e-3


def test_a_fit_is_close_where_there_are_colours_and_smooth_where_there_are_none():
    before = 0.3 + 0.25 * random(3, 5000)
    after = (1.5 * before) ** 2 - 0.1 * before[::-1]
    table = fit_table(before, after + 0.1 * (random(3, 5000, seed=1) - 0.5))
    assert abs(Lut.of(table)(before) - after).mean() < 1 / 255
    for channel in range(3):
        assert np.diff(table[..., channel], 1, 2 - channel).min() >= 0
        assert abs(np.diff(table, 2, channel)).max() < 0.07  # which is the corner at white


def test_a_fit_to_greys_keeps_colours():
    greys = np.tile(random(1, 500) / 2, (3, 1))
    assert Lut.of(fit_table(greys, 1.5 * greys))(COLOURS / 2) == pytest.approx(0.75 * COLOURS, abs=0.02)
