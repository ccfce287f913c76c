import cv2
import numpy as np
import pytest

from rimsight_export.demo.dataset import write_dataset, write_hub_dataset
from rimsight_export.demo.defects import SEEN, render_crop

pytest_plugins = ["tests.support.command"]


@pytest.fixture(scope="session")
def hubs(tmp_path_factory):
    """Synthetic crops of six types under train/, and attributes.csv for nine."""
    folder = tmp_path_factory.mktemp("hubs")
    write_dataset(folder, per_class=30, seed=0)
    return folder


@pytest.fixture(scope="session")
def model_path(hubs):
    from rimsight_export.training import train_model
    from rimsight_export.training_options import TrainOptions

    train_model(TrainOptions(data=hubs / "train", attributes=hubs / "attributes.csv", out=hubs / "hub.rsm"))
    return hubs / "hub.rsm"


@pytest.fixture(scope="session")
def pictures(tmp_path_factory):
    """Fresh JPEG crops of the seen types, named LABEL-NUMBER.jpg."""
    folder = tmp_path_factory.mktemp("pictures")
    rng = np.random.default_rng(99)
    paths = []
    for number in range(5):
        for label in SEEN:
            paths.append(folder / f"{label}-{number}.jpg")
            cv2.imwrite(str(paths[-1]), render_crop(label, rng)[..., ::-1])
    return paths


@pytest.fixture(scope="session")
def inspector(model_path):
    from rimsight import Inspector

    return Inspector.load(model_path)


@pytest.fixture(scope="session")
def frame_data(tmp_path_factory):
    """Whole synthetic hubs under train/, their masks under ground_truth/, and attributes.csv."""
    folder = tmp_path_factory.mktemp("frames")
    write_hub_dataset(folder, good=50, per_class=8, seed=0)
    return folder


@pytest.fixture(scope="session")
def frame_model_path(frame_data):
    from rimsight_export.training import train_model
    from rimsight_export.training_options import TrainOptions

    out, masks = frame_data / "hub.rsm", frame_data / "ground_truth"
    table = frame_data / "attributes.csv"
    train_model(
        TrainOptions(
            data=frame_data / "train", masks=masks, attributes=table, out=out, preset="fast", steps=240
        )
    )
    return out
