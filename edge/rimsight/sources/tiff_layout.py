"""Whether a TIFF holds all that its directory points to. Pillow's parser hides a truncated directory."""

import struct

import numpy as np
from numpy.typing import NDArray

_BIG_TIFF = 43
_MOST_TAGS = 4096
_PIXEL_TAGS = ((273, 279), (324, 325))  # the offsets and lengths of strips, and of tiles
_TYPE_BYTES = {3: 2, 4: 4, 5: 8, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 13: 4, 16: 8, 17: 8, 18: 8}  # others take 1


def is_whole_tiff(content: bytes) -> bool:
    """Raises struct.error if the directory is cut short."""
    tags = _tags(content)
    for offsets_tag, lengths_tag in _PIXEL_TAGS:
        if offsets_tag in tags and lengths_tag in tags:
            offsets, lengths = tags[offsets_tag], tags[lengths_tag]
            # Writers that put the directory first leave zeros, to fill in at the end.
            filled = 0 < len(offsets) == len(lengths) and offsets.all() and lengths.all()
            return bool(filled and np.add(offsets, lengths, dtype=np.float64).max() <= len(content))
    return False


def _tags(content: bytes) -> dict[int, NDArray[np.uint64]]:
    """Each tag's values, as unsigned numbers. Empty if any is yet to come, or if more pages follow."""
    order = "<" if content.startswith(b"II") else ">"
    big = struct.unpack_from(f"{order}H", content, 2)[0] == _BIG_TIFF
    pointer, counter = (struct.Struct(order + code) for code in ("QQ" if big else "IH"))
    entry = struct.Struct(order + ("HHQQ" if big else "HHII"))
    (directory,) = pointer.unpack_from(content, pointer.size)
    if not 0 < directory < len(content):
        return {}
    (count,) = counter.unpack_from(content, directory)
    first = directory + counter.size
    end = first + count * entry.size
    if count > _MOST_TAGS or pointer.unpack_from(content, end)[0]:
        return {}
    tags = {}
    for position in range(first, end, entry.size):
        tag, kind, values, start = entry.unpack_from(content, position)
        size = _TYPE_BYTES.get(kind, 1)
        if values * size <= pointer.size:  # they stand in the pointer's place
            start = position + entry.size - pointer.size
        if start + values * size > len(content):
            return {}
        tags[tag] = np.frombuffer(content, f"{order}u{size}", values, start)
    return tags
