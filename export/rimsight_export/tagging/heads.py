"""From the training pictures' appearances to one precision's taggers and captioner."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from rimsight.learning.tagging.fusion_fit import f1_of_means, fit_fusion
from rimsight.learning.tagging.space_fit import whole_space
from rimsight.learning.tagging.taggers_fit import fit_ranker, fit_regression, fit_transfer
from rimsight.model import layout
from rimsight.model.manifest import Precision
from rimsight.model.records import to_members
from rimsight.progress import say
from rimsight.vision.arrays import Floats
from rimsight.vision.tagging.appearance import Appearance
from rimsight.vision.tagging.fusion import Fusion, Scores, TaggerName
from rimsight.vision.tagging.heads import TagHeads
from rimsight_export.tagging.captions import train_captioner
from rimsight_export.tagging.dataset import TagSet
from rimsight_export.tagging.spotter_fit import fit_spotter

_NEGLIGIBLE_F1 = 0.003


@dataclass(frozen=True)
class FittedHeads:
    members: dict[str, bytes]
    f1: float  # held out


def fit_heads(
    precision: Precision,
    seen: Sequence[Appearance],
    drift: Floats,
    data: TagSet,
    taggers: Collection[str],
    spare: Sequence[TaggerName],
    count: int | None,
    seed: int,
) -> FittedHeads:
    """Each of the `spare` taggers is left out if the rest do as well without it."""
    has, groups = data.has, data.groups
    wholes = np.stack([each.whole for each in seen])
    space = whole_space(wholes, seen[0].views)
    scores: dict[TaggerName, Floats] = {}
    transfer = ranking = regression = spotter = None
    if "transfer" in taggers:
        transfer, scores["transfer"] = fit_transfer([each.blocks for each in seen], space, has, groups)
    if "ranking" in taggers:
        regions = [each.regions for each in seen if each.regions]
        ranking, scores["ranking"] = fit_ranker(regions, space, has, groups, seed)
    if "regression" in taggers:
        regression, scores["regression"] = fit_regression(wholes, drift, space, has, groups)
    if "spotter" in taggers:
        cells = [each.cells for each in seen if each.cells is not None]
        spotter, scores["spotter"] = fit_spotter(cells, has, groups, seed)

    def fused(some: Scores) -> tuple[Fusion, float]:
        fusion = fit_fusion(some, has, count, seed)
        return fusion, f1_of_means(fusion.given(fusion.chances(some)), has)

    fusion, f1 = fused(scores)
    enough = f1 - _NEGLIGIBLE_F1
    for name in spare:
        rest = {other: score for other, score in scores.items() if other != name}
        if (without := fused(rest))[1] >= enough:
            say(f"Leaving out {name} in {precision}: held-out F1 goes from {f1:.1%} to {without[1]:.1%}.")
            scores, (fusion, f1) = rest, without
    chances = fusion.chances(scores)

    transfer, ranking = transfer if "transfer" in scores else None, ranking if "ranking" in scores else None
    heads = TagHeads(data.tags, fusion, transfer, ranking, regression, spotter)
    members = to_members(layout.tagger(precision, "heads"), heads)
    if any(captions := [picture.captions for picture in data.pictures]):
        graph, code = train_captioner(captions, wholes, space, chances, seed)
        members[layout.tagger(precision, "caption.onnx")] = graph
        members |= to_members(layout.tagger(precision, "caption"), code)
    return FittedHeads(members, f1)
