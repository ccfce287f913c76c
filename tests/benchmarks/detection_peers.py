"""The tiles model beside anomalib's PaDiM and PatchCore, and its cost from 0.1 to 20 megapixels.

    python -m tests.benchmarks.detection_peers DATA [--cache DIR]

Needs the `peers` extra. The peers use ResNet-18 at 256 px. Their accuracy is from their float models,
and their times are the model alone on OpenVINO int8. Rimsight is timed from JPEG bytes to Result.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
import torch

from rimsight import Inspector
from rimsight.inspection.picture_files import pictures_under
from rimsight.inspection.runtime import usable_cores
from rimsight_export.evaluation.acceptance.roc import roc_of
from tests.benchmarks.detection import DEFAULT_CACHE, masks_model
from tests.benchmarks.timing import interleaved_ms, openvino_int8

ONE_FRAME = """
import sys, rimsight
inspector = rimsight.Inspector.load(sys.argv[1], "cpu")
result = [inspector.inspect(sys.argv[2]) for _ in range(2)][-1]
peak = next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(f"{result.timing_ms['total']:.0f} ms, peak {int(peak) / 1024:.0f} MB, {len(result.defects)} defects")
assert result.verdict != "error", result.error
"""


class ScoreAndMap(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, batch):
        found = self.model(batch)
        return found.pred_score, found.anomaly_map


def as_batch(path):
    rgb = cv2.resize(cv2.imread(str(path))[..., ::-1], (256, 256), interpolation=cv2.INTER_AREA) / 255
    return (
        torch.from_numpy((rgb - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225))
        .float()
        .permute(2, 0, 1)[None]
        .contiguous()
    )


@torch.no_grad()
def fitted_peers(good):
    from anomalib.models.image.padim.torch_model import PadimModel
    from anomalib.models.image.patchcore.torch_model import PatchcoreModel

    torch.manual_seed(0)
    padim = PadimModel("resnet18").train()
    patchcore = PatchcoreModel(["layer2", "layer3"], "resnet18").train()
    for path in good:
        padim(as_batch(path))
        patches = patchcore(as_batch(path))
        # A coreset drawn from all the patches would take over an hour.
        patchcore.embedding_store[-1] = patches[torch.randperm(len(patches))[: len(patches) // 10]]
    padim.fit()
    patchcore.subsample_embedding(0.1)
    return {"PaDiM": ScoreAndMap(padim).eval(), "PatchCore": ScoreAndMap(patchcore).eval()}


def report_growth(model, tile):
    with tempfile.TemporaryDirectory() as scratch:
        for megapixels in (0.1, 1, 5, 20):
            side = round(1000 * megapixels**0.5)
            mosaic = np.pad(tile, [(0, max(side - length, 0)) for length in tile.shape], "symmetric")
            cv2.imwrite(f"{scratch}/frame.jpg", mosaic[:side, :side])
            print(f"{megapixels} MP: ", end="", flush=True)
            subprocess.run([sys.executable, "-c", ONE_FRAME, model, f"{scratch}/frame.jpg"], check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path, default=DEFAULT_CACHE)
    arguments = parser.parse_args()
    tiles = arguments.data / "tiles"
    model, good, test = (
        masks_model(tiles, arguments.cache),
        pictures_under(tiles / "train/good"),
        pictures_under(tiles / "test"),
    )
    is_good = np.array([path.parent.name == "good" for path in test])
    inspector, jpegs = Inspector.load(model, "cpu"), [path.read_bytes() for path in test]
    contenders = {"Rimsight": lambda _: [inspector.inspect(jpeg) for jpeg in jpegs]}
    calibration = [as_batch(path) for path in good[::40]]
    for name, peer in fitted_peers(good).items():
        with torch.no_grad():
            scores = np.array([peer(as_batch(path))[0].item() for path in test])
        roc = roc_of(scores[is_good].tolist(), scores[~is_good].tolist())
        print(
            f"{name}: AUROC {roc.auroc:.3f}, caught at 5% false rejects {roc.caught_at_5_percent:.1%}",
            flush=True,
        )
        contenders[name] = lambda batch, infer=openvino_int8(peer, calibration): infer(batch)  # noqa: B008
    times = interleaved_ms(contenders, [calibration[0].numpy()], rounds=3)
    times["Rimsight"] /= len(jpegs)
    for name, ms in times.items():
        print(f"{name}: {ms:.1f} ms on {usable_cores()} threads, {ms / times['Rimsight']:.2f}x Rimsight's")
    report_growth(model, cv2.imread(str(good[0]), cv2.IMREAD_GRAYSCALE))


if __name__ == "__main__":
    main()
