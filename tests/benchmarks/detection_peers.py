"""How many of the tiles' defects anomalib's PaDiM and PatchCore catch, as float models.

python -m tests.benchmarks.detection_peers DATA
"""

import sys
from pathlib import Path

import numpy as np
import torch

from rimsight.inspection.picture_files import pictures_under
from rimsight_export.evaluation.acceptance.roc import roc_of
from tests.benchmarks.peers import ANOMALIB, as_batch, fitted_anomalib, good_tiles


@torch.no_grad()
def main(data):
    good, test = good_tiles(data), pictures_under(data / "tiles/test")
    is_good = np.array([path.parent.name == "good" for path in test])
    for name in ANOMALIB:
        peer = fitted_anomalib(name, good)
        scores = np.array([peer(torch.from_numpy(as_batch(p.read_bytes(), 256)))[0].item() for p in test])
        roc = roc_of(scores[is_good].tolist(), scores[~is_good].tolist())
        print(f"{name}: AUROC {roc.auroc:.3f}, caught at 5% false rejects {roc.caught_at_5_percent:.1%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
