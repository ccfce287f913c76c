"""All that is fitted on top of a picture's appearance."""

from dataclasses import dataclass

from rimsight.vision.arrays import Floats
from rimsight.vision.tagging.appearance import Appearance
from rimsight.vision.tagging.fusion import Fusion, Scores, TaggerName
from rimsight.vision.tagging.ranking import Ranking
from rimsight.vision.tagging.regression import Regression
from rimsight.vision.tagging.spotter import Spotter
from rimsight.vision.tagging.transfer import Transfer


@dataclass(frozen=True)
class TagHeads:
    tags: tuple[str, ...]
    fusion: Fusion
    transfer: Transfer | None
    ranking: Ranking | None
    regression: Regression | None
    spotter: Spotter | None

    def chances(self, seen: Appearance) -> Floats:
        return self.fusion.chances(self.scores(seen))

    def scores(self, seen: Appearance) -> Scores:
        scores: dict[TaggerName, Floats] = {}
        if self.transfer:
            scores["transfer"] = self.transfer(seen.blocks)
        if self.ranking and seen.regions:
            scores["ranking"] = self.ranking(seen.regions)
        if self.regression:
            scores["regression"] = self.regression(seen.whole, seen.hidden)
        if self.spotter and seen.cells is not None:
            scores["spotter"] = self.spotter(seen.cells)
        return scores
