"""Each preset's accuracy and speed on the steel crops, beside ResNet-101 on torch and OpenVINO.

    python -m tests.benchmarks.crop_speed DATA

Needs the `peers` extra. Rimsight is timed from JPEG bytes to Result; the peers' times are the network alone.
ResNet-101 has seeded weights, which cost the same time as trained ones.
"""

import argparse
import tempfile
from pathlib import Path

import cv2
import numpy as np
import timm
import torch
from safetensors.torch import save_file

from rimsight import Inspector
from rimsight.inspection.picture_files import pictures_under
from rimsight.inspection.runtime import usable_cores
from rimsight_export.training_options import TrainOptions
from tests.benchmarks.timing import interleaved_ms, openvino_int8, seconds_to_run


def seeded_resnet101():
    """Batch norm starts with zeros and ones, which a runtime could fold away."""
    torch.manual_seed(0)
    network = timm.create_model("resnet101", num_classes=0).eval()
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            torch.nn.init.uniform_(module.weight, 0.4, 0.8)
            torch.nn.init.normal_(module.bias, std=0.05)
    return network


def resnet101_model(steel, network, scratch):
    """A few pictures of each class, and the paper's method: neither changes the time of the network."""
    save_file(network.state_dict(), scratch / "resnet101.safetensors")
    for folder in (steel / "train").iterdir():
        (scratch / "few" / folder.name).mkdir(parents=True)
        for path in pictures_under(folder)[:5]:
            (scratch / "few" / folder.name / path.name).symlink_to(path.resolve())
    from rimsight_export import training

    training.INT8_MAY_COST = 1  # with seeded weights, accuracy is noise
    training.train_model(
        TrainOptions(
            data=scratch / "few",
            out=scratch / "resnet101.rsm",
            attributes=steel / "attributes.csv",
            preset="resnet101",
            method="paper",
            weights=scratch / "resnet101.safetensors",
        )
    )
    return scratch / "resnet101.rsm"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    steel = parser.parse_args().data / "steel"
    test = pictures_under(steel / "test")
    jpegs = [
        path.read_bytes() for path in np.random.default_rng(0).permutation(test) if path.suffix == ".jpg"
    ]
    network = seeded_resnet101()
    with tempfile.TemporaryDirectory() as folder:
        scratch, inspectors = Path(folder), {}
        for preset in ("fast", "balanced"):
            model, table = scratch / f"{preset}.rsm", steel / "attributes.csv"
            seconds = seconds_to_run(
                "train", steel / "train", "--attributes", table, "--preset", preset, "--out", model
            )
            inspectors[preset] = inspector = Inspector.load(model, "cpu")
            right = np.mean([inspector.inspect(path).defects[0].label == path.parent.name for path in test])
            print(f"{preset}: trained in {seconds:.0f} s, {inspector.precision}, {right:.1%} right on test/")
        print(f"rimsight --help: {seconds_to_run('--help'):.2f} s")
        for pictures in (test[0], steel / "test"):
            print(f"rimsight inspect {pictures.name}: {seconds_to_run('inspect', model, pictures):.2f} s")
        inspectors["resnet101"] = Inspector.load(resnet101_model(steel, network, scratch), "cpu")

    batches = [torch.rand(1, 3, 224, 224) for _ in range(8)]
    peer = openvino_int8(network, batches)
    contenders = {f"Rimsight {name}": inspector.inspect for name, inspector in inspectors.items()}
    contenders["ResNet-101, OpenVINO int8"] = lambda _: peer(batches[0].numpy())
    contenders["ResNet-101, torch eager"] = torch.inference_mode()(lambda _: network(batches[0]))
    for megapixels in (1, 20):
        side = round(1000 * megapixels**0.5)
        large = cv2.imencode(".jpg", cv2.resize(cv2.imread(str(test[0])), (side, side)))[1].tobytes()
        contenders[f"Rimsight balanced, {megapixels} MP"] = lambda _, j=large: inspectors["balanced"].inspect(
            j
        )
    times = interleaved_ms(contenders, jpegs)
    print(f"\n| {usable_cores()} threads | ms | against OpenVINO | against torch |\n|---|---|---|---|")
    for name, ms in times.items():
        ratios = (times[f"ResNet-101, {runtime}"] / ms for runtime in ("OpenVINO int8", "torch eager"))
        print(f"| {name} | {ms:.2f} | {' | '.join(f'{ratio:.2f}x' for ratio in ratios)} |")


if __name__ == "__main__":
    main()
