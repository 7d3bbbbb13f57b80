import numpy as np
import pytest
from filekit import BT709, H264, HEVC10, PICTURE, decoded, ffmpeg, probe, shown, video

from unmurk.frames import Frame
from unmurk.media.hdr import HdrCurve
from unmurk.media.pixels import HLG, PQ
from unmurk.media.reading import for_methods, open_footage

TAGS = ("color_space", "color_primaries", "color_transfer", "color_range")
BT601 = "-colorspace smpte170m -color_primaries smpte170m -color_trc smpte170m -color_range tv"
BT2020 = "-colorspace bt2020nc -color_primaries bt2020 -color_range tv -color_trc"
MASTERED = ":max-cll=1000,400:master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,1)"
KINDS = {
    "709.mp4": H264,
    "601.mp4": f"{H264} {BT601}",
    "full.mp4": f"{H264} -pix_fmt yuvj420p -color_range pc",
    "untagged.mp4": "-pix_fmt yuv420p",
    "mjpeg.avi": "-c:v mjpeg -pix_fmt yuvj422p",
    "10bit.mp4": f"{HEVC10} {BT709}",
    "hlg.mov": f"{HEVC10} {BT2020} arib-std-b67",
    "pq.mp4": f"{HEVC10}{MASTERED} {BT2020} smpte2084",
}
RARER = {
    "grey.mkv": "-c:v ffv1 -pix_fmt gray",
    "grey16.mkv": "-c:v ffv1 -pix_fmt gray16le",
    "444.mkv": "-c:v ffv1 -pix_fmt yuv444p12le",
    "rgb.mkv": "-c:v ffv1 -pix_fmt bgr0",
    "rgb10.mkv": "-c:v ffv1 -pix_fmt gbrp10le",
    "packed.avi": "-c:v rawvideo -pix_fmt uyvy422",
    "bottom_up.avi": "-c:v rawvideo -pix_fmt bgr24",
}


def make(name, folder):
    return ffmpeg(f"{PICTURE} -frames:v 12 {(KINDS | RARER)[name]}", folder / name)


@pytest.mark.parametrize("name", KINDS)
def test_tags_depth_and_colours_are_kept(dark, tmp_path, name):
    given = make(name, tmp_path)
    dark(given, "-o", "out.mp4")
    before, after = video(given), video("out.mp4")
    assert [after.get(tag) for tag in TAGS] == [before.get(tag) for tag in TAGS]
    deep = "10le" in before["pix_fmt"]
    assert ("10le" in after["pix_fmt"], after["codec_tag_string"]) == (deep, "hvc1" if deep else "avc1")
    assert abs(shown("out.mp4") - shown(given)).mean() < 2.5


@pytest.mark.parametrize("name", KINDS | RARER)
def test_a_lossless_round_trip_is_within_one_level(dark, tmp_path, name):
    given = make(name, tmp_path)
    dark(given, "-o", "out.mkv", "--codec", "ffv1")
    form = video(given)["pix_fmt"]
    dtype = "<u2" if form.endswith("le") else np.uint8
    assert abs(decoded("out.mkv", form, dtype) - decoded(given, form, dtype)).max() <= 1


@pytest.mark.parametrize("name", ["full.mp4", "grey.mkv", "rgb.mkv", "10bit.mp4"])
@pytest.mark.parametrize(("output", "codec"), [("o.mp4", "h264"), ("o.mov", "prores"), ("o.webm", "av1")])
def test_every_codec_shows_the_same_colours(dark, tmp_path, name, output, codec):
    dark(given := make(name, tmp_path), "-o", output, "--codec", codec)
    assert abs(shown(output) - shown(given)).mean() < 2.5


@pytest.mark.parametrize(("size", "matrix"), [("320x240", "bt601"), ("1280x720", "bt709")])
def test_an_untagged_matrix_is_guessed_as_players_do(tmp_path, size, matrix):
    how = f"-vf format=rgb24,scale=out_color_matrix={matrix},format=yuv420p -frames:v 1"
    given = ffmpeg(f"-f lavfi -i color=0xC03020:s={size},format=rgb24 {how}", tmp_path / "in.y4m")
    rgb = next(open_footage(given).frames()).rgb()
    assert (rgb[:, 0, 0] * 255).tolist() == pytest.approx([0xC0, 0x30, 0x20], abs=3)


def test_a_gradient_finer_than_eight_bits_does_not_band(dark, tmp_path):
    ramp = np.broadcast_to(np.linspace(2000, 2400, 256), (64, 256)).round().astype("<u2")
    given = ffmpeg("-f rawvideo -pix_fmt gray16le -s 256x64 -i - -c:v ffv1", tmp_path / "in.mkv", ramp.tobytes())
    dark(given, "-o", "out.mkv", "--codec", "ffv1", "--depth", 8, "--exposure", 2)
    columns = decoded("out.mkv", "gray").reshape(64, 256).mean(axis=0)
    assert abs(columns - ramp[0] * 4 / 257).max() < 0.1  # plain rounding is out by 0.5


@pytest.mark.parametrize("codec", ["hevc", "h264"])
def test_hdr10_keeps_its_mastering_data(dark, tmp_path, codec):
    def mastering(path):
        frame = probe(path, "-show_frames")["frames"][0]
        return [data for data in frame["side_data_list"] if {"max_luminance", "max_content"} & set(data)]

    dark(given := make("pq.mp4", tmp_path), "-o", "out.mp4", "--codec", codec)
    if codec == "hevc":
        assert mastering("out.mp4") == mastering(given) != []
    kept = open_footage(tmp_path / "out.mp4").pixels
    assert (kept.mastering_display, kept.light_level) == (open_footage(given).pixels.mastering_display, (1000, 400))


# ITU-R BT.2408: an 18% grey card is 38% in both; reference white is 58% in PQ and 75% in HLG.
@pytest.mark.parametrize(("transfer", "white"), [(PQ, 0.58), (HLG, 0.75)])
def test_methods_see_hdr_as_they_see_ordinary_video(transfer, white):
    signal = Frame(np.float32([[[0, 0.38, white]]]), np.zeros((2, 1, 3), np.float32))
    working = HdrCurve(transfer, peak=0.4).to_working(signal).luma().flatten().tolist()
    assert working == pytest.approx([0, (26 / 203) ** (1 / 2.4), 1], abs=0.01)


@pytest.mark.parametrize("transfer", [PQ, HLG])
def test_a_clips_own_highlights_fit_below_white(transfer):
    signal = Frame(np.float32([[[0.9]]]), np.zeros((2, 1, 1), np.float32))
    assert HdrCurve(transfer, peak=0.9).to_working(signal).luma().item() == pytest.approx(1, abs=0.001)


@pytest.mark.parametrize(("transfer", "white"), [("smpte2084", 0.58), ("arib-std-b67", 0.75)])
def test_dark_hdr_made_white_is_reference_white_and_not_the_peak(dark, tmp_path, transfer, white):
    given = ffmpeg(f"-f lavfi -i color=0x303030:s=64x64:d=0.2 {HEVC10} {BT2020} {transfer}", tmp_path / "in.mp4")
    level = next(for_methods(open_footage(given)).frames()).luma().mean().item()
    dark(given, "-o", "out.mp4", "--exposure", -np.log2(level))
    assert (decoded("out.mp4", "yuv420p10le", "<u2")[0] - 64) / 876 == pytest.approx(white, abs=0.01)
