"""The detector's head: a small network from feature maps to a heat map."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

_HARD_CELLS = 12
_CLEAR_CELLS = 64


def block(inputs: int, outputs: int, kernel: int = 1, dilation: int = 1, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(
        inputs, outputs, kernel, stride, padding=dilation * (kernel // 2), dilation=dilation, bias=False
    )
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _doubled(maps: Tensor) -> Tensor:
    return functional.interpolate(maps, scale_factor=2.0, mode="nearest")


class Head(nn.Module):
    """Maps at strides 4, 8 and 16, channels first, to logits [n, 1, height, width] at stride 4."""

    def __init__(self, channels: Sequence[int]) -> None:
        super().__init__()
        self.from_fine = block(channels[0], 16)
        self.from_middle = block(channels[1], 48)
        self.from_coarse = block(channels[2], 48)
        self.context = nn.Sequential(block(48, 48, 3), block(48, 48, 3, dilation=2))
        self.middle = nn.Sequential(block(48, 48, 3), block(48, 16))
        self.fine = nn.Sequential(block(16, 16, 3), nn.Conv2d(16, 1, 1))
        nn.init.constant_(self.get_parameter("fine.1.bias"), -3)

    def forward(self, fine: Tensor, middle: Tensor, coarse: Tensor) -> Tensor:
        maps = self.from_coarse(coarse)
        maps = self.middle(self.from_middle(middle) + _doubled(maps + self.context(maps)))
        logits: Tensor = self.fine(self.from_fine(fine) + _doubled(maps))
        return logits


def detection_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Both are [n, 1, height, width]. A verdict rests on a frame's peak, so peaks count as much as outlines.

    Each patch's defect weighs the same whatever its size. Cells beside a defect count only a little.
    """
    inside = (targets >= 0.2).flatten(1)
    near = (functional.max_pool2d(targets, 5, stride=1, padding=2) > 0.02).flatten(1)
    logits = logits.flatten(1)
    missed, imagined = functional.softplus(-logits), functional.softplus(logits)
    area = inside.sum(dim=1)
    outline = ((missed * inside).sum(dim=1) + 0.5 * (imagined * (near & ~inside)).sum(dim=1)) / (area + 4)
    ground = (imagined * ~near).mean(dim=1)
    false_peaks = (imagined * ~near).topk(_HARD_CELLS, dim=1).values
    clearest = missed.masked_fill(~inside, 1e4).topk(_CLEAR_CELLS, dim=1, largest=False).values
    counted = torch.arange(_CLEAR_CELLS, device=logits.device) < (area[:, None] / 3).ceil()
    true_peak = (clearest * counted).sum(dim=1) / counted.sum(dim=1).clamp(min=1)
    peaks = 0.5 * (false_peaks[:, 0] + false_peaks.mean(dim=1)) + 0.8 * true_peak
    return torch.mean(0.35 * outline + ground + peaks)
