from functools import cache

import cv2
import numpy as np
import pytest

from rimsight_export.demo.dataset import write_dataset, write_hub_dataset
from rimsight_export.demo.defects import SEEN, render_crop

pytest_plugins = ["tests.support.command", "tests.support.shared_folders"]


@pytest.fixture(scope="session")
def hubs(made_once):
    """Synthetic crops of six types under train/, and attributes.csv for nine."""
    return made_once("hubs", lambda folder: write_dataset(folder, per_class=30, seed=0))


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    from tests.updates.toy import write_toy

    return cache(lambda **variant: write_toy(tmp_path_factory.mktemp("toy") / "toy.rsm", **variant))


def trained(made_once, name, data, **options):
    def train(folder):
        from rimsight_export.training import train_model
        from rimsight_export.training_options import TrainOptions

        table = data / "attributes.csv"
        train_model(TrainOptions(data=data / "train", attributes=table, out=folder / "hub.rsm", **options))

    return made_once(name, train) / "hub.rsm"


@pytest.fixture(scope="session")
def model_path(made_once, hubs):
    return trained(made_once, "crop-model", hubs)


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
def frame_data(made_once):
    """Whole synthetic hubs under train/, their masks under ground_truth/, and attributes.csv."""
    return made_once("frames", lambda folder: write_hub_dataset(folder, good=50, per_class=8, seed=0))


@pytest.fixture(scope="session")
def frame_model_path(made_once, frame_data):
    return trained(
        made_once, "frame-model", frame_data, masks=frame_data / "ground_truth", preset="fast", steps=240
    )
