"""Training the head on the features of the very trunk graph that will run."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from rimsight.inspection.runtime import usable_cores
from rimsight.vision.arrays import Floats, Pixels
from rimsight_export.frames.head import Head, detection_loss
from rimsight_export.frames.patches import PatchSource

TrunkRun = Callable[[Pixels], Sequence[Floats]]  # RGB to channels-last feature maps

BATCH = 12
ROUND = 20  # steps
_FRESH = 80  # patches a round. The trunk costs more than the head, so each is used about three times
_KEPT = 640
_LEARNING_RATE = 6e-3


class HeadTrainer:
    """Holds the head and a ring of recent patches' features, on the GPU if there is one."""

    def __init__(self, channels: Sequence[int], seed: int) -> None:
        torch.manual_seed(seed)
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.head = Head(channels).to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._optimiser = torch.optim.AdamW(self.head.parameters(), weight_decay=0.05, fused=True)
        self._seeds = np.random.SeedSequence(seed)
        self._rng = np.random.default_rng(seed)
        self._ring: list[Tensor] = []
        self._stored = 0

    def forget_patches(self) -> None:
        self._stored = 0

    def train_round(self, source: PatchSource, trunk: TrunkRun, progress: float) -> float:
        """`progress` runs from 0 to 1 over the training, and sets the learning rate. Returns the loss."""
        self._refill(source, trunk)
        for group in self._optimiser.param_groups:
            group["lr"] = _LEARNING_RATE * min(0.2 + 20 * progress, 1.01 - progress)
        self.head.train()
        total = 0.0
        for _ in range(ROUND):
            rows = torch.from_numpy(self._rng.choice(min(self._stored, _KEPT), BATCH, replace=False))
            *maps, targets = (kept[rows].permute(0, 3, 1, 2) for kept in self._ring)
            loss = detection_loss(self.head(*maps), targets)
            self._optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            self._optimiser.step()
            total += loss.item()
        self.head.eval()
        return total / ROUND

    def logits(self, maps: Sequence[Floats]) -> Floats:
        with torch.no_grad():
            batch = (
                torch.from_numpy(each).to(self._device).unsqueeze(0).permute(0, 3, 1, 2) for each in maps
            )
            return np.asarray(self.head(*batch)[0, 0].cpu().numpy())

    def _refill(self, source: PatchSource, trunk: TrunkRun) -> None:
        def make(seed: np.random.SeedSequence) -> list[Floats]:
            patch = source.draw(np.random.default_rng(seed))
            return [*trunk(patch.pixels), patch.target[..., np.newaxis]]

        with ThreadPoolExecutor(usable_cores()) as pool:
            fresh = list(pool.map(make, self._seeds.spawn(_FRESH)))
        self._ring = self._ring or [
            torch.empty((_KEPT, *part.shape), device=self._device) for part in fresh[0]
        ]
        for parts in fresh:
            for kept, part in zip(self._ring, parts, strict=True):
                kept[self._stored % _KEPT] = torch.from_numpy(part)
            self._stored += 1
