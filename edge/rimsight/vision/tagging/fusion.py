"""From the taggers' scores to each tag's chance, and from chances to the tags that are given."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from rimsight.vision.arrays import Floats
from rimsight.vision.sigmoid import sigmoid

TaggerName = Literal["transfer", "ranking", "regression", "spotter"]
Scores = Mapping[TaggerName, Floats]  # each [..., tags]

_FAINT_VOTE = 0.002
_FAINT_ESTIMATE = 0.02


def cues_of(scores: Scores, shares: Floats) -> Floats:
    """[..., tags, cues], each on about the scale of a logit."""
    cues = [np.ones_like(shares), np.log(shares)]
    for name, score in sorted(scores.items()):
        cues.append(np.log(score + _FAINT_VOTE) if name == "transfer" else score)
        if name == "regression":
            cues.append(np.arcsinh(score / _FAINT_ESTIMATE))
    return np.stack(np.broadcast_arrays(*cues), axis=-1).astype(np.float32)


@dataclass(frozen=True)
class Fusion:
    weights: Floats  # [cues]
    shares: Floats  # [tags]: of the training pictures that have each
    threshold: float
    count: int | None  # of tags to give each picture, in place of the threshold

    def chances(self, scores: Scores) -> Floats:
        logits = np.einsum("...c,c->...", cues_of(scores, self.shares), self.weights)
        return np.asarray(sigmoid(logits), np.float32)

    def given(self, chances: Floats) -> NDArray[np.bool_]:
        if self.count is None:
            return chances >= self.threshold
        # Each tag counts equally in the F1, so a rare one gains more when right and costs more when wrong.
        gains = (chances - self.threshold) / np.sqrt(self.shares)
        given = np.zeros(chances.shape, np.bool_)
        np.put_along_axis(given, np.argsort(-gains, kind="stable")[..., : self.count], True, axis=-1)
        return given
