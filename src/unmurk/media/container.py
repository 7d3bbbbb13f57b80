"""Open a video file, and nothing but that file."""

import errno
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any, cast

import av
from av.container import InputContainer, OutputContainer
from av.stream import Stream

from unmurk.errors import UnmurkError, explaining
from unmurk.media.boxes import Bridged, read_boxes
from unmurk.media.pixels import MOST_PIXELS

type Packet = "av.Packet[Any]"

# Formats that hold their own data. Playlists and the like would open other files and addresses.
_FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,mpegvideo,m4v,flv,asf,ogg,mxf,nut,dv,rm,wtv,ivf,obu,av1,h264,hevc,vvc,vc1,h263,dhav,"
    "mjpeg,jpeg_pipe,yuv4mpegpipe,gif,apng,cine,ser,wav,mp3,aac,flac,aiff,ac3,caf"
)
# Their timestamps are a clock, which may start anywhere and jump.
CLOCKED_FORMATS = ("mpegts", "mpeg")
DECODER_LIMITS = {"max_pixels": str(MOST_PIXELS * 17 // 16)}  # with room for their padding
PICTURE_BRANDS = (b"heic", b"heix", b"mif1", b"avif")


def open_input(path: Path, options: dict[str, str] | None = None) -> InputContainer:
    limits = {"format_whitelist": _FORMATS, "protocol_whitelist": "file"}
    with explaining("read", path):
        holes = read_boxes(path).holes
    try:
        return av.open(
            Bridged(path, holes) if holes else _url(path),
            "r",
            options=DECODER_LIMITS | {"skip_loop_filter": "all"},  # for the decoder that probes
            container_options=limits | (options or {}),
        )
    except av.FFmpegError as error:
        raise UnmurkError(f"{path}: {_why_unreadable(path)}") from error


def open_output(path: Path, muxer: str, options: dict[str, str] | None = None) -> OutputContainer:
    return av.open(_url(path), "w", format=muxer, container_options=options)


def demux(container: InputContainer, *streams: Stream) -> Iterator[Packet]:
    """Packets that hold data, until the end or until the file stops making sense."""
    try:
        yield from (packet for packet in container.demux(*streams) if packet.size)
    except av.FFmpegError as error:
        if isinstance(error, OSError) and error.errno == errno.EIO:  # the disk's fault, not the file's
            raise


def stream_of(packet: Packet) -> Stream:
    """Every packet that was read from a file has one."""
    assert packet.stream is not None
    return cast(Stream, packet.stream)


def fraction(rational: av.AVRational | Fraction | None) -> Fraction | None:
    """None where FFmpeg's is unset."""
    return Fraction(rational.numerator, rational.denominator) if rational and rational.denominator else None


def delay(packet: Packet, seconds: Fraction) -> None:
    ticks = round(seconds / packet.time_base)
    packet.pts, packet.dts = (None if time is None else time + ticks for time in (packet.pts, packet.dts))


def _url(path: Path) -> str:
    return f"file:{path.absolute()}"  # or else a name with a colon is taken for a protocol


def _why_unreadable(path: Path) -> str:
    with explaining("read", path), path.open("rb") as file:
        head = file.read(16)
    if head.startswith((b"\xff\xd8\xff", b"\x89PNG", b"II*\0", b"MM\0*", b"II+\0")) or head[8:12] in PICTURE_BRANDS:
        return "the picture is cut short or damaged"
    if head[4:8] in (b"ftyp", b"mdat", b"wide"):
        return "incomplete recording: the index (moov atom) is missing or damaged"
    if head.startswith((b"#EXTM3U", b"ffconcat")):
        return "a playlist, not a video file"
    return "not a video file or picture"
