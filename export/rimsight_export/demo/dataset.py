"""The demo's training data, laid out as a user's would be."""

import csv
from pathlib import Path

import numpy as np
import simplejpeg
from numpy.random import Generator

from rimsight_export.demo.defects import render_crop
from rimsight_export.demo.descriptions import ATTRIBUTES, DESCRIBED, DESCRIPTIONS, SEEN

__all__ = ["DESCRIBED", "SEEN", "render_jpeg", "write_dataset"]


def render_jpeg(label: str, rng: Generator) -> bytes:
    return bytes(simplejpeg.encode_jpeg(render_crop(label, rng), quality=92))


def write_dataset(folder: Path, per_class: int, seed: int) -> None:
    """Write `train/<class>/*.jpg` for the seen types, and `attributes.csv` for all nine."""
    for label, rng in zip(SEEN, np.random.default_rng(seed).spawn(len(SEEN)), strict=True):
        class_folder = folder / "train" / label
        class_folder.mkdir(parents=True, exist_ok=True)
        for index in range(per_class):
            (class_folder / f"{index:04d}.jpg").write_bytes(render_jpeg(label, rng))
    with (folder / "attributes.csv").open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["defect", *ATTRIBUTES])
        for label, description in DESCRIPTIONS.items():
            table.writerow([label, *(int(attribute in description) for attribute in ATTRIBUTES)])
