"""The detector's second opinion: a small network that is trained from nothing, on the pixels themselves.

The frozen trunk knows what pictures are like, and this one knows what these parts are like. They err in
different places.
"""

from torch import Tensor, nn

from rimsight_export.frames.head import Head, block

_CHANNELS = (24, 40, 64)
_GREY, _CONTRAST = 115.0, 58.0


class PixelNetwork(nn.Module):
    """RGB from 0 to 255, channels first, to logits [n, 1, height, width] at stride 4."""

    def __init__(self) -> None:
        super().__init__()
        stages = [
            nn.Sequential(block(before, channels, 3, stride=2), block(channels, channels, 3))
            for before, channels in zip((16, *_CHANNELS), _CHANNELS, strict=False)
        ]
        self.stem = block(3, 16, 5, stride=2)
        self.fine, self.middle, self.coarse = stages
        self.head = Head(_CHANNELS)

    def forward(self, picture: Tensor) -> Tensor:
        fine = self.fine(self.stem((picture.float() - _GREY) * (1 / _CONTRAST)))
        middle = self.middle(fine)
        logits: Tensor = self.head(fine, middle, self.coarse(middle))
        return logits
