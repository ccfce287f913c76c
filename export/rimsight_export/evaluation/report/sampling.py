"""Bounding the cost of a plot."""

from collections import Counter

import numpy as np

from rimsight_export.evaluation.answers import Answer


def balanced_sample(answers: list[Answer], most: int) -> list[Answer]:
    """A random picture of each folder in turn, so that a small class is not lost. The same on every run."""
    taken: Counter[str] = Counter()
    turns = []
    for index in np.random.default_rng(0).permutation(len(answers)).tolist():
        taken[answers[index].sample.label] += 1
        turns.append((taken[answers[index].sample.label], index))
    return [answers[index] for _, index in sorted(turns)[:most]]
