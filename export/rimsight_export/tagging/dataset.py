"""The pictures that a tagger learns from, out of a table or a folder of annotated frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rimsight import limits
from rimsight.errors import ConfigError, DataError
from rimsight.inspection.decoding import load_picture
from rimsight.learning.extraction import Sample, on_all_cores
from rimsight.learning.tagging.table import TaggedPicture, read_tag_table
from rimsight.learning.tagging.taggers_fit import FOLDS
from rimsight.vision.arrays import Indices, Pixels
from rimsight.vision.levels import Levels
from rimsight.vision.resizing import to_square_rgb
from rimsight_export.frames.annotations.dataset import read_frames
from rimsight_export.frames.shots import part_numbers
from rimsight_export.survey import survey

_THUMBNAIL = 40


@dataclass(frozen=True)
class TagSet:
    pictures: list[TaggedPicture]
    tags: tuple[str, ...]
    has: NDArray[np.bool_]  # [pictures, tags]
    groups: Indices  # from 0, and the same for repeated shots of one part
    levels: Levels
    side: float  # of a square as large as the median picture


def read_tagged(source: Path, masks: Path | None = None) -> list[TaggedPicture]:
    if not source.is_dir():
        if masks is not None:
            raise ConfigError(f"--masks goes with a folder of frames, but {source} is not a folder.")
        return read_tag_table(source)
    frames = read_frames(source, masks)
    if frames is None:
        raise DataError(
            f"{source} holds no region annotations. Give a table with the columns image and tags instead."
        )
    return [
        TaggedPicture(f.path, frozenset(() if f.good else {f.label, *(r.label for r in f.regions)}))
        for f in frames
    ]


def tag_matrix(given: Sequence[frozenset[str]], tags: Sequence[str]) -> NDArray[np.bool_]:
    return np.array([[tag in each for tag in tags] for each in given], np.bool_)


def load_tag_set(source: Path, masks: Path | None, levels: Levels | None) -> TagSet:
    """`levels` are a base model's, with which the Inspector will decode."""
    pictures = read_tagged(source, masks)
    _check(pictures, source)
    if not any(picture.path.is_file() for picture in pictures):
        raise DataError(
            f"None of the pictures in {source} exists, such as {pictures[0].path}. "
            "Write each path from the table's own folder."
        )
    samples, surveyed = survey([Sample(picture.path, picture.path.name) for picture in pictures])
    readable = {sample.path for sample in samples}
    pictures = [picture for picture in pictures if picture.path in readable]
    tags = _check(pictures, source)

    def glance(picture: TaggedPicture) -> tuple[Pixels, int]:
        read = load_picture(picture.path, levels or surveyed, _THUMBNAIL)
        return to_square_rgb(read.pixels, _THUMBNAIL), read.width * read.height

    thumbnails, areas = zip(*on_all_cores(glance, pictures, "Finding repeats"), strict=True)
    groups = np.unique(part_numbers(thumbnails), return_inverse=True)[1]
    if groups.max() < 2 * FOLDS:
        groups = np.arange(len(pictures))  # too few to hold any out
    has = tag_matrix([picture.tags for picture in pictures], tags)
    return TagSet(pictures, tags, has, groups, levels or surveyed, float(np.median(areas)) ** 0.5)


def _check(pictures: Sequence[TaggedPicture], source: Path) -> tuple[str, ...]:
    """Returns the tags."""
    if not limits.LEAST_TAGGED_PICTURES <= len(pictures) <= limits.TAGGED_PICTURES:
        raise DataError(
            f"{source} has {len(pictures):,} usable pictures, and a tagger takes from "
            f"{limits.LEAST_TAGGED_PICTURES} to {limits.TAGGED_PICTURES:,}."
        )
    tags = tuple(sorted({tag for picture in pictures for tag in picture.tags}))
    if len(tags) > limits.TAGS:
        raise DataError(f"{source} has {len(tags):,} different tags, and the limit is {limits.TAGS:,}.")
    if len({picture.tags for picture in pictures}) == 1:
        cause = "the same tags" if tags else "no tag"
        raise DataError(f"Every picture in {source} has {cause}, so there is nothing to learn.")
    words = {word for picture in pictures for caption in picture.captions for word in caption.split()}
    if len(words) > limits.CAPTION_VOCABULARY:
        raise DataError(
            f"The captions in {source} use {len(words):,} different words, and the limit is "
            f"{limits.CAPTION_VOCABULARY:,}."
        )
    return tags
