"""How a video stream stores its pictures, as its first one shows; and the rest brought to that form."""

import re
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import av.filter
from av.video.reformatter import Interpolation

from unmurk.errors import UnmurkError
from unmurk.media.container import fraction
from unmurk.media.cursors import Numbered
from unmurk.media.orientation import Orientation
from unmurk.media.pixels import BT709, FULL, HLG, PQ, UNSPECIFIED, Layout, Pixels, check_size

_EXACT = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
_SCALER_MATRICES = {1: "itu709", 5: "itu601", 6: "itu601", 9: "bt2020"}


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


def describe(
    path: Path, stream: av.VideoStream, first: Callable[[], av.VideoFrame | None]
) -> tuple[Pixels, Stored, av.VideoFrame]:
    """`first` decodes the stream's first picture, which is returned too."""
    context = stream.cctx
    if context.width:
        check_size(path, context.height, context.width)
    # Read before the decoder replaces the container's tags with the bitstream's.
    declared = context.colorspace, context.color_primaries, context.color_trc, context.color_range
    crop = context.coded_side_data.get("frame_cropping", bytes(16))
    picture = first()
    if picture is None:
        why = "cut short or damaged" if context.width else "damaged, or too large"  # decoders stop at the limit
        raise UnmurkError(f"{path}: no frame of its video can be read; it is {why}")
    check_size(path, picture.height, picture.width)
    stored = Stored(picture.height, picture.width, _colours(picture), struct.unpack("<4I", crop))
    check_size(path, *stored.shown_size)
    return _pixels(picture, stream, stored, declared), stored, picture


def _pixels(picture: av.VideoFrame, stream: av.VideoStream, stored: Stored, declared: tuple[int, ...]) -> Pixels:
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


def conformed(picture: av.VideoFrame, pixels: Pixels, stored: Stored) -> av.VideoFrame:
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


def deinterlaced(pictures: Iterator[Numbered]) -> Iterator[Numbered]:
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
