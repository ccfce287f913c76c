"""Synthetic pictures whose tags are the colours of their discs."""

import cv2
import numpy as np

COLOURS = {"blue": (30, 60, 220), "green": (40, 190, 60), "red": (220, 40, 30)}


def scene(tags, rng):
    pixels = rng.normal(rng.uniform(100, 150), 8, (64, 80, 1)).astype(np.uint8).repeat(3, axis=2)
    for tag, x in zip(tags, rng.permutation([20, 60]), strict=False):
        cv2.circle(pixels, (int(x), int(rng.integers(16, 48))), int(rng.integers(11, 16)), COLOURS[tag], -1)
    return pixels


def caption_of(tags):
    return "a plate with " + (" and ".join(tags) or "nothing")


def fresh_scenes(count=30):
    rng = np.random.default_rng(5)
    tags = [sorted(map(str, rng.choice(list(COLOURS), n % 3, replace=False))) for n in range(count)]
    return [(each, scene(each, rng)) for each in tags]
