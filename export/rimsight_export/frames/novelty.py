"""The good-only score: how far each spot lies from the nearest kind of good surface."""

from collections.abc import Sequence

import numpy as np
import torch
from sklearn.cluster import MiniBatchKMeans
from torch import Tensor, nn
from torch.nn import functional

from rimsight.learning.gallery_fit import feature_spread
from rimsight.vision.arrays import Floats

_KINDS = 256
_MOST_SPOTS = 20_000


def _with_neighbours(coarse: Tensor) -> Tensor:
    return functional.avg_pool2d(coarse, 3, stride=1, padding=1, count_include_pad=False)


class Novelty(nn.Module):
    """The trunk's coarse map to the root-mean-square standardised distance to the nearest k-means centre."""

    gains: Tensor

    def __init__(self, good_maps: Sequence[Floats], seed: int) -> None:
        super().__init__()
        pooled = (_with_neighbours(torch.from_numpy(maps).permute(2, 0, 1)) for maps in good_maps)
        spots = np.concatenate([each.flatten(1).T.numpy() for each in pooled])
        spots = spots[np.random.default_rng(seed).permutation(len(spots))[:_MOST_SPOTS]]
        gains = 1 / (feature_spread(spots) * spots.shape[1] ** 0.5)
        kinds = MiniBatchKMeans(
            min(_KINDS, len(spots)), init="random", n_init=1, max_iter=5, random_state=seed
        )
        centres = torch.from_numpy(kinds.fit(spots * gains).cluster_centers_).float()
        self.register_buffer("gains", torch.from_numpy(gains).float().view(1, -1, 1, 1))
        # |x - c|² = |x|² + (|c|² - 2 c·x), and the bracket is a 1 x 1 convolution.
        self.rest = nn.Conv2d(centres.shape[1], len(centres), 1)
        self.rest.load_state_dict(
            {"weight": -2 * centres[..., None, None], "bias": centres.square().sum(dim=1)}
        )

    def forward(self, coarse: Tensor) -> Tensor:
        spots = _with_neighbours(coarse) * self.gains
        squared: Tensor = (spots * spots).sum(dim=1, keepdim=True) + self.rest(spots).amin(
            dim=1, keepdim=True
        )
        return squared.relu().sqrt()
