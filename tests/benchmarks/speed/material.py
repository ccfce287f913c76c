"""The models that are timed, and inputs that none of them was trained or tuned on."""

import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from rimsight.inspection.picture_files import pictures_under
from tests.benchmarks.detection import masks_model
from tests.benchmarks.tagging import corel_model
from tests.benchmarks.timing import trained


@dataclass(frozen=True)
class Material:
    data: Path
    cache: Path

    def crop_model(self, preset="balanced"):
        options = "--attributes", self.data / "steel/attributes.csv", "--preset", preset
        return trained(self.cache / f"steel-{preset}.rsm", "train", self.data / "steel/train", *options)

    @cached_property
    def models(self):
        return {
            "crops": self.crop_model(),
            "frames": masks_model(self.data / "tiles", self.cache),
            "tags": corel_model(self.data, self.cache, "default", "both"),
        }

    def resnet101_model(self):
        """Seeded weights, a few pictures and the paper's method: none of them changes the network's time."""
        model = self.cache / "steel-resnet101.rsm"
        if model.exists():
            return model
        from safetensors.torch import save_file

        from rimsight_export import precisions, training
        from rimsight_export.training_options import TrainOptions
        from tests.benchmarks.peers import seeded_resnet101

        with tempfile.TemporaryDirectory() as scratch:
            weights = Path(scratch, "resnet101.safetensors")
            save_file(seeded_resnet101().state_dict(), weights)
            few = linked(self.data / "steel/train", Path(scratch, "few"), np.s_[:5])
            precisions.INT8_MAY_COST = 1  # with seeded weights, accuracy is noise
            table = self.data / "steel/attributes.csv"
            training.train_model(
                TrainOptions(few, model, table, preset="resnet101", method="paper", weights=weights)
            )
        return model

    def test_pictures(self, kind):
        """Shuffled, so that any few of them are a fair sample."""
        folder = self.data / {"crops": "steel", "frames": "tiles", "tags": "corel5k"}[kind] / "test"
        return list(np.random.default_rng(0).permutation(pictures_under(folder)))

    def enlarged(self, kind, side):
        """A real picture of any size: a good tile is mirrored, and the others are stretched."""
        if kind != "frames":
            return cv2.resize(cv2.imread(str(self.test_pictures(kind)[0])), (side, side))
        good = next(path for path in self.test_pictures(kind) if path.parent.name == "good")
        tile = cv2.imread(str(good), cv2.IMREAD_GRAYSCALE)
        mosaic = np.pad(tile, [(0, max(side - length, 0)) for length in tile.shape], "symmetric")
        return unevenly_lit(mosaic[:side, :side])


def linked(data, folder, which):
    """A DATA folder with a slice of each class's pictures."""
    for label in (each for each in data.iterdir() if each.is_dir()):
        (folder / label.name).mkdir(parents=True)
        for path in pictures_under(label)[which]:
            (folder / label.name / path.name).symlink_to(path.resolve())
    return folder


def unevenly_lit(frame):
    """A mosaic is so even from afar that it would be refused as a frame with no part."""
    return (frame * np.linspace(0.75, 1, frame.shape[1], dtype=np.float32)).astype(np.uint8)


def as_jpeg(pixels):
    return cv2.imencode(".jpg", pixels)[1].tobytes()
