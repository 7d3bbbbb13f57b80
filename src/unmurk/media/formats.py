"""Choose the output's format, and the writer for it."""

from pathlib import Path

from PIL import ExifTags

from unmurk.errors import UnmurkError
from unmurk.media.container import open_input
from unmurk.media.footage import Footage
from unmurk.media.photo.reading import read_header
from unmurk.media.picture_writer import DEEP_SUFFIXES, STAMP_FILE, PictureWriter
from unmurk.media.pictures import PHONE_SUFFIXES, WRITABLE_SUFFIXES, Pictures
from unmurk.media.tags import STAMP_START
from unmurk.media.tracks import CONTAINERS, plan_tracks
from unmurk.media.video import Video
from unmurk.media.video_writer import VideoWriter
from unmurk.media.writer import Writer
from unmurk.settings import Output
from unmurk.settings.output import Codec

OUTPUT_SUFFIXES = (*CONTAINERS, *WRITABLE_SUFFIXES)


def choose_suffix(footage: Footage, options: Output) -> str:
    """The suffix that loses least of the input; none for a folder of frames."""
    if options.frames or (isinstance(footage, Pictures) and not options.codec):
        return _picture_suffix(footage, options) if isinstance(footage, Pictures) and footage.path.is_file() else ""
    codec, own = _codec(footage, options, ""), footage.path.suffix.lower()
    suffixes = [suffix for suffix in (".mp4", ".mov", ".mkv") if codec in CONTAINERS[suffix].video]
    if not isinstance(footage, Video):
        return suffixes[0]

    def loss(suffix: str) -> tuple[int, int, bool]:
        fates = [track.fate for track in plan_tracks(footage.path, CONTAINERS[suffix], strip=False)]
        return fates.count("omit"), fates.count("convert"), suffix != own

    return min(suffixes, key=loss)


def choose_writer(footage: Footage, suffix: str, options: Output, threads: int, stamp: str) -> Writer:
    if suffix in CONTAINERS:
        container, codec = CONTAINERS[suffix], _codec(footage, options, suffix)
        if options.frames:
            raise UnmurkError(f"frames go into a folder, not into a {suffix} file")
        if codec not in container.video:
            fitting = [name for name, other in CONTAINERS.items() if codec in other.video]
            raise UnmurkError(f"{suffix} cannot hold {codec}: use {' or '.join(fitting)}")
        return VideoWriter.plan(footage, container, codec, options, threads, stamp)
    if suffix and len(footage) > 1:
        raise UnmurkError(f"a {suffix} file holds one picture, not {len(footage)}: write a folder with --frames")
    if options.codec or options.crf is not None:
        raise UnmurkError("a picture has no codec or crf")
    if suffix and suffix not in DEEP_SUFFIXES and (options.depth or 8) > 8:
        raise UnmurkError(f"{suffix} holds 8 bits, not {options.depth}: use .png or .tiff")
    return PictureWriter(footage, suffix or _picture_suffix(footage, options), bool(suffix), options, threads, stamp)


def read_stamp(path: Path) -> str | None:
    """The line that unmurk left in an output's tags, or None if this is no output of it."""
    try:
        if path.is_dir():
            text = (path / STAMP_FILE).read_text("utf-8")
        elif header := read_header(path):
            text = str(header.tags.exif.get(ExifTags.Base.Software))
        else:
            with open_input(path) as container:
                text = container.metadata.get("comment") or container.metadata.get("COMMENT", "")
    except OSError, UnmurkError:
        return None
    line = text.rpartition("\n")[2]
    return line if line.startswith(STAMP_START) else None


def _codec(footage: Footage, options: Output, suffix: str) -> Codec:
    if options.codec or suffix == ".webm":
        return options.codec or "av1"
    prores = isinstance(footage, Video) and footage.codec == "prores" and suffix in ("", ".mov", ".mkv")
    if prores and options.crf is None and not options.depth:
        return "prores"
    return "hevc" if (options.depth or footage.pixels.depth) > 8 else "h264"


def _picture_suffix(footage: Footage, options: Output) -> str:
    if options.frames:
        return f".{options.frames}"
    own = footage.files[0].suffix if isinstance(footage, Pictures) else ""
    fitting = DEEP_SUFFIXES if (options.depth or 8) > 8 else WRITABLE_SUFFIXES
    if own.lower() in PHONE_SUFFIXES and isinstance(footage, Pictures):
        own = ".png" if footage.transparent or footage.pixels.depth > 8 else ".jpg"
    return own.lower() if own.lower() in fitting else ".png"
