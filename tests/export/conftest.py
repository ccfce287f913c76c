import pytest
import timm
import torch
from safetensors.torch import save_file

from tests.support.models import save_crops


@pytest.fixture(scope="session")
def seeded_weights(tmp_path_factory):
    def write(name):
        torch.manual_seed(0)
        path = tmp_path_factory.mktemp("weights") / f"{name}.safetensors"
        save_file(timm.create_model(name).state_dict(), path)
        return path

    return write


@pytest.fixture(scope="session")
def tiny(seeded_weights):
    """Arguments for a backbone that trains in moments."""
    return ["--backbone", "test_resnet", "--weights", seeded_weights("test_resnet")]


@pytest.fixture
def data(tmp_path):
    for label in ("scratch", "block", "oil_pollution"):
        save_crops(tmp_path / "data" / label, label, 6)
    return tmp_path / "data"
