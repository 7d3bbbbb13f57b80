"""Make small files with the ffmpeg command, and look into outputs with it: an opinion independent of PyAV's."""

import json
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from unmurk.engine.evidence import Tally
from unmurk.stages.learned import Learned

PICTURE = "-f lavfi -i testsrc2=s=96x64:r=25:d=1"
TONE = "-f lavfi -i sine=f=440:r=48000:d=1"
BT709 = "-colorspace bt709 -color_primaries bt709 -color_trc bt709 -color_range tv"
H264 = f"-c:v libx264 -preset veryfast -crf 14 -g 8 -pix_fmt yuv420p {BT709}"
HEVC10 = "-c:v libx265 -preset ultrafast -crf 14 -g 8 -pix_fmt yuv420p10le -x265-params log-level=none"
_answers = {}


def _run(command, feed=b"", writes=None):
    """What it prints, or the file that it `writes`. Starting the tools is slow, so each question is asked once."""
    if not shutil.which(command[0]):
        pytest.skip("needs the ffmpeg and ffprobe commands")
    files = {word: Path(word.removeprefix("file:")) for word in command if word.startswith("file:")}
    key = (feed, writes and writes.suffix, *(files[word].read_bytes() if word in files else word for word in command))
    if key not in _answers:
        done = subprocess.run([*command, *[f"file:{writes}"] * bool(writes)], input=feed, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        _answers[key] = writes.read_bytes() if writes else done.stdout
    return _answers[key]


def ffmpeg(arguments, output, feed=b""):
    """The path `output`, or the bytes if that is "-"."""
    command = ["ffmpeg", "-v", "error", "-y", *shlex.split(arguments)]
    if output == "-":
        return _run([*command, "-"], feed)
    output.write_bytes(_run(command, feed, output))
    return output


def source(path):
    return f"-i {shlex.quote(f'file:{path}')}"


def probe(path, *more):
    command = ["ffprobe", "-v", "error", "-of", "json", "-show_format", "-show_streams", "-show_chapters", *more]
    return json.loads(_run([*command, f"file:{path}"]))


def streams(path, kind):
    return [stream for stream in probe(path)["streams"] if stream["codec_type"] == kind]


def video(path):
    return streams(path, "video")[0]


def frame_times(path):
    frames = probe(path, "-select_streams", "V:0", "-show_frames")["frames"]
    return [float(frame["best_effort_timestamp_time"]) for frame in frames]


def decoded(path, form, dtype=np.uint8):
    """Every stored sample of every frame, in one row."""
    raw = ffmpeg(f"-noautorotate {source(path)} -map 0:V:0 -fps_mode passthrough -pix_fmt {form} -f rawvideo", "-")
    return np.frombuffer(raw, dtype).astype(int)


def shown(path):
    """(frames, 3, 16, 16) of RGB in 8-bit levels, turned and coloured as the tags say."""
    scale = "scale=16:16:flags=area+accurate_rnd+full_chroma_int+full_chroma_inp,format=gbrp16le"
    raw = ffmpeg(f"{source(path)} -map 0:V:0 -fps_mode passthrough -vf {scale} -f rawvideo", "-")
    return np.frombuffer(raw, "<u2").reshape(-1, 3, 16, 16)[:, [2, 0, 1]] / 257


def packets(path, selector):
    listing = probe(path, "-select_streams", selector, "-show_packets", "-show_data_hash", "md5")["packets"]
    return [packet["data_hash"] for packet in listing]


class Gain:
    """In place of a method, so that files are tested apart from pictures: it multiplies light by 2^exposure."""

    segment_length, cuts, device = 10, frozenset(), "cpu"

    def __init__(self, clip, settings, runtime, guide):
        self.clip, self.tally, self.gain = clip, Tally(), 2 ** getattr(settings, "exposure", 0)

    def learn(self):
        return Learned()

    def restore_all(self, learned):
        return self.restore(learned, 0, len(self.clip))

    def restore(self, learned, start, stop):
        for frame in self.clip.frames(start, stop):
            yield frame.with_planes(frame.luma() * self.gain, frame.chroma() * self.gain)
