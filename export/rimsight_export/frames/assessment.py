"""How well a newly trained detector does, as far as its training data can tell."""

import numpy as np

from rimsight.learning.extraction import on_all_cores
from rimsight.model.manifest import Precision
from rimsight_export.frames.detector_training import DetectorFit
from rimsight_export.frames.patches import PatchSource
from rimsight_export.frames.split import Split
from rimsight_export.frames.threshold import supported_rate

_COMPARED_PATCHES = 250


def escape_notes(fit: DetectorFit, precision: Precision) -> list[str]:
    """A defect that passes although it was trained on will pass on the line too."""
    detector = fit.by_precision[precision].detector
    threshold = detector.thresholds.logit
    caught = np.array([detector.heat(maps).max() >= threshold for maps in fit.defect_maps(precision)], bool)
    labels = np.array([frame.source.label for frame in fit.defective])
    notes = []
    for label in np.unique(labels):
        own = caught[labels == label]
        note = f"Of its own training frames of {label}, the model fails {own.sum()} of {len(own)}."
        advice = "Mark their defects, remove doubtful good parts, or allow more false rejects."
        notes.append(note if own.mean() >= 0.5 else f"Warning: {note} {advice}")
    return notes


def threshold_note(split: Split, false_rejects: float) -> str:
    if not split.held_out[0].source.good:
        return "There are no good parts, so this model never says `pass`. Add a good/ folder for that."
    least = supported_rate(split.held_out_parts)
    note = (
        f"The threshold is set for {false_rejects:.1%} false rejects, on {len(split.held_out)} held-out "
        f"frames of {split.held_out_parts} good parts. That sample supports rates down to {least:.1%}"
    )
    return note + ("." if false_rejects >= least else ", so yours is extrapolated.")


def synthetic_auroc(fit: DetectorFit, seed: int) -> tuple[float, float]:
    """For int8 and float, on the same held-out patches. Real defects are too few to compare by."""
    source, rng = PatchSource(fit.split.held_out), np.random.default_rng(seed)
    patches = [source.draw(rng, kind) for kind in ("clean", "synthetic") * _COMPARED_PATCHES]
    faulty = np.array([patch.target.max() > 0.2 for patch in patches])

    def auroc(precision: Precision) -> float:
        network = fit.by_precision[precision].detector.network
        peaks = np.array(
            on_all_cores(lambda patch: network(patch.pixels)[0].max(), patches, f"Comparing, {precision}")
        )
        pairs = peaks[faulty, np.newaxis] > peaks[~faulty]
        return float(pairs.mean()) if pairs.size else 1.0

    return auroc("int8"), auroc("float")
