"""The demo's camera: an endless line of hubs, most of them good."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from rimsight.names import GOOD
from rimsight_export.demo.dataset import to_jpeg
from rimsight_export.demo.descriptions import NEW
from rimsight_export.demo.hubs import render_hub

PART_ID = r"(?P<part_id>HUB-\d+)"

# The first round is in the tour's order: learnt types, described ones, then the new one again and again.
_ROUND = (
    *(GOOD, GOOD, "scratch", GOOD, "dust", GOOD, "grinning", GOOD, "sagging", GOOD),
    *(NEW, GOOD, NEW, GOOD, "block", NEW, GOOD, NEW, GOOD, "orange_peel"),
    *(GOOD, "oil_pollution", GOOD, GOOD, "indentation", GOOD, NEW, GOOD, "deformation", GOOD),
)


def camera_frames(seed: int) -> Iterator[tuple[str, str, bytes]]:
    """File name, true label and a fresh picture. Each round shows every type, and the new one often."""
    rng, numbers = np.random.default_rng(seed), count(1)
    labels = list(_ROUND)
    while True:
        for label in labels:
            frame, _ = render_hub(None if label == GOOD else label, rng)
            yield f"HUB-{next(numbers):06d}.jpg", label, to_jpeg(frame)
        rng.shuffle(labels)
