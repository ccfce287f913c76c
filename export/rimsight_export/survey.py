"""A first look at the training pictures: which can be read, and what kind of camera took them."""

from collections.abc import Sequence

import numpy as np

from rimsight.inspection.decoding import load_samples
from rimsight.learning.extraction import Sample, read_each
from rimsight.vision.levels import Levels, depths_that_hold

_ENOUGH_SIDE = 64


def survey(samples: Sequence[Sample]) -> tuple[list[Sample], Levels]:
    def measure(sample: Sample) -> tuple[float, int | None]:
        values = load_samples(sample.path, _ENOUGH_SIDE)[0]
        return float(values.mean()), int(values.max()) if values.dtype == np.uint16 else None

    readable = read_each(measure, samples, "Checking pictures")
    peaks = [peak for _, (_, peak) in readable if peak is not None]
    depth = depths_that_hold(max(peaks))[0] if peaks else None
    brightness = np.mean(
        [mean * 2.0 ** (8 - (8 if peak is None else depth or 8)) for _, (mean, peak) in readable]
    )
    return [sample for sample, _ in readable], Levels(depth, round(float(brightness), 1))
