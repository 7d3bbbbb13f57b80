"""A video file as a clip."""

import math
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path

import av
import av.filter
from av.video.reformatter import Interpolation

from unmurk.errors import UnmurkError
from unmurk.frames import Frame
from unmurk.media.container import demux, fraction, open_input
from unmurk.media.cursors import Cursor, Cursors, Numbered
from unmurk.media.decoding import decode_numbered
from unmurk.media.footage import Footage
from unmurk.media.index import Index, scan
from unmurk.media.orientation import Orientation
from unmurk.media.pixels import BT709, FULL, HLG, PQ, UNSPECIFIED, Layout, Pixels, check_size
from unmurk.media.planes import read_planes
from unmurk.media.recordings import main_video

_EXACT = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
_SCALER_MATRICES = {1: "itu709", 5: "itu601", 6: "itu601", 9: "bt2020"}
_UNCARRIED = {
    "SPHERICAL": "360° projection tags",
    "STEREO3D": "stereo 3D tags",
    "DOVI_METADATA": "Dolby Vision metadata",
    "DYNAMIC_HDR_PLUS": "HDR10+ metadata",
    "A53_CC": "closed captions inside the video track",
}


_FAR_FROM_KEY = 300  # frames; encoders put key frames closer by default, and then starting anew is cheap


@dataclass(frozen=True)
class Stored:
    """The first picture as the decoder gives it."""

    height: int
    width: int
    colours: tuple[int, bool]  # its matrix, and whether its range is full
    crop: tuple[int, ...]  # rows and columns that the container hides: top, bottom, left, right

    @property
    def shown_size(self) -> tuple[int, int]:
        return self.height - sum(self.crop[:2]), self.width - sum(self.crop[2:])

    def cropped(self, picture: av.VideoFrame) -> av.VideoFrame:
        if any(self.crop):
            picture.crop_top, picture.crop_bottom, picture.crop_left, picture.crop_right = self.crop
            picture.apply_cropping(unaligned=True)
        return picture


@dataclass(frozen=True, kw_only=True, eq=False)
class Video(Footage):
    index: Index
    stored: Stored
    codec: str
    interlaced: bool
    uncarried: tuple[str, ...]  # what its frames hold that no output can
    threads: int
    cursors: Cursors = field(default_factory=Cursors)  # shared with its parts

    def key_frames(self) -> list[int]:
        """The clip's frames at which decoding can start."""
        keys = self.index.frame_of_packet[self.index.entries[:, 0]].tolist()
        return [key - self.span.start for key in keys if key in self.span]

    def _read(self, start: int, stop: int) -> Iterator[tuple[int, Frame]]:
        margin = int(self.interlaced)
        found = self._pictures(max(0, start - margin), min(stop + margin, len(self.ticks) - 1))
        pictures = ((number, self._conformed(number, picture)) for number, picture in found)
        for number, picture in _deinterlace(pictures) if self.interlaced else pictures:
            if start <= number < stop:
                yield number, read_planes(self.stored.cropped(picture), self.pixels)

    def _pictures(self, start: int, stop: int) -> Iterator[Numbered]:
        key = self.index.frame_at(self.index.entries_before(stop - 1)[0])
        worth_keeping = stop - key > _FAR_FROM_KEY
        cursor = self.cursors.take(self.index.frame_at(self.index.entries_before(start)[0]), start)
        cursor = cursor or self._cursor(start, None if worth_keeping else stop, self.threads)
        try:
            for number, picture in cursor.read(start, stop):
                start = number + 1
                yield number, picture
        except GeneratorExit:  # a reader need not ask beyond its last frame
            if worth_keeping:
                self.cursors.keep(cursor)
            raise
        if start < stop and not cursor.peek(start) and self.threads != 1:
            # With threads, an error among the last packets takes the pictures that were waiting with it.
            yield from self._cursor(start, stop, threads=1).read(start, stop)
        elif worth_keeping:
            self.cursors.keep(cursor)

    def _cursor(self, start: int, stop: int | None, threads: int) -> Cursor:
        # Some key frames only begin a gradual refresh, so the nearest may not be enough.
        for entry in self.index.entries_before(start):
            cursor = Cursor(self.index, self.path, entry, threads, stop)
            if (first := cursor.peek(start)) and first[0] == start and not first[1].is_corrupt:
                break
        return cursor

    def _conformed(self, number: int, picture: av.VideoFrame) -> av.VideoFrame:
        if picture.is_corrupt:
            self.flawed.add(number)
        return _conform(picture, self.pixels, self.stored)


def open_video(path: Path, *, until: float = math.inf, threads: int = 0) -> Video:
    """Frames after `until` seconds may be left out. No `threads` means one for each core."""
    with open_input(path) as container:
        stream = main_video(container, path)
        context = stream.cctx
        if context.width:
            check_size(path, context.height, context.width)
        # Read before the decoder replaces the container's tags with the bitstream's.
        declared = context.colorspace, context.color_primaries, context.color_trc, context.color_range
        crop = context.coded_side_data.get("frame_cropping", bytes(16))
        picture = next(decode_numbered(enumerate(demux(container, stream)), threads=1, hurried=True), None)
        if picture is None:
            why = "cut short or damaged" if context.width else "damaged, or too large"  # decoders stop at the limit
            raise UnmurkError(f"{path}: no frame of its video can be read; it is {why}")
        check_size(path, picture.height, picture.width)
        stored = Stored(picture.height, picture.width, _colours(picture), struct.unpack("<4I", crop))
        check_size(path, *stored.shown_size)
        pixels, codec = _describe(picture, stream, stored, declared), context.codec.canonical_name
    interlaced = bool(picture.interlaced_frame)
    index = scan(path, picture.pts or 0, paired_fields=interlaced and codec == "h264", until=until, threads=threads)
    kinds = {kind.name for kind in picture.side_data}
    uncarried = [name for kind, name in _UNCARRIED.items() if kind in kinds]
    if codec != "gif" and any(part.is_alpha for part in picture.format.components):
        uncarried.append("transparency")
    return Video(
        path=path,
        pixels=pixels,
        time_base=index.time_base,
        ticks=index.ticks,
        nominal_rate=index.nominal_rate,
        span=range(len(index.ticks) - 1),
        cut_short=index.cut_short,
        holes=index.holes,
        index=index,
        stored=stored,
        codec=codec,
        interlaced=interlaced,
        uncarried=tuple(uncarried),
        threads=threads,
    )


def _describe(picture: av.VideoFrame, stream: av.VideoStream, stored: Stored, declared: tuple[int, ...]) -> Pixels:
    """What the container has `declared` of matrix, primaries, transfer and range fills in for the bitstream."""
    form, side = picture.format, {data.type.name: data for data in picture.side_data.values()}
    layout: Layout
    if form.is_rgb or form.has_palette:
        layout = "rgb"
    elif len(form.components) < 3:
        layout = "grey"
    else:
        layout = "444" if form.chroma_width(4) == 4 else "422" if form.chroma_height(4) == 4 else "420"
    bits = max(part.bits for part in form.components)
    coded = picture.colorspace, picture.color_primaries, picture.color_trc
    colour_matrix, primaries, transfer = (
        _tag(outer if _tag(inner) == UNSPECIFIED or outer in (HLG, PQ) else inner)
        for outer, inner in zip(declared, coded, strict=False)
    )
    levels = (declared[3] if _tag(picture.colorspace) == UNSPECIFIED else 0) or picture.color_range
    full = layout == "rgb" or form.name.startswith("yuvj") or (layout == "grey" and not levels)

    def unpack(kind: str, form: str) -> tuple[int, ...]:
        return struct.unpack_from(form, bytes(side[kind])) if kind in side else ()

    matrix, display = unpack("DISPLAYMATRIX", "9i"), unpack("MASTERING_DISPLAY_METADATA", "22i")
    pairs = zip(display[:20:2], display[1:20:2], strict=True)
    return Pixels(
        *stored.shown_size,
        next((depth for depth in (8, 10, 12) if bits <= depth), 16),
        layout,
        matrix=BT709 if layout == "rgb" else colour_matrix,
        primaries=primaries,
        transfer=transfer,
        range=FULL if full else levels,
        chroma_location=picture.chroma_location,
        aspect=fraction(stream.sample_aspect_ratio),
        orientation=Orientation.from_matrix(matrix) if matrix else None,
        mastering_display=tuple(Fraction(*pair) for pair in pairs) if all(display[20:]) else (),
        light_level=unpack("CONTENT_LIGHT_LEVEL", "2I"),
    )


def _tag(code: int) -> int:
    return UNSPECIFIED if code in (0, 3) else code  # reserved, and encoders refuse them


def _colours(picture: av.VideoFrame) -> tuple[int, bool]:
    return _tag(picture.colorspace), picture.color_range == FULL


def _conform(picture: av.VideoFrame, pixels: Pixels, stored: Stored) -> av.VideoFrame:
    """Convert a picture that is packed, or whose size or colours differ from the first one's."""
    plain_name = re.sub("^yuv[aj]", "yuv", picture.format.name)
    same_colours = pixels.layout in ("rgb", "grey") or _colours(picture) == stored.colours
    if (plain_name, picture.height, picture.width) == (pixels.format, stored.height, stored.width) and same_colours:
        return picture
    return picture.reformat(
        stored.width,
        stored.height,
        pixels.format,
        dst_colorspace=None if same_colours else _SCALER_MATRICES.get(pixels.matrix),
        dst_color_range=picture.color_range if same_colours and pixels.layout not in ("rgb", "grey") else pixels.range,
        interpolation=_EXACT,
        threads=1,
    )


def _deinterlace(pictures: Iterator[Numbered]) -> Iterator[Numbered]:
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
