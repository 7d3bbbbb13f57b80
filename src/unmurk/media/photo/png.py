"""PNG's chunks, of which Pillow shows only some, and only those before the pixels."""

import os
import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO

type Chunk = tuple[bytes, bytes]  # its kind and its data

HEADER_BYTES = 33  # the signature and IHDR
TEXT_KINDS = (b"tEXt", b"zTXt", b"iTXt")
XMP_KEYWORD = b"XML:com.adobe.xmp"
_LONGEST_TEXT = 1 << 26  # bytes, once inflated


def read_chunks(file: BinaryIO) -> Iterator[Chunk]:
    """All but the pixels."""
    file.seek(HEADER_BYTES)
    while len(head := file.read(8)) == 8:
        length, kind = struct.unpack(">I4s", head)
        if kind == b"IEND" or not kind.isalpha():
            return
        if kind != b"IDAT":
            yield kind, file.read(length)
            length = 0
        file.seek(length + 4, os.SEEK_CUR)


def pack(kind: bytes, data: bytes) -> bytes:
    return len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)


def keyword(data: bytes) -> bytes:
    return data.partition(b"\0")[0]


def text(kind: bytes, data: bytes) -> bytes:
    """Of a text chunk or of iCCP. Empty if it is damaged."""
    rest = data.partition(b"\0")[2]
    if kind == b"tEXt":
        return rest
    deflated, body = (rest[:1] == b"\1", rest[2:].split(b"\0", 2)[-1]) if kind == b"iTXt" else (True, rest[1:])
    try:
        return zlib.decompressobj().decompress(body, _LONGEST_TEXT) if deflated else body
    except zlib.error:
        return b""


def from_raw_profile(profile: bytes) -> bytes:
    """ImageMagick's way to hold other formats' tags in text, which ExifTool shares: a name, a length, and hex."""
    try:
        return bytes.fromhex(profile.split(maxsplit=2)[2].decode())
    except IndexError, ValueError:
        return b""


def to_raw_profile(name: str, data: bytes) -> Chunk:
    return b"tEXt", f"Raw profile type {name}\0\n{name}\n{len(data):8}\n{data.hex('\n', -36)}\n".encode()
