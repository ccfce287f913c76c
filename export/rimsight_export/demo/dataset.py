"""The demo's training data, laid out as a user's would be."""

import csv
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import simplejpeg
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image

from rimsight.names import GOOD
from rimsight_export.demo.defects import render_crop
from rimsight_export.demo.descriptions import ATTRIBUTES, DESCRIBED, DESCRIPTIONS, SEEN
from rimsight_export.demo.hubs import render_hub

__all__ = ["DESCRIBED", "SEEN", "render_jpeg", "to_jpeg", "write_dataset", "write_hub_dataset"]


def to_jpeg(picture: NDArray[np.uint8]) -> bytes:
    return bytes(simplejpeg.encode_jpeg(picture, quality=92))


def render_jpeg(label: str, rng: Generator) -> bytes:
    return to_jpeg(render_crop(label, rng))


def write_dataset(folder: Path, per_class: int, seed: int) -> None:
    """Write crops as `train/<class>/*.jpg` for the seen types, and `attributes.csv` for all nine."""
    for label, path, rng in _pictures_to_write(folder, dict.fromkeys(SEEN, per_class), seed):
        path.write_bytes(render_jpeg(label, rng))
    _write_attributes(folder)


def write_hub_dataset(folder: Path, good: int, per_class: int, seed: int) -> None:
    """As `write_dataset` with whole hubs, plus `train/good` and `ground_truth/<class>/<stem>_mask.png`."""
    for label, path, rng in _pictures_to_write(folder, {GOOD: good, **dict.fromkeys(SEEN, per_class)}, seed):
        frame, mask = render_hub(None if label == GOOD else label, rng)
        path.write_bytes(to_jpeg(frame))
        if label != GOOD:
            masks = folder / "ground_truth" / label
            masks.mkdir(parents=True, exist_ok=True)
            Image.fromarray(mask.astype(np.uint8) * 255).save(masks / f"{path.stem}_mask.png")
    _write_attributes(folder)


def _pictures_to_write(
    folder: Path, counts: dict[str, int], seed: int
) -> Iterator[tuple[str, Path, Generator]]:
    """Each class has its own generator, so that its pictures do not depend on the other counts."""
    for label, rng in zip(counts, np.random.default_rng(seed).spawn(len(counts)), strict=True):
        class_folder = folder / "train" / label
        class_folder.mkdir(parents=True, exist_ok=True)
        for index in range(counts[label]):
            yield label, class_folder / f"{index:04d}.jpg", rng


def _write_attributes(folder: Path) -> None:
    with (folder / "attributes.csv").open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["defect", *ATTRIBUTES])
        for label, description in DESCRIPTIONS.items():
            table.writerow([label, *(int(attribute in description) for attribute in ATTRIBUTES)])
