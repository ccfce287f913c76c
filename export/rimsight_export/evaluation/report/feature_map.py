"""A t-SNE of pictures and prototypes (van der Maaten and Hinton, 2008)."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from matplotlib.figure import Figure
from sklearn.manifold import TSNE
from threadpoolctl import threadpool_limits

from rimsight.vision.arrays import Floats
from rimsight.vision.prototypes import PrototypeRecogniser
from rimsight_export.evaluation.answers import Answer, Answers
from rimsight_export.evaluation.report.plots import INK, class_colour, plot
from rimsight_export.evaluation.report.sampling import balanced_sample

MOST_PICTURES = 800
_LEAST_PICTURES = 5

Space = Literal["traits", "examples", "paper"]


@dataclass(frozen=True)
class Landmark:
    label: str
    from_row: bool  # else it is the mean of the class's learnt pictures
    point: Floats


@dataclass(frozen=True)
class FeatureMap:
    space: Space
    pictures: list[Answer]
    landmarks: list[Landmark]
    places: Floats  # [pictures + landmarks, 2]


def map_features(answers: Answers, labels: Collection[str]) -> FeatureMap | None:
    """Of the folders and classes in `labels`. None if there are too few different pictures to lay out."""
    pictures = balanced_sample([a for a in answers.named if a.sample.label in labels], MOST_PICTURES)
    if len({answer.digest for answer in pictures}) < _LEAST_PICTURES:
        return None
    space, project, landmarks = _space_of(answers, labels)
    landmarks = [landmark for landmark in landmarks if landmark.label in labels]
    points = np.vstack([project(np.stack([a.features for a in pictures])), *(m.point for m in landmarks)])
    layout = TSNE(perplexity=min(30, (len(points) - 1) / 3), max_iter=500, random_state=0)
    # One thread gives the same map on every run, and is no slower at this size.
    with threadpool_limits(1):
        return FeatureMap(space, pictures, landmarks, layout.fit_transform(points))


def _space_of(
    answers: Answers, labels: Collection[str]
) -> tuple[Space, Callable[[Floats], Floats], list[Landmark]]:
    recogniser, learnt = answers.inspector.engine.recogniser, answers.learnt
    if isinstance(recogniser, PrototypeRecogniser):
        scale = np.float32(recogniser.feature_scale)
        rows = zip(recogniser.labels, recogniser.prototypes, strict=True)
        return "paper", lambda features: features * scale, [Landmark(label, True, p) for label, p in rows]

    def means(project: Callable[[Floats], Floats]) -> list[Landmark]:
        return [
            Landmark(label, False, project(learnt.features[learnt.labels == label]).mean(axis=0))
            for label in sorted(set(learnt.labels.tolist()) & set(labels))
        ]

    described = recogniser.descriptions
    if described is None or not len(described.classes):
        return "examples", recogniser.gallery.embedding, means(recogniser.gallery.embedding)
    prototypes = zip(described.classes, described.prototypes, strict=True)
    from_rows = [Landmark(recogniser.labels[index], True, point) for index, point in prototypes]
    return "traits", described.reader, means(described.reader) + from_rows


def plot_feature_map(feature_map: FeatureMap, numbers: Mapping[str, int]) -> str:
    pictures, landmarks = np.split(feature_map.places, [len(feature_map.pictures)])
    colours = np.array([class_colour(numbers[answer.sample.label]) for answer in feature_map.pictures])
    right = np.array([answer.right for answer in feature_map.pictures])

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.set_axis_off()
        across, up = pictures.T
        axes.scatter(across[right], up[right], c=colours[right], s=22, alpha=0.75, linewidths=0)
        axes.scatter(across[~right], up[~right], c=colours[~right], s=28, marker="x", linewidths=1.4)
        for landmark, (x, y) in zip(feature_map.landmarks, landmarks, strict=True):
            number, marker = numbers[landmark.label], "D" if landmark.from_row else "o"
            axes.plot(x, y, marker, ms=17, mfc="white", mec=class_colour(number), mew=2.5, zorder=3)
            axes.text(
                x, y, str(number), color=INK, size=8.5, weight="bold", ha="center", va="center_baseline"
            )

    return plot(draw, 8, 6)
