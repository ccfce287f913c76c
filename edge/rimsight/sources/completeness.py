"""Tells a whole picture from the start of one, for writers whose end the station cannot see."""

from dataclasses import dataclass

import simplejpeg

from rimsight.errors import PictureError
from rimsight.inspection.decoding import load_samples
from rimsight.sources.file_records import digest_of

_PNG_END = b"IEND\xaeB`\x82"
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
    """The usual formats show their end, which spares decoding each picture twice."""
    if content.startswith(b"\x89PNG"):
        return _PNG_END in content
    if content.startswith(b"BM") and int.from_bytes(content[2:6], "little") == len(content):
        return True
    try:
        if content.startswith(b"\xff\xd8") and content.endswith(b"\xff\xd9"):
            # An embedded thumbnail ends in the same marker, but before the header does.
            simplejpeg.decode_jpeg_header(content)
        else:
            load_samples(content)
    except (PictureError, ValueError, KeyError, MemoryError):
        return False
    return True


def may_be_preallocated(content: bytes) -> bool:
    """Windows sets a file's length before it copies. A BMP or a TIFF then decodes, with a black end."""
    return content.endswith(_UNWRITTEN)
