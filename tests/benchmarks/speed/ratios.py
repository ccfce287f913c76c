"""The ratios to the peers on the real test pictures."""

import numpy as np

from rimsight import Inspector
from rimsight.inspection.runtime import usable_cores
from tests.benchmarks import covariance, peers
from tests.benchmarks.speed.interfaces import costs
from tests.benchmarks.timing import interleaved_ms


def against_peers(material, _, report):
    """Rimsight is timed from JPEG bytes to Result, and each peer's network alone."""
    _crops(material, report)
    _frames(material, report)
    tags = costs(material.models["tags"], [path.read_bytes() for path in material.test_pictures("tags")])
    report.table("Corel5K, against 4,500 pictures", {"tags": tags})
    report.at_most("Tagging, ms", tags["Python, ms"], 25)
    rows = {name: covariance.measure(*size) for name, size in covariance.SIZES.items()}
    report.table("Region covariances, ms", rows)
    report.at_least(
        "At 1 MP, times pyRiemann", rows["1 MP"]["pyRiemann by masks"] / rows["1 MP"]["Rimsight"], 20
    )


def _crops(material, report):
    import torch

    torch.set_num_threads(usable_cores())  # as many as the others use, whatever OMP_NUM_THREADS says
    test = material.test_pictures("crops")
    inspectors = {preset: Inspector.load(material.crop_model(preset)) for preset in ("fast", "balanced")}
    right = {
        preset: 100 * np.mean([each.inspect(path).defects[0].label == path.parent.name for path in test])
        for preset, each in inspectors.items()
    }
    inspectors["resnet101"] = Inspector.load(material.resnet101_model())
    network, batch = peers.seeded_resnet101(), peers.as_batch(test[0].read_bytes(), 224)
    compiled = peers.compiled(peers.resnet101_file(material.cache))
    contenders = {name: inspector.inspect for name, inspector in inspectors.items()}
    contenders["OpenVINO"] = lambda _: compiled(batch)
    contenders["torch"] = torch.inference_mode()(lambda _: network(torch.from_numpy(batch)))
    ms = interleaved_ms(contenders, [path.read_bytes() for path in test if path.suffix == ".jpg"], rounds=3)
    report.table(
        "Steel, beside ResNet-101", {name: {"ms": ms[name], "% right": right.get(name)} for name in ms}
    )
    report.at_least("balanced, times ResNet-101 on OpenVINO", ms["OpenVINO"] / ms["balanced"], 8)
    report.at_least("resnet101, times torch", ms["torch"] / ms["resnet101"], 4)
    report.at_most("resnet101's time over OpenVINO's", ms["resnet101"] / ms["OpenVINO"], 1.25)


def _frames(material, report):
    inspector = Inspector.load(material.models["frames"])
    jpegs = [path.read_bytes() for path in material.test_pictures("frames")]
    # The tiles differ in size, so each call is the whole set.
    contenders = {"Rimsight": lambda _: [inspector.inspect(jpeg) for jpeg in jpegs]}
    for name in peers.ANOMALIB:
        contenders[name] = peers.compiled(peers.anomalib_file(name, material.data, material.cache))
    ms = interleaved_ms(contenders, [peers.as_batch(jpegs[0], 256)], rounds=3)
    ms["Rimsight"] /= len(jpegs)
    report.table("Tiles", {name: {"ms": each} for name, each in ms.items()})
    report.at_least("Times PaDiM", ms["PaDiM"] / ms["Rimsight"], 2)
    report.at_least("Times PatchCore", ms["PatchCore"] / ms["Rimsight"], 5)
