"""Choose an encoder for a clip, and encode its segments."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

import av
from av.container import OutputContainer

from unmurk.frames import Frame
from unmurk.media.container import Packet
from unmurk.media.pixels import CHROMA_CENTRE, CHROMA_LEFT, LIMITED, Layout, Pixels
from unmurk.media.planes import tag_colours, write_planes
from unmurk.settings import Output
from unmurk.settings.output import Codec

os.environ.setdefault("SVT_LOG", "1")  # or the AV1 encoder prints a banner

_ENCODERS = {"h264": "libx264", "hevc": "libx265", "av1": "libsvtav1", "prores": "prores", "ffv1": "ffv1"}
_DEPTHS = {"h264": (8, 10), "hevc": (8, 10, 12), "av1": (8, 10), "prores": (10,), "ffv1": (8, 10, 12, 16)}
_DEFAULT_CRF = {"h264": 18, "hevc": 20, "av1": 28}


@dataclass(frozen=True)
class Encoding:
    codec: Codec
    pixels: Pixels
    rate: Fraction
    crf: int | None
    threads: int  # part of the result: x264's pictures depend on it
    grey: bool

    @classmethod
    def choose(cls, codec: Codec, given: Pixels, rate: Fraction, options: Output, threads: int) -> Encoding:
        # Ten bits are the most that phones play.
        wanted = options.depth or (given.depth if codec == "ffv1" else min(given.depth, 10))
        depth = next((depth for depth in _DEPTHS[codec] if depth >= wanted), _DEPTHS[codec][-1])
        pixels = replace(given, depth=depth, layout=_layout(codec, given))
        if pixels.layout != given.layout:  # scaling puts chroma midway between the samples that it came from
            location = CHROMA_CENTRE if given.layout in ("444", "rgb") else CHROMA_LEFT
            pixels = replace(pixels, chroma_location=0 if pixels.layout == "444" else location)
        if codec == "prores" or (given.layout == "rgb" and pixels.layout != "rgb"):
            pixels = replace(pixels, range=LIMITED)
        crf = _DEFAULT_CRF.get(codec) if options.crf is None else options.crf
        return cls(codec, pixels, rate, crf, threads, given.layout == "grey")

    def start(self, container: OutputContainer) -> av.VideoStream:
        """A new stream in `container`, with its encoder open."""
        stream = self.add_stream(container)
        container.start_encoding()
        return stream

    def add_stream(self, container: OutputContainer, *, live: bool = False) -> av.VideoStream:
        """If it is `live`, x264 and x265 hold no frame back, and spend bits instead of time: a pipe has room."""
        # The faster of the two ProRes encoders refuses odd widths.
        name = "prores_ks" if self.codec == "prores" and self.pixels.width % 2 else _ENCODERS[self.codec]
        rate = min(max(self.rate, Fraction(1)), Fraction(240)) if self.codec == "av1" else self.rate  # its limits
        tune = {"tune": "zerolatency", "preset": "ultrafast"} if live and self.codec in ("h264", "hevc") else {}
        stream = container.add_stream(name, rate, self._options() | tune)
        assert isinstance(stream, av.VideoStream)
        self._configure(stream.cctx)
        if tune:
            stream.cctx.thread_type = "SLICE"
        return stream

    def encode(self, frames: Iterable[tuple[int, Frame]], container: OutputContainer) -> Iterator[Packet]:
        """Packets of a new stream in `container`, whose timestamps are the frames' numbers."""
        stream = self.start(container)
        for number, frame in frames:
            picture = write_planes(frame, self.pixels, grey=self.grey)
            picture.pts = number
            yield from stream.encode(picture)
        yield from stream.encode(None)

    def describe(self, context: av.VideoCodecContext) -> None:
        tag_colours(context, self.pixels)
        context.chroma_sample_location = self.pixels.chroma_location
        if self.pixels.aspect:
            context.sample_aspect_ratio = self.pixels.aspect

    def _configure(self, encoder: av.VideoCodecContext) -> None:
        pixels = self.pixels
        encoder.height, encoder.width = pixels.size
        planar_rgb = "bgr0" if pixels.depth == 8 else f"gbrp{pixels.depth}le"
        encoder.pix_fmt = planar_rgb if pixels.layout == "rgb" else pixels.format
        encoder.time_base = 1 / encoder.framerate
        encoder.thread_type, encoder.thread_count = "AUTO", self.threads
        self.describe(encoder)

    def _options(self) -> dict[str, str]:
        if self.codec == "ffv1":
            return {"level": "3"}
        if self.codec == "prores":
            return {"profile": "4" if self.pixels.layout == "444" else "3"}  # 4444, or 422 HQ
        # Without cpu-independent, x264 gives other pictures from run to run on CPUs with AVX-512.
        name, preset, own = {
            "h264": ("x264", "veryfast", ["stitchable=1", "cpu-independent=1"]),
            "hevc": ("x265", "veryfast", ["log-level=none", f"pools={self.threads or '*'}"]),
            "av1": ("svtav1", "9", []),
        }[self.codec]
        crf = max(self.crf or 0, self.codec == "av1")  # to SVT-AV1, 0 means unset
        return {"preset": preset, "crf": str(crf), f"{name}-params": ":".join(own + self._hdr_parameters())}

    def _hdr_parameters(self) -> list[str]:
        display, level, found = self.pixels.mastering_display, self.pixels.light_level, []
        if display:
            units = [50000] * 8 + [10000] * 2
            scaled = [float(v) if self.codec == "av1" else round(v * u) for v, u in zip(display, units, strict=True)]
            name = "master-display" if self.codec == "hevc" else "mastering-display"
            found.append(name + "=G({2},{3})B({4},{5})R({0},{1})WP({6},{7})L({9},{8})".format(*scaled))
        if level:
            name = {"h264": "cll", "hevc": "max-cll", "av1": "content-light"}[self.codec]
            found.append(f"{name}={level[0]},{level[1]}")
        return found


def _layout(codec: Codec, given: Pixels) -> Layout:
    if codec == "ffv1":
        return given.layout
    if codec == "prores":
        return "444" if given.layout in ("444", "rgb") or given.width % 2 else "422"
    if codec != "av1" and (given.width % 2 or given.height % 2):
        return "444"  # x264 and x265 can store an odd size in no other way
    # Phones play only 4:2:0, but 4:2:2 at ten bits is shot for editing.
    return "422" if given.layout == "422" and given.depth > 8 and codec == "hevc" else "420"
