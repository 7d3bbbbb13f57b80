"""Write video in one pass, so that it can be played while it is written."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
from av.container import InputContainer

from unmurk.errors import UnmurkError
from unmurk.frames import Frame
from unmurk.media.carrying import Carrier, Window
from unmurk.media.container import Packet, open_output
from unmurk.media.encoding import Encoding
from unmurk.media.pixels import Pixels
from unmurk.media.planes import write_planes
from unmurk.media.tags import carried, stamped
from unmurk.media.tracks import CONTAINERS, Container, Track, sound_tracks
from unmurk.settings import Output

PIPE = CONTAINERS[".mkv"]  # NUT would lose the colour tags
# A file that is cut off stays playable, and a track that falls silent holds the rest back for half a second at most.
_OPTIONS = {"flush_packets": "1", "max_interleave_delta": "500000"}
_FRAGMENTS = {"movflags": "+frag_keyframe+hybrid_fragmented+negative_cts_offsets"}
_CLUSTERS = {"cluster_time_limit": "0"}  # a player gets nothing of one until it ends


def container_for(output: Path | int, options: Output) -> Container:
    """For a file, or the descriptor of a pipe."""
    if options.frames or not (isinstance(output, int) or output.suffix.lower() in CONTAINERS):
        raise UnmurkError(f"a stream can be written to a pipe or a video file: use - or {', '.join(CONTAINERS)}")
    container = PIPE if isinstance(output, int) else CONTAINERS[output.suffix.lower()]
    if options.codec and options.codec not in container.video:
        raise UnmurkError(f"{container.muxer} cannot hold {options.codec}: use .mkv")
    return container


class Sink:
    """Frames keep their times, and are turned upright. The sound of `source` goes with them."""

    def __init__(
        self,
        output: Path | int,
        pixels: Pixels,
        rate: Fraction,
        time_base: Fraction,
        source: InputContainer | None,
        options: Output,
        stamp: str,
    ) -> None:
        kind, self._turn, self._unit = container_for(output, options), pixels.orientation, time_base
        usual = "hevc" if (options.depth or pixels.depth) > 8 else "h264"
        codec = options.codec or ("av1" if usual not in kind.video else usual)
        self.encoding = Encoding.choose(codec, pixels.upright(), rate, options, threads=0)  # type: ignore[arg-type]
        how = _OPTIONS | (_FRAGMENTS if kind.muxer in ("mp4", "mov") else {})
        if isinstance(output, int):
            self._output = av.open(f"pipe:{output}", "w", format=kind.muxer, container_options=how | _CLUSTERS)
        else:
            self._output = open_output(output, kind.muxer, how)
        self._output.metadata.update(
            stamped(carried(source.metadata if source else {}, strip=options.strip_metadata), stamp)
        )
        self._video = self.encoding.add_stream(self._output, live=isinstance(output, int))
        self._video.time_base = self._video.cctx.time_base = time_base
        self.tracks: list[Track] = sound_tracks(source, kind) if source else []
        self._carrier = source and Carrier(source, self._output, kind, self.tracks, strip=options.strip_metadata)
        self._output.start_encoding()

    def write(self, frame: Frame, others: Iterable[Packet], window: Window) -> None:
        """A frame, after the packets of other tracks that are due."""
        self.carry(others, window)
        frame = self._turn.turn(frame) if self._turn else frame
        picture = write_planes(frame, self.encoding.pixels, grey=self.encoding.grey)
        picture.pts, picture.time_base = round((frame.time - window.origin) / self._unit), self._unit
        picture.duration = max(1, round(frame.duration / self._unit))
        self._output.mux(self._video.encode(picture))

    def carry(self, packets: Iterable[Packet], window: Window) -> None:
        for packet in packets:
            self._output.mux(list(self._carrier.carried(packet, window)) if self._carrier else [])

    def close(self) -> None:
        with self._output:
            self._output.mux([*self._video.encode(None), *(self._carrier.flushed() if self._carrier else ())])
