from dataclasses import replace

import numpy as np

from rimsight_export.tagging.dataset import load_tag_set
from rimsight_export.tagging.heads import fit_heads
from rimsight_export.tagging.observing import observe_all


def test_a_spare_tagger_stays_only_if_it_is_needed(tagger, scenes):
    data = load_tag_set(scenes / "plain.csv", None, None)
    seen = observe_all(replace(tagger.observer, detail=None), data, "Reading")
    strangers = [seen[row] for row in np.random.default_rng(0).permutation(len(seen))]

    def kept(appearances):
        drift, taggers = np.zeros_like(seen[0].whole), ("ranking", "regression")
        members = fit_heads("int8", appearances, drift, data, taggers, ("ranking",), None, 0).members
        return any("/ranking/" in name for name in members)

    assert not kept([replace(own, regions=other.regions) for own, other in zip(seen, strangers, strict=True)])
    assert kept([replace(own, whole=other.whole) for own, other in zip(seen, strangers, strict=True)])
