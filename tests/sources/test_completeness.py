import io
import struct

import cv2
import numpy as np
import pytest
import simplejpeg
from PIL import Image

from rimsight.sources.completeness import is_whole

PIXELS = np.random.default_rng(0).integers(0, 256, (24, 30, 3), np.uint8)


def saved(kind, image=None, **options):
    buffer = io.BytesIO()
    (image or Image.fromarray(PIXELS)).save(buffer, kind, **options)
    return buffer.getvalue()


def tiled_tiff():
    tags = {256: 16, 257: 16, 258: 8, 262: 1, 322: 16, 323: 16, 324: 110, 325: 256}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    return b"II*\0" + struct.pack("<IH", 8, len(tags)) + entries + bytes(4) + bytes(range(256))


FILES = {
    "TIFF, directory first": saved("TIFF"),
    "TIFF, directory last": cv2.imencode(".tif", PIXELS, [cv2.IMWRITE_TIFF_ROWSPERSTRIP, 4])[1].tobytes(),
    "TIFF, big-endian": saved("TIFF", Image.frombytes("I;16B", (30, 24), PIXELS.tobytes())),
    "TIFF, tiled": tiled_tiff(),
    "BigTIFF": saved("TIFF", big_tiff=True),
    "BMP": saved("BMP"),
    "BMP with no length": b"BM" + bytes(4) + saved("BMP")[6:],
    "JPEG": saved("JPEG"),
    "JPEG, progressive": saved("JPEG", progressive=True),
    "JPEG with a thumbnail": saved("JPEG", comment=saved("JPEG")),
}


@pytest.fixture(autouse=True)
def no_decoders(monkeypatch):
    monkeypatch.delattr(cv2, "imdecode")
    monkeypatch.delattr(simplejpeg, "decode_jpeg")


@pytest.mark.parametrize("kind", FILES)
def test_only_the_whole_file_is_whole(kind):
    content = FILES[kind]
    assert is_whole(content)
    assert is_whole(content + b"a camera's notes")
    assert not any(is_whole(content[:length]) for length in range(len(content)))


@pytest.mark.parametrize("kind", FILES)
def test_damage_raises_nothing(kind):
    rng = np.random.default_rng(1)
    for _ in range(500):
        content = bytearray(FILES[kind])
        content[rng.integers(-200, 200)] = rng.choice([0, 255, rng.integers(256)])
        assert is_whole(bytes(content)) in (True, False)
