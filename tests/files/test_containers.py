"""What a container says of the picture, where the bitstream does not."""

import struct

import numpy as np
import pytest
from filekit import H264, HEVC10, PICTURE, decoded, ffmpeg, source, video

from unmurk.media.reading import for_methods, open_footage


def test_hlg_that_only_the_container_declares_is_hlg(dark, tmp_path):
    bare = ffmpeg(f"{PICTURE} {HEVC10}", tmp_path / "bare.mp4")
    tags = "-color_trc arib-std-b67 -color_primaries bt2020 -colorspace bt2020nc -movflags write_colr"
    given = ffmpeg(f"{source(bare)} -c copy {tags}", tmp_path / "in.mp4")
    assert for_methods(open_footage(given)).hdr
    dark(given, "-o", "out.mkv", "--codec", "ffv1")
    assert (video("out.mkv")["color_transfer"], video("out.mkv")["color_space"]) == ("arib-std-b67", "bt2020nc")
    assert abs(decoded("out.mkv", "yuv420p10le", "<u2") - decoded(bare, "yuv420p10le", "<u2")).max() <= 1


def test_only_the_clean_aperture_is_kept(dark, tmp_path):
    given = ffmpeg(f"{PICTURE} {H264} -pix_fmt yuv444p", tmp_path / "in.mov")
    whole, data = decoded(given, "yuv444p").reshape(25, 3, 64, 96), bytearray(given.read_bytes())
    clap, place = struct.pack(">I4s8i", 40, b"clap", 64, 1, 46, 1, 2, 1, 0, 1), data.rindex(b"avcC") - 4
    for kind in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"):
        size_at = data.rindex(kind, 0, place) - 4
        data[size_at : size_at + 4] = (int.from_bytes(data[size_at : size_at + 4]) + len(clap)).to_bytes(4)
    given.write_bytes(data[:place] + clap + data[place:])
    dark(given, "-o", "out.mkv", "--codec", "ffv1")
    assert np.array_equal(decoded("out.mkv", "yuv444p").reshape(25, 3, 46, 64), whole[..., 9:55, 18:82])


@pytest.mark.parametrize(("output", "codec"), [("out.mp4", "h264"), ("out.mp4", "hevc"), ("out.mkv", "ffv1")])
def test_the_location_of_chroma_is_kept(dark, tmp_path, output, codec):
    dark(
        ffmpeg(f"{PICTURE} {H264} -chroma_sample_location topleft", tmp_path / "in.mp4"), "-o", output, "--codec", codec
    )
    assert video(output)["chroma_location"] == "topleft"
