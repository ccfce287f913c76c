import shutil

import cv2
import numpy as np
import pytest
import torch

from rimsight import Inspector
from rimsight.errors import ModelError
from rimsight.inspection.features import INPUT
from rimsight.model import layout
from rimsight.model.archive import open_model
from rimsight_export import precisions
from rimsight_export.backbone import load_trunk
from rimsight_export.graphs import check_parity
from rimsight_export.onnx_export import float_convolutions, to_onnx
from rimsight_export.presets import Preset
from tests.support.models import crops, save_crops


@pytest.mark.slow
def test_resnet101_from_a_local_file(rimsight, data, hubs, seeded_weights, tmp_path, monkeypatch):
    monkeypatch.setattr(precisions, "INT8_MAY_COST", 1)  # with seeded weights, accuracy is noise
    finished = rimsight(
        *("train", data, "--out", tmp_path / "m.rsm", "--attributes", hubs / "attributes.csv"),
        *("--preset", "resnet101", "--method", "paper", "--weights", seeded_weights("resnet101")),
    )
    assert finished.status == 0, finished.err
    inspector = Inspector.load(tmp_path / "m.rsm", "cpu")
    (crop,) = crops("scratch", 1)
    assert (inspector.engine.features.side, inspector.engine.features(crop).shape) == (224, (2048,))
    assert inspector.inspect(crop).verdict == "fail"
    with open_model(tmp_path / "m.rsm") as file:
        assert float_convolutions(file.read(layout.backbone("int8"))) == 0
        assert float_convolutions(file.read(layout.backbone("float"))) == 104


def test_the_same_input_gives_the_same_file(rimsight, data, hubs, tiny, tmp_path):
    save_crops(tmp_path / "stream", "dust", 8)
    arguments = [data, *tiny, "--attributes", hubs / "attributes.csv", "--unlabelled", tmp_path / "stream"]
    first, _ = (rimsight("train", *arguments, "--out", tmp_path / name) for name in "ab")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert b"site-packages" not in (tmp_path / "a").read_bytes()
    assert "Held out" in first.err
    assert "on_rim" in first.err


def test_12_bit_pictures_one_of_them_damaged_and_a_costly_int8(rimsight, data, tiny, tmp_path, monkeypatch):
    for path in data.rglob("*.png"):
        cv2.imwrite(str(path), cv2.imread(str(path)).astype(np.uint16) * 16)
    (data / "block" / "cut.png").write_bytes(path.read_bytes()[:200])
    monkeypatch.setattr(precisions, "INT8_MAY_COST", -1)
    finished = rimsight("train", data, *tiny, "--out", tmp_path / "m.rsm", "--name", "hub", "--version", 7)
    assert "left out" in finished.err
    assert "cut.png" in finished.err
    assert "runs in float" in finished.err
    inspector = Inspector.load(tmp_path / "m.rsm")
    assert (inspector.precision, inspector.manifest.levels.bit_depth) == ("float", 12)
    assert (inspector.model.name, inspector.model.version) == ("hub", 7)


def test_int8_may_cost_one_point_and_no_more():
    assert precisions.choose_precisions(0.97, 0.98, "") == ("int8", "float")
    assert precisions.choose_precisions(0.969, 0.98, "") == ("float",)


def test_an_export_that_differs_from_torch_is_refused(tiny):
    preset = Preset("test_resnet", 64, (8,))
    trunk = load_trunk(preset, tiny[-1])
    graph = to_onnx(trunk, torch.zeros((1, 64, 64, 3), dtype=torch.uint8), INPUT)
    check_parity(trunk, graph, preset, crops("dust", 2))
    trunk.mean += 0.05
    with pytest.raises(ModelError, match="differs from torch"):
        check_parity(trunk, graph, preset, crops("dust", 2))


def test_a_hub_that_refuses_gives_the_way_to_pass_a_file(rimsight, data, tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError(403)

    monkeypatch.setattr("timm.models._builder.load_state_dict_from_hf", refuse)
    finished = rimsight("train", data, "--out", tmp_path / "m.rsm", "--preset", "resnet101")
    assert finished.status == 2
    assert "--weights FILE" in finished.err
    assert not (tmp_path / "m.rsm").exists()


def test_weights_of_a_deeper_network_are_refused(seeded_weights):
    with pytest.raises(ModelError, match="does not hold the weights of resnet18"):
        load_trunk(Preset("resnet18", 64, (8,)), seeded_weights("resnet34"))


def test_a_pth_file_gives_its_own_weights(tiny, tmp_path):
    from safetensors.torch import load_file

    state = load_file(tiny[-1])
    torch.save(state, tmp_path / "w.pth")
    loaded = load_trunk(Preset("test_resnet", 64, (8,)), tmp_path / "w.pth").network.state_dict()
    assert all(torch.equal(tensor, state[key]) for key, tensor in loaded.items())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--backbone", "resnet188"], "Did you mean 'resnet18'"),
        (["--backbone", "resnet18.nonsense"], "nonsense"),
        (["--backbone", "vit_tiny_patch16_224"], "convolutional"),
        (["--weights", "missing.pth"], "does not exist"),
        (["--weights", __file__], "plain weights"),
        (["--method", "paper"], "--attributes"),
        (["--out", "."], "is a folder"),
    ],
)
def test_a_bad_argument_names_its_cause(rimsight, data, tmp_path, arguments, cause):
    finished = rimsight("train", data, "--out", tmp_path / "m.rsm", *arguments)
    assert finished.status == 2
    assert cause in finished.err


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: (data / "block").rename(data / "Unknown"), "may not be called"),
        (lambda data: shutil.copy(data / "block/block-0.png", data / "scratch"), "in two classes"),
        (
            lambda data: [path.write_bytes(b"") for path in (data / "block").iterdir()],
            "of 'block' can be used",
        ),
        (lambda data: [path.unlink() for path in data.rglob("*-[1-9].png")], "too few pictures"),
    ],
)
def test_bad_data_names_its_cause(rimsight, data, tiny, tmp_path, spoil, cause):
    spoil(data)
    finished = rimsight("train", data, *tiny, "--out", tmp_path / "m.rsm")
    assert finished.status == 2
    assert cause in finished.err
