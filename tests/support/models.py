"""Helpers for tests that make or alter model files."""

import cv2
import numpy as np

from rimsight.model.archive import open_model, write_model
from rimsight_export.demo.defects import render_crop


def rewritten(source, target, change):
    """A copy with valid hashes. `change` edits a dict of the members in place."""
    with open_model(source) as file:
        members = {name: file.read(name) for name in file.manifest.members}
    change(members)
    write_model(target, file.manifest, members)
    return target


def crops(label, count, seed=7):
    rng = np.random.default_rng([seed, *label.encode()])
    return [render_crop(label, rng) for _ in range(count)]


def save_crops(folder, label, count, seed=7):
    folder.mkdir(parents=True, exist_ok=True)
    for number, crop in enumerate(crops(label, count, seed)):
        cv2.imwrite(str(folder / f"{label}-{number}.png"), crop[..., ::-1])


def named(inspector, label, count=20):
    """What a model calls fresh synthetic crops of one type."""
    return [inspector.inspect(crop).defects[0] for crop in crops(label, count, seed=1234)]


def share_right(inspector, labels):
    return np.mean([defect.label == label for label in labels for defect in named(inspector, label)])
