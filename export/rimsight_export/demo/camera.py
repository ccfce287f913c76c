"""The demo's camera: an endless line of hubs, most of them good."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from rimsight.names import GOOD
from rimsight_export.demo.dataset import to_jpeg
from rimsight_export.demo.descriptions import DESCRIPTIONS
from rimsight_export.demo.hubs import render_hub

ROUND = 30


def camera_frames(seed: int) -> Iterator[tuple[str, str, bytes]]:
    """File name, true label and a fresh picture. Each round shows every defect type once."""
    rng, numbers = np.random.default_rng(seed), count(1)
    labels: list[str | None] = [*DESCRIPTIONS, *[None] * (ROUND - len(DESCRIPTIONS))]
    while True:
        rng.shuffle(labels)
        for label in labels:
            frame, _ = render_hub(label, rng)
            yield f"part-{next(numbers):06d}.jpg", label or GOOD, to_jpeg(frame)
