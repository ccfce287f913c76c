import csv

import cv2
import numpy as np
import pytest

from rimsight.inspection.tagger import load_tagger
from rimsight.model.archive import open_model
from tests.tagging.scenes import COLOURS, caption_of, scene


@pytest.fixture(scope="session")
def scenes(made_once):
    """A table of synthetic pictures, each with discs of up to two colours."""

    def fill(folder):
        rng = np.random.default_rng(0)
        with (folder / "tags.csv").open("w", newline="") as file:
            table = csv.writer(file)
            table.writerow(["image", "tags", "caption"])
            for number in range(72):
                tags = sorted(rng.choice(list(COLOURS), number % 3, replace=False))
                cv2.imwrite(str(folder / f"{number}.png"), scene(tags, rng)[..., ::-1])
                table.writerow([f"{number}.png", " ".join(tags), caption_of(tags)])
        lines = (folder / "tags.csv").read_text().splitlines()
        (folder / "plain.csv").write_text("\n".join(line.rsplit(",", 1)[0] for line in lines))

    return made_once("tag-scenes", fill)


@pytest.fixture(scope="session")
def tag_model(made_once, scenes):
    """Every tagger, both precisions and captions, on a network small enough to train in seconds."""

    def train(folder):
        from rimsight_export.presets import Preset
        from rimsight_export.tagging import training
        from rimsight_export.tagging.options import TAG_PRESETS, TagOptions

        taggers = ("transfer", "ranking", "regression", "spotter")
        with pytest.MonkeyPatch.context() as patch:
            patch.setitem(TAG_PRESETS, "fast", Preset("resnet18.tv_in1k", 64, (4, 8), even_exposure=False))
            patch.setattr(training, "choose_precisions", lambda *_: ("int8", "float"))
            training.train_tagger(
                TagOptions(scenes / "tags.csv", folder / "discs.rsm", preset="fast", taggers=taggers)
            )

    return made_once("tag-model", train) / "discs.rsm"


@pytest.fixture(scope="session")
def tagger(tag_model):
    with open_model(tag_model) as file:
        return load_tagger(file, "cpu", 1)
