"""The detector's trunk: the backbone's first three stages, for frames of any size."""

from typing import Any

import torch

from rimsight_export.backbone import Trunk

STRIDES = (4, 8, 16)


class FrameTrunk(torch.nn.Module):
    """uint8 RGB [1, height, width, 3] to channels-last feature maps."""

    def __init__(self, trunk: Trunk) -> None:
        super().__init__()
        self.network: Any = trunk.network
        # One mean and deviation for all three colours: scalars broadcast fast, and the head absorbs the rest.
        self._mean = 255 * float(trunk.mean.mean())
        self._gain = 1 / (255 * float(trunk.deviation.mean()))

    def forward(self, picture: torch.Tensor) -> tuple[torch.Tensor, ...]:
        normalised = (picture.float() - self._mean) * self._gain
        return tuple(maps.permute(0, 2, 3, 1) for maps in self.network(normalised.permute(0, 3, 1, 2)))
