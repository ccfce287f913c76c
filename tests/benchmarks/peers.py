"""The peers, as OpenVINO runs them best: quantised by NNCF and compiled for latency.

ResNet-101 has seeded weights, which cost the same time as trained ones. anomalib's use ResNet-18 at 256 px.
`python -m tests.benchmarks.peers FILE PICTURE` runs one once, so that its start can be timed.
"""

import os
import sys
from pathlib import Path

import cv2
import numpy as np

os.environ.update(CI="true", NNCF_CI="1")  # their telemetry stays off where these are set

ANOMALIB = ("PaDiM", "PatchCore")
_SIDE = 256


def _decoded(jpeg):
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)


def _normalised(bgr):
    batch = cv2.dnn.blobFromImage(bgr, 1 / 255, mean=(123.7, 116.3, 103.5), swapRB=True)
    return batch / np.array([0.229, 0.224, 0.225], np.float32).reshape(3, 1, 1)


def as_batch(jpeg, side):
    return _normalised(cv2.resize(_decoded(jpeg), (side, side), interpolation=cv2.INTER_AREA))


def in_tiles(infer, jpeg, scale):
    """Shrinking a large frame to one tile would be faster, and would lose its small defects."""
    frame = _decoded(jpeg)
    down, across = (max(round(length * scale / _SIDE), 1) for length in frame.shape[:2])
    frame = cv2.resize(frame, (across * _SIDE, down * _SIDE))
    for row in np.vsplit(frame, down):
        for tile in np.hsplit(row, across):
            infer(_normalised(tile))


def compiled(file):
    import openvino

    settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": len(os.sched_getaffinity(0))}
    return openvino.Core().compile_model(file, "CPU", settings).create_infer_request().infer


def _save_int8(file, model, calibration):
    import nncf
    import openvino
    import torch

    example = torch.from_numpy(calibration[0])
    converted = openvino.convert_model(model, example_input=example, input=list(example.shape))
    quantised = nncf.quantize(converted, nncf.Dataset(calibration), subset_size=len(calibration))
    file.parent.mkdir(parents=True, exist_ok=True)
    openvino.save_model(quantised, file, compress_to_fp16=False)


def seeded_resnet101():
    """Batch norm starts with zeros and ones, which a runtime could fold away."""
    import timm
    import torch

    torch.manual_seed(0)
    network = timm.create_model("resnet101", num_classes=0).eval()
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            torch.nn.init.uniform_(module.weight, 0.4, 0.8)
            torch.nn.init.normal_(module.bias, std=0.05)
    return network


def resnet101_file(cache):
    if not (file := cache / "resnet101.xml").exists():
        noise = np.random.default_rng(0).random((8, 1, 3, 224, 224), np.float32)
        _save_int8(file, seeded_resnet101(), list(noise))
    return file


def good_tiles(data):
    return [as_batch(path.read_bytes(), _SIDE) for path in sorted((data / "tiles/train/good").glob("*.jpg"))]


def fitted_anomalib(name, good):
    """A torch module that gives a score and a map."""
    import torch
    from anomalib.models.image.padim.torch_model import PadimModel
    from anomalib.models.image.patchcore.torch_model import PatchcoreModel

    class ScoreAndMap(torch.nn.Module):
        def __init__(self, model):
            super().__init__()
            self.model = model

        def forward(self, batch):
            found = self.model(batch)
            return found.pred_score, found.anomaly_map

    torch.manual_seed(0)
    model = PadimModel("resnet18") if name == "PaDiM" else PatchcoreModel(["layer2", "layer3"], "resnet18")
    with torch.no_grad():
        for batch in good:
            patches = model.train()(torch.from_numpy(batch))
            if name == "PatchCore":  # a coreset drawn from all the patches would take over an hour
                model.embedding_store[-1] = patches[torch.randperm(len(patches))[: len(patches) // 10]]
        model.fit() if name == "PaDiM" else model.subsample_embedding(0.1)
    return ScoreAndMap(model).eval()


def anomalib_file(name, data, cache):
    if not (file := cache / f"{name}.xml").exists():
        good = good_tiles(data)
        _save_int8(file, fitted_anomalib(name, good), good[::40])
    return file


if __name__ == "__main__":
    print(compiled(sys.argv[1])(as_batch(Path(sys.argv[2]).read_bytes(), _SIDE))[0])
