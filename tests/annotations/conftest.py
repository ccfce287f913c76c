import json

import numpy as np
import pytest
from PIL import Image

from rimsight_export.frames.annotations.dataset import read_frames


class Folder:
    """A data set under construction. Its pictures are 100 x 80."""

    def __init__(self, root):
        self.root = root

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, np.ndarray):
            Image.fromarray(content).save(path)
        elif isinstance(content, bytes):
            path.write_bytes(content)
        else:
            path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
        return path

    def pictures(self, *names):
        for name in names:
            self.write(name, np.full((80, 100), 90, np.uint8))

    def labelme(self, name, *shapes, width=100):
        listed = [{"label": label, "shape_type": kind, "points": points} for label, kind, points in shapes]
        self.write(name, {"shapes": listed, "imageWidth": width, "imageHeight": 80})

    def read(self, data="", masks=None):
        return read_frames(self.root / data, None if masks is None else self.root / masks)

    def labels(self, data="", masks=None):
        return {frame.name: frame.label for frame in self.read(data, masks)}

    def boxes(self, data="", masks=None):
        return {f.name: [(r.label, r.box) for r in f.regions] for f in self.read(data, masks)}


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)
