"""Training one of the detector's networks on random patches."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor, nn

from rimsight.vision.arrays import Floats, Pixels
from rimsight_export.frames.head import detection_loss
from rimsight_export.frames.patches import PatchSource

Inputs = Callable[[Pixels], Sequence[np.ndarray]]  # a picture to a network's channels-last inputs

BATCH = 12
ROUND = 20  # steps
_KEPT = 640
_LEARNING_RATE = 6e-3


class Learner:
    """Holds a network and a ring of recent patches' inputs, on the GPU if there is one.

    `fresh` patches are made each round. Fewer than a round's batches hold means that each is used again.
    """

    def __init__(self, network: nn.Module, inputs: Inputs, fresh: int, seed: Sequence[int]) -> None:
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.network = network.to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.inputs = inputs
        self._fresh = fresh
        self._optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
        self._seeds = np.random.SeedSequence(seed)
        self._rng = np.random.default_rng(seed)
        self._ring: list[Tensor] = []
        self._stored = 0

    def change_inputs(self, inputs: Inputs) -> None:
        self.inputs, self._stored = inputs, 0

    def train_round(self, source: PatchSource, progress: float, threads: int) -> None:
        """`progress` runs from 0 to 1 over the training, and sets the learning rate."""
        self._refill(source, threads)
        for group in self._optimiser.param_groups:
            group["lr"] = _LEARNING_RATE * min(0.2 + 20 * progress, 1.01 - progress)
        self.network.train()
        for _ in range(ROUND):
            rows = torch.from_numpy(self._rng.choice(min(self._stored, _KEPT), BATCH, replace=False))
            *inputs, targets = (kept[rows].permute(0, 3, 1, 2) for kept in self._ring)
            loss = detection_loss(self.network(*inputs), targets)
            self._optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            self._optimiser.step()
        self.network.eval()

    def logits(self, pixels: Pixels) -> Floats:
        with torch.no_grad():
            batch = (
                torch.from_numpy(each).to(self._device).unsqueeze(0).permute(0, 3, 1, 2)
                for each in self.inputs(pixels)
            )
            return np.asarray(self.network(*batch)[0, 0].cpu().numpy())

    def _refill(self, source: PatchSource, threads: int) -> None:
        def make(seed: np.random.SeedSequence) -> list[Tensor]:
            patch = source.draw(np.random.default_rng(seed))
            return [torch.from_numpy(p) for p in (*self.inputs(patch.pixels), patch.target[..., np.newaxis])]

        with ThreadPoolExecutor(threads) as pool:
            fresh = list(pool.map(make, self._seeds.spawn(self._fresh)))
        self._ring = self._ring or [
            torch.empty((_KEPT, *part.shape), dtype=part.dtype, device=self._device) for part in fresh[0]
        ]
        for parts in fresh:
            for kept, part in zip(self._ring, parts, strict=True):
                kept[self._stored % _KEPT] = part
            self._stored += 1
