"""What is exported beside the trunk: both networks' joint opinion, and the novelty."""

from torch import Tensor, nn

from rimsight_export.frames.novelty import Novelty


class HeatGraph(nn.Module):
    """The picture and the trunk's maps, all channels last, to the logits and the novelty."""

    def __init__(self, head: nn.Module, pixel_network: nn.Module, novelty: Novelty) -> None:
        super().__init__()
        self.head, self.pixel_network, self.novelty = head, pixel_network, novelty

    def forward(self, picture: Tensor, fine: Tensor, middle: Tensor, coarse: Tensor) -> tuple[Tensor, Tensor]:
        picture, *maps = (each.permute(0, 3, 1, 2) for each in (picture, fine, middle, coarse))
        return (self.head(*maps) + self.pixel_network(picture)) / 2, self.novelty(maps[2])
