"""A video file as a clip."""

import math
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, takewhile
from pathlib import Path

import av
import av.filter
import numpy as np
from av.video.reformatter import Interpolation

from unmurk.errors import UnmurkError
from unmurk.frames import Frame
from unmurk.media.container import demux, fraction, main_video, open_input
from unmurk.media.decoding import decode_numbered
from unmurk.media.footage import Footage
from unmurk.media.index import Index, scan
from unmurk.media.orientation import Orientation
from unmurk.media.pixels import BT709, FULL, UNSPECIFIED, Layout, Pixels, check_size
from unmurk.media.planes import read_planes

_EXACT = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
_SCALER_MATRICES = {1: "itu709", 5: "itu601", 6: "itu601", 9: "bt2020"}
_UNCARRIED = {
    "SPHERICAL": "360° projection tags",
    "STEREO3D": "stereo 3D tags",
    "DOVI_METADATA": "Dolby Vision metadata",
    "DYNAMIC_HDR_PLUS": "HDR10+ metadata",
    "A53_CC": "closed captions inside the video track",
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Video(Footage):
    index: Index
    codec: str
    interlaced: bool
    uncarried: tuple[str, ...]  # what its frames hold that no output can
    threads: int

    def key_frames(self) -> list[int]:
        """The clip's frames at which decoding can start."""
        keys = self.index.frame_of_packet[self.index.entries[:, 0]].tolist()
        return [key - self.span.start for key in keys if key in self.span]

    def _read(self, start: int, stop: int) -> Iterator[tuple[int, Frame]]:
        margin = int(self.interlaced)
        pictures = self._pictures(max(0, start - margin), min(stop + margin, len(self.ticks) - 1))
        for number, picture in _deinterlace(pictures) if self.interlaced else pictures:
            if start <= number < stop:
                yield number, read_planes(picture, self.pixels)

    def _pictures(self, start: int, stop: int) -> Iterator[tuple[int, av.VideoFrame]]:
        # Some key frames only begin a gradual refresh, so the nearest may not be enough.
        for entry in (entries := self.index.entries_before(start)):
            pictures = self._decode(entry, start, stop)
            first = next(pictures, None)
            if entry == entries[-1] or (first and first[0] == start and not first[1].is_corrupt):
                break
        for number, picture in chain([first] if first else [], pictures):
            if picture.is_corrupt:
                self.flawed.add(number)
            yield number, _conform(picture, self.pixels)

    def _decode(self, entry: int, start: int, stop: int) -> Iterator[tuple[int, av.VideoFrame]]:
        shown = self.index.frame_of_packet
        last = int(np.flatnonzero((shown >= start) & (shown < stop))[-1]) + self.interlaced  # and its second field
        packets = takewhile(lambda item: item[0] <= last, self.index.packets_from(entry, self.path))
        for picture in decode_numbered(packets, self.threads, (shown >= 0) & (shown < start)):
            number = int(shown[picture.pts]) if picture.pts in range(len(shown)) else -1
            if start <= number < stop:
                yield number, picture
                start = number + 1


def open_video(path: Path, *, until: float = math.inf, threads: int = 0) -> Video:
    """Frames after `until` seconds may be left out. No `threads` means one for each core."""
    with open_input(path) as container:
        stream = main_video(container, path)
        if stream.cctx.width:
            check_size(path, stream.cctx.height, stream.cctx.width)
        stream.cctx.options = {"skip_loop_filter": "all"}
        picture = next(decode_numbered(enumerate(demux(container, stream)), threads=1), None)
        if picture is None:
            why = "cut short or damaged" if stream.cctx.width else "damaged, or too large"  # decoders stop at the limit
            raise UnmurkError(f"{path}: no frame of its video can be read; it is {why}")
        check_size(path, picture.height, picture.width)
        pixels, codec = _describe(picture, stream), stream.cctx.codec.canonical_name
    interlaced = bool(picture.interlaced_frame)
    index = scan(path, picture.pts or 0, paired_fields=interlaced and codec == "h264", until=until, threads=threads)
    kinds = {kind.name for kind in picture.side_data}
    uncarried = [name for kind, name in _UNCARRIED.items() if kind in kinds]
    uncarried += ["transparency"] * (codec != "gif" and any(part.is_alpha for part in picture.format.components))
    return Video(
        path=path,
        pixels=pixels,
        time_base=index.time_base,
        ticks=index.ticks,
        nominal_rate=index.nominal_rate,
        span=range(len(index.ticks) - 1),
        cut_short=index.cut_short,
        index=index,
        codec=codec,
        interlaced=interlaced,
        uncarried=tuple(uncarried),
        threads=threads,
    )


def _describe(picture: av.VideoFrame, stream: av.VideoStream) -> Pixels:
    form, side = picture.format, {data.type.name: data for data in picture.side_data.values()}
    layout: Layout
    if form.is_rgb or form.has_palette:
        layout = "rgb"
    elif len(form.components) < 3:
        layout = "grey"
    else:
        layout = "444" if form.chroma_width(4) == 4 else "422" if form.chroma_height(4) == 4 else "420"
    bits = max(part.bits for part in form.components)
    full = layout == "rgb" or form.name.startswith("yuvj") or (layout == "grey" and not picture.color_range)

    def unpack(kind: str, form: str) -> tuple[int, ...]:
        return struct.unpack_from(form, bytes(side[kind])) if kind in side else ()

    matrix, display = unpack("DISPLAYMATRIX", "9i"), unpack("MASTERING_DISPLAY_METADATA", "22i")
    pairs = zip(display[:20:2], display[1:20:2], strict=True)
    return Pixels(
        picture.height,
        picture.width,
        next((depth for depth in (8, 10, 12) if bits <= depth), 16),
        layout,
        matrix=BT709 if layout == "rgb" else _tag(picture.colorspace),
        primaries=_tag(picture.color_primaries),
        transfer=_tag(picture.color_trc),
        range=FULL if full else picture.color_range,
        aspect=fraction(stream.sample_aspect_ratio),
        orientation=Orientation.from_matrix(matrix) if matrix else None,
        mastering_display=tuple(Fraction(*pair) for pair in pairs) if all(display[20:]) else (),
        light_level=unpack("CONTENT_LIGHT_LEVEL", "2I"),
    )


def _tag(code: int) -> int:
    return UNSPECIFIED if code in (0, 3) else code  # reserved, and encoders refuse them


def _conform(picture: av.VideoFrame, pixels: Pixels) -> av.VideoFrame:
    """Convert a picture that is packed, or whose size or colours differ from the first one's."""
    plain_name = re.sub("^yuv[aj]", "yuv", picture.format.name)
    tags = _tag(picture.colorspace), picture.color_range == FULL
    same_colours = pixels.layout in ("rgb", "grey") or tags == (pixels.matrix, pixels.range == FULL)
    if (plain_name, picture.height, picture.width) == (pixels.format, *pixels.size) and same_colours:
        return picture
    return picture.reformat(
        pixels.width,
        pixels.height,
        pixels.format,
        dst_colorspace=None if same_colours else _SCALER_MATRICES.get(pixels.matrix),
        dst_color_range=pixels.range,
        interpolation=_EXACT,
        threads=1,
    )


def _deinterlace(pictures: Iterator[tuple[int, av.VideoFrame]]) -> Iterator[tuple[int, av.VideoFrame]]:
    """One whole picture for each frame, at the time of its first field."""
    graph, numbers = av.filter.Graph(), list[int]()
    for count, (number, picture) in enumerate(pictures):
        picture.pts, picture.time_base = count, Fraction(1)
        if not count:
            form = f"video_size={picture.width}x{picture.height}:pix_fmt={picture.format.name}:time_base=1"
            source = graph.add("buffer", f"{form}:colorspace={picture.colorspace}:range={picture.color_range}")
            graph.link_nodes(source, graph.add("bwdif", "mode=send_frame:deint=interlaced"), graph.add("buffersink"))
        graph.push(picture)
        numbers.append(number)
        if count:
            yield numbers.pop(0), graph.vpull()
    if numbers:
        graph.push(None)
        yield numbers.pop(), graph.vpull()
