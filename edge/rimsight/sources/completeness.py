"""Tells a whole picture from the start of one, for writers whose end the station cannot see.

No decoder runs here. A file is not yet in the spool, so one that crashed a decoder would do so at each start.
"""

import struct
from dataclasses import dataclass

from rimsight.sources.file_records import digest_of
from rimsight.sources.tiff_layout import is_whole_tiff

_PNG_END = b"IEND\xaeB`\x82"
_JPEG_SCAN, _JPEG_END = b"\xff\xda", b"\xff\xd9"
_MOST_JPEG_SEGMENTS = 10_000
_BMP_RUN_LENGTHS = (1, 2)
_UNWRITTEN = bytes(4096)
# TIFF and BMP writers go back at the end, to fill in offsets and lengths.
_HEADER_BYTES = 64


@dataclass(frozen=True)
class Beginning:
    """Enough of a partial file to tell later whether it was continued or replaced."""

    length: int
    digest: bytes

    def starts(self, content: bytes) -> bool:
        return digest_of(content[_HEADER_BYTES : self.length]) == self.digest


def beginning_of(content: bytes) -> Beginning | None:
    written = content.rstrip(b"\0")
    return Beginning(len(written), digest_of(written[_HEADER_BYTES:])) if written else None


def is_whole(content: bytes) -> bool:
    """Whether all that the header promises is there. Inspection finds any other damage."""
    try:
        if content.startswith(b"\x89PNG"):
            return _PNG_END in content
        if content.startswith(b"\xff\xd8"):
            return _is_whole_jpeg(content)
        if content.startswith(b"BM"):
            return _is_whole_bmp(content)
        return content.startswith((b"II", b"MM")) and is_whole_tiff(content)
    except struct.error:  # the header itself is cut short
        return False


def _is_whole_jpeg(content: bytes) -> bool:
    """An embedded thumbnail ends in the same marker, so only one after the header counts."""
    position = 2
    for _ in range(_MOST_JPEG_SEGMENTS):
        marker, length = struct.unpack_from(">2sH", content, position)
        if marker == _JPEG_SCAN:
            return content.rfind(_JPEG_END, position) >= 0
        if marker[0] != 0xFF:
            return False
        position += 1 if marker == b"\xff\xff" else 2 + length  # a marker may be padded
    return False


def _is_whole_bmp(content: bytes) -> bool:
    length, start, width, height, bits, compression, packed = struct.unpack_from("<2xI4xI4xii2xHII", content)
    if length == len(content):
        return True
    # Some writers leave the length out, or get it wrong.
    pixels = packed if compression in _BMP_RUN_LENGTHS else (width * bits + 31) // 32 * 4 * abs(height)
    return bool(0 < pixels <= len(content) - start)


def may_be_preallocated(content: bytes) -> bool:
    """Windows sets a file's length before it copies. A BMP or a TIFF then decodes, with a black end."""
    return content.endswith(_UNWRITTEN)
