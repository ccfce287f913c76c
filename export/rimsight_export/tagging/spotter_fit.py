"""Learning which cells show a tag, from the tags of whole pictures alone."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import binary_cross_entropy_with_logits

from rimsight.learning.tagging.taggers_fit import FOLDS
from rimsight.progress import with_bar
from rimsight.vision.arrays import Floats, Indices
from rimsight.vision.tagging.spotter import STRONGEST, Spotter

_BATCH = 16
_LEAST_STEPS = 300
_PASSES = 14
_LEARNING_RATE = 0.02
_DECAY = 0.03
_SAMPLED_CELLS = 40_000


def fit_spotter(
    cells: Sequence[Floats], has: NDArray[np.bool_], groups: Indices, seed: int
) -> tuple[Spotter, Floats]:
    """Also returns held-out scores. The folds' spotters and the final one learn side by side."""
    rng = np.random.default_rng(seed)
    most = max(STRONGEST, *map(len, cells))
    centre, whitening = _whitening(cells, rng)
    shape = (FOLDS + 1, has.shape[1])
    weights = torch.zeros(*shape, len(centre), requires_grad=True)
    bias = torch.zeros(shape, requires_grad=True)
    learns_from = torch.from_numpy(groups[:, np.newaxis] % FOLDS != np.arange(FOLDS + 1))
    optimiser = torch.optim.Adam([weights, bias])
    steps = max(_LEAST_STEPS, _PASSES * len(cells) // _BATCH)
    for step in with_bar(range(steps), "Training the spotter", steps):
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * (1 - step / steps)
        # Narrowing from a quarter of the picture lets a tag find its cells before it commits to a few.
        strongest = max(STRONGEST, int(most / 4 * (4 * STRONGEST / most) ** min(2 * step / steps, 1)))
        rows = rng.permutation(len(cells))[:_BATCH]
        raw = (weights @ whitening).flatten(0, 1)
        pooled = [_strongest_mean(raw, torch.from_numpy(cells[row]).float(), strongest) for row in rows]
        logits = (torch.stack(pooled) - raw @ centre).view(-1, *shape) + bias
        targets = torch.from_numpy(has[rows]).float().unsqueeze(1).expand_as(logits)
        losses = binary_cross_entropy_with_logits(logits, targets, reduction="none")
        loss = (losses * learns_from[rows].unsqueeze(2)).mean(0).sum() + _DECAY * weights.square().sum()
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
    raw = weights.detach() @ whitening
    spotters = [Spotter(w.numpy(), (b - w @ centre).numpy()) for w, b in zip(raw, bias.detach(), strict=True)]
    held_out = [spotters[g % FOLDS](each.astype(np.float32)) for each, g in zip(cells, groups, strict=True)]
    return spotters[FOLDS], np.stack(held_out)


def _strongest_mean(weights: torch.Tensor, cells: torch.Tensor, count: int) -> torch.Tensor:
    return (weights @ cells.T).topk(min(count, len(cells)), dim=1, sorted=False)[0].mean(1)


def _whitening(cells: Sequence[Floats], rng: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor]:
    """It makes a rare look stand out from all that is usual."""
    each = -(-_SAMPLED_CELLS // len(cells))
    sample = torch.from_numpy(np.concatenate([rng.choice(picture, each) for picture in cells])).float()
    variances, axes = torch.linalg.eigh(torch.cov(sample.T))
    return sample.mean(0), (axes / (variances + 0.1 * variances.mean() + 1e-6).sqrt()).T
