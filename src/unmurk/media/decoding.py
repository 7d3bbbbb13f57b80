"""Decode packets so that each picture can be traced to its packet."""

from collections.abc import Iterator
from typing import cast

import av
import numpy as np
from numpy.typing import NDArray

from unmurk.media.container import DECODER_LIMITS, Packet, stream_of


def decode_numbered(
    packets: Iterator[tuple[int, Packet]], threads: int, unwanted: NDArray[np.bool] | None = None
) -> Iterator[av.VideoFrame]:
    """Pictures whose `pts` is their packet's number. Those that cannot be decoded are missing.

    A packet whose entry in `unwanted` is true is only decoded if others refer to it.
    """
    decoder = None
    for number, packet in packets:
        if decoder is None:
            decoder = cast(av.VideoCodecContext, stream_of(packet).cctx)
            decoder.thread_type, decoder.thread_count = "AUTO", threads
            decoder.options = {**decoder.options, **DECODER_LIMITS}
        if unwanted is not None and number < len(unwanted):
            decoder.skip_frame = "NONREF" if unwanted[number] else "DEFAULT"
        packet.pts, packet.dts = number, None
        yield from _decode(decoder, packet)
    if decoder:
        yield from _decode(decoder, None)


def _decode(decoder: av.VideoCodecContext, packet: Packet | None) -> list[av.VideoFrame]:
    try:
        return decoder.decode(packet)
    except av.FFmpegError:
        return []
