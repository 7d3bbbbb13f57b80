"""Decode packets so that each picture can be traced to its packet."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import cast

import av

from unmurk.media.container import DECODER_LIMITS, Packet, stream_of

_HURRIED = {"skip_loop_filter": "all", "skip_idct": "all"}


def decode_numbered(
    packets: Iterable[tuple[int, Packet]],
    threads: int,
    *,
    unwanted: Callable[[int], bool] = lambda _: False,
    hurried: bool = False,
    failed: list[int] | None = None,
) -> Iterator[av.VideoFrame]:
    """Pictures whose `pts` is their packet's number. Those that cannot be decoded are missing, and noted in `failed`.

    An `unwanted` packet is only decoded if others refer to it. `hurried` pictures have all but the right pixels.
    """
    failed = [] if failed is None else failed
    for context, run in groupby(packets, lambda item: stream_of(item[1]).cctx):
        decoder, number = cast(av.VideoCodecContext, context), 0
        decoder.thread_type, decoder.thread_count = "AUTO", threads
        decoder.options = {**(_HURRIED if hurried else {}), **DECODER_LIMITS}
        for number, packet in run:
            decoder.skip_frame = "NONREF" if unwanted(number) else "DEFAULT"
            packet.pts, packet.dts = number, None
            yield from _decode(decoder, packet, number, failed)
        yield from _decode(decoder, None, number, failed)


def _decode(
    decoder: av.VideoCodecContext, packet: Packet | None, number: int, failed: list[int]
) -> list[av.VideoFrame]:
    try:
        return decoder.decode(packet)
    except av.FFmpegError:
        failed.append(number)
        return []
