"""What becomes of the tracks beside the video, in each kind of container."""

import io
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal

import av
from av.container import InputContainer
from av.stream import Disposition, Stream

from unmurk.media.container import demux, stream_of
from unmurk.media.recordings import followers, heads, key_of, main_video, open_whole
from unmurk.media.tags import readable


@dataclass(frozen=True)
class Container:
    muxer: str
    video: tuple[str, ...]
    holds: tuple[str, ...]  # the codecs of other tracks that players expect in it; all that fit, if empty
    sound: str  # the encoder for sound that it cannot hold
    text: str  # and for subtitles

    @property
    def is_matroska(self) -> bool:
        return self.muxer in ("matroska", "webm")


_SHARED = ("aac", "mp3", "ac3", "eac3", "alac", "mov_text")
_PCM = tuple(f"pcm_{kind}{order}" for kind in ("s16", "s24", "s32", "f32") for order in ("le", "be"))
_MP4 = Container("mp4", ("h264", "hevc", "av1"), (*_SHARED, "opus", "flac"), "aac", "mov_text")
CONTAINERS = {
    ".mp4": _MP4,
    ".m4v": _MP4,
    ".mov": Container(
        "mov", ("h264", "hevc", "prores"), (*_SHARED, *_PCM, "pcm_u8", "pcm_alaw", "pcm_mulaw"), "aac", "mov_text"
    ),
    ".mkv": Container("matroska", ("h264", "hevc", "av1", "prores", "ffv1"), (), "flac", "ass"),
    ".webm": Container("webm", ("av1",), ("opus", "vorbis", "webvtt"), "libopus", "webvtt"),
}
_TEXT_SUBTITLES = ("subrip", "srt", "ass", "ssa", "mov_text", "webvtt", "text")
_PICTURE_TAGS = rb"Exif\0|eXIf|xmpmeta"
_POSITION = rb"(?i)(gps|latitude|longitude)\W{1,4}\d|\$G.RMC"

Fate = Literal["copy", "convert", "attach", "omit"]


@dataclass(frozen=True)
class Track:
    index: int
    name: str
    fate: Fate
    reason: str = ""  # for leaving it out
    followers: tuple[int, ...] = ()  # the streams that carry on from it


def plan_tracks(path: Path, target: Container | None, *, strip: bool) -> list[Track]:
    """Without a `target`, the output is pictures."""
    with open_whole(path) as source:
        private, video = _private_tracks(source) if strip else set(), main_video(source, path)
        tracks = []
        for stream in source.streams:
            # Muxers rebuild the tracks of timecode and chapters, from tags and from the list of chapters.
            rebuilt = stream.type == "data" and ("timecode" in stream.metadata or _is_chapter_track(source, stream))
            if stream.index == video.index or rebuilt or key_of(stream) in heads(path):
                continue
            later = followers(source, stream, path)
            fate = "omit" if stream.index in private or not target else _fate(source, stream, target)
            fate = "convert" if fate == "copy" and any(_form(each) != _form(stream) for each in later) else fate
            reason = "stripped" if stream.index in private else _why_omitted(source, stream, target)
            label = readable(stream.metadata.get("handler_name", "")).strip() if stream.type == "data" else ""
            kind = "cover art" if is_cover(stream) else stream.type
            name = f"track {stream.index} ({', '.join(filter(None, [kind, label or codec_name(stream)]))})"
            indices = tuple(each.index for each in later)
            tracks.append(Track(stream.index, name, fate, reason if fate == "omit" else "", indices))
        return tracks


def sound_tracks(source: InputContainer, target: Container) -> list[Track]:
    """For an output that is written in one pass, which keeps only the sound."""
    tracks = []
    for stream in source.streams:
        if stream.type != "video" and "timecode" not in stream.metadata:
            fate = _fate(source, stream, target) if stream.type == "audio" else "omit"
            reason = _why_omitted(source, stream, target) if stream.type == "audio" else "a stream keeps only sound"
            tracks.append(Track(stream.index, f"track {stream.index} ({stream.type})", fate, reason))
    return tracks


def _form(stream: Stream) -> object:
    sound = stream.cctx if isinstance(stream, av.AudioStream) else None
    return codec_name(stream), sound and (sound.sample_rate, sound.layout.name)


def codec_name(stream: Stream) -> str:
    return stream.cctx.codec.canonical_name if stream.cctx else getattr(stream, "name", None) or ""


def is_cover(stream: Stream) -> bool:
    return bool(stream.disposition & Disposition.attached_pic)


def _fate(source: InputContainer, stream: Stream, target: Container) -> Fate:
    codec = codec_name(stream)
    if stream.type == "attachment" or is_cover(stream):
        if target.muxer == "matroska":
            return "attach" if is_cover(stream) else "copy"
        return "copy" if target.muxer == "mp4" and is_cover(stream) and codec in ("mjpeg", "png") else "omit"
    if stream.type == "data":
        return "copy" if _is_gopro(source, stream) and not target.is_matroska else "omit"
    if stream.type == "video" or not stream.cctx or _is_unreadable_sound(source, stream):
        return "omit"
    if (codec in target.holds or not target.holds) and _muxer_accepts(stream, target.muxer):
        return "copy"
    return "convert" if stream.type == "audio" or codec in _TEXT_SUBTITLES else "omit"


def _why_omitted(source: InputContainer, stream: Stream, target: Container | None) -> str:
    if not target:
        return "pictures cannot hold it"
    if stream.type == "video" and not is_cover(stream):
        return "only the largest video track is restored"
    if _is_unreadable_sound(source, stream):
        return "it is empty, or cannot be read"
    if stream.type == "data" and not _is_gopro(source, stream):
        return "FFmpeg cannot write this kind of data"
    return f"{target.muxer} cannot hold it"


def _muxer_accepts(stream: Stream, muxer: str) -> bool:
    """By trying: muxers have rules of their own, on sample rates for one, and the join is too late to learn of them."""
    with suppress(av.FFmpegError), av.open(io.BytesIO(), "w", format=muxer) as trial, suppress(ValueError):
        trial.add_stream_from_template(stream, opaque=True)
        trial.start_encoding()
        return True
    return False


def _is_unreadable_sound(source: InputContainer, stream: Stream) -> bool:
    if not isinstance(stream, av.AudioStream):
        return False
    if not (stream.cctx and stream.cctx.sample_rate):
        return True
    # FFmpeg takes damaged bytes in FLV for the start of a new track.
    return source.format.name == "flv" and codec_name(stream) == "aac" and not stream.cctx.extradata


def _is_gopro(source: InputContainer, stream: Stream) -> bool:
    return codec_name(stream) == "bin_data" and source.format.name.startswith("mov")


def _is_chapter_track(source: InputContainer, stream: Stream) -> bool:
    return bool(source.chapters()) and codec_name(stream) == "bin_data" and stream.discard.name == "all"


def _private_tracks(source: InputContainer) -> set[int]:
    """Data tracks, the subtitles in which drones and dashcams log their position, and covers with EXIF."""
    private = {stream.index for stream in source.streams.data}
    suspects = [stream for stream in source.streams if stream.type == "subtitle" or is_cover(stream)]
    for packet in islice(demux(source, *suspects), 20 * len(suspects)) if suspects else ():
        if re.search(_PICTURE_TAGS if is_cover(stream_of(packet)) else _POSITION, bytes(packet)):
            private.add(packet.stream_index)
    return private
