"""The demo's synthetic hubs, with tags and captions made from what was painted on them."""

import csv

import numpy as np

from rimsight_export.demo.dataset import to_jpeg
from rimsight_export.demo.descriptions import DESCRIPTIONS
from rimsight_export.demo.hubs import render_hub

_SENTENCES = ("the hub shows {}", "there is {} on the hub", "a wheel hub with {}")
_SOUND = "no defect"


def phrase(label):
    return label.replace("_", " ") if label else _SOUND


def names_only(caption, label):
    """Whether a sentence names this defect, and no other."""
    return [each for each in (None, *DESCRIPTIONS) if phrase(each) in caption] == [label]


def hubs_of(labels, each, seed):
    """Pairs of a label, None for a good hub, and a JPEG."""
    rng = np.random.default_rng(seed)
    return [(label, to_jpeg(render_hub(label, rng)[0])) for _ in range(each) for label in labels]


def write_table(folder, pictures, seed=0):
    rng = np.random.default_rng(seed)
    with (folder / "tags.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["image", "tags", "caption"])
        for number, (label, jpeg) in enumerate(pictures):
            (folder / f"{number}.jpg").write_bytes(jpeg)
            table.writerow([f"{number}.jpg", label or "", rng.choice(_SENTENCES).format(phrase(label))])
    return folder / "tags.csv"
