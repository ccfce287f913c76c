"""From picture files to examples, through the same decoding and graphs as on the line."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np

from rimsight import limits
from rimsight.errors import DataError, PictureError
from rimsight.inspection.decoding import Picture, load_picture
from rimsight.inspection.detector import Detector
from rimsight.inspection.features import FeatureExtractor
from rimsight.inspection.parallel import in_parallel
from rimsight.inspection.picture_files import PICTURE_SUFFIXES, pictures_under
from rimsight.inspection.result import printable
from rimsight.inspection.runtime import usable_cores
from rimsight.learning.examples import Examples
from rimsight.model.manifest import Precision
from rimsight.progress import say, with_bar
from rimsight.vision.arrays import Floats, Pixels, Visible
from rimsight.vision.levels import Levels
from rimsight.vision.regions import Box

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
Extractors = Mapping[Precision, FeatureExtractor]
Shown = tuple[Pixels, Visible | None]
View = Callable[[Path, Box | None], Shown]  # what the recogniser is shown of a file, or of a place in it
Measured = tuple[str, list[Floats]]  # a digest, and features for each precision


@dataclass(frozen=True)
class Spot:
    """One defect in a whole frame."""

    box: Box
    extent_px: int
    is_alone: bool  # the frame has no other
    score: float = 1.0


@dataclass(frozen=True)
class Optics:
    """How to read a picture from a camera or recipe whose settings are not the station's own."""

    bit_depth: Literal[8, 10, 12, 14, 16] | None
    mask: Path | None


@dataclass(frozen=True)
class Sample:
    path: Path
    name: str  # how evidence refers to it
    label: str = ""
    group: str = ""  # see Examples.groups
    is_kept: bool = False  # by a station, which tries a failed read again rather than teach without it
    spot: Spot | None = None  # with none, a whole frame shows its strongest defect
    optics: Optics | None = None

    @property
    def box(self) -> Box | None:
        return self.spot.box if self.spot else None


class NoDefectError(PictureError):
    def __init__(self) -> None:
        super().__init__("the model finds no defect in it")


def samples_of_classes(root: Path, classes: Mapping[str, Sequence[Path]]) -> list[Sample]:
    return [_sample(path, root, label) for label, paths in classes.items() for path in paths]


def unlabelled_samples(folder: Path) -> list[Sample]:
    if not folder.is_dir():
        raise DataError(f"{folder} is not a folder. Give a folder of pictures.")
    samples = [_sample(path, folder, "") for path in pictures_under(folder)]
    if not samples:
        raise DataError(f"No pictures ({', '.join(PICTURE_SUFFIXES)}) in {folder}.")
    return samples


def _sample(path: Path, root: Path, label: str) -> Sample:
    return Sample(path, printable(path.relative_to(root).as_posix()), label)


def on_all_cores(work: Callable[[Item], Outcome], items: Sequence[Item], doing: str) -> list[Outcome]:
    return list(with_bar(in_parallel(work, items, usable_cores()), doing, len(items)))


def read_each(
    read: Callable[[Sample], Outcome], samples: Sequence[Sample], doing: str
) -> list[tuple[Sample, Outcome]]:
    """A picture that cannot be read is named and left out, unless that leaves its class with none."""
    if len(samples) > limits.LEARNT_PICTURES:
        raise DataError(f"There are {len(samples):,} pictures, and the limit is {limits.LEARNT_PICTURES:,}.")

    def attempt(sample: Sample) -> Outcome | PictureError:
        try:
            return read(sample)
        except PictureError as error:
            if sample.is_kept and isinstance(error.__cause__, OSError):
                raise
            return error

    readable, cause, sound = [], None, 0
    for sample, outcome in zip(samples, on_all_cores(attempt, samples, doing), strict=True):
        if isinstance(outcome, PictureError):
            # Most of an unlabelled stream of whole frames is good parts.
            if sample.label or not isinstance(outcome, NoDefectError):
                say(f"Warning: left out {sample.path}: {outcome}.")
            else:
                sound += 1
            cause = outcome
        else:
            readable.append((sample, outcome))
    lost = sorted({sample.label for sample in samples} - {sample.label for sample, _ in readable})
    if lost and not (lost == [""] and sound):
        whose = f" of {', '.join(map(repr, lost))}" if any(lost) else ""
        raise DataError(f"None of the pictures{whose} can be used: {cause}.")
    return readable


def pixel_digest(pixels: Pixels) -> str:
    """The same for a picture under another name, or saved again without loss."""
    return hashlib.sha256(np.ascontiguousarray(pixels).data).hexdigest()[:16]


def whole_picture(levels: Levels, features: FeatureExtractor, mask: Visible | None = None) -> View:
    def view(path: Path, _: Box | None) -> Shown:
        picture = load_picture(path, levels, features.least_decoded_side, mask)
        return picture.pixels, picture.visible

    return view


def around_box(detector: Detector, picture: Picture, box: Box) -> Shown:
    return detector.crop(picture, box), detector.visible_in_crop(picture.visible, box)


def extract(
    samples: Sequence[Sample], extractors: Extractors, view: View, doing: str = "Reading pictures"
) -> dict[Precision, Examples]:
    """The same pictures, in the same order, for each precision; nothing if all were good parts."""
    readable = read_each(lambda sample: measure(view(sample.path, sample.box), extractors), samples, doing)
    if not readable:
        say("The model finds no defect in the unlabelled pictures.")
        return {}
    return as_examples(readable, extractors)


def measure(shown: Shown, extractors: Extractors) -> Measured:
    return pixel_digest(shown[0]), [extractor(*shown) for extractor in extractors.values()]


def as_examples(
    measured: Sequence[tuple[Sample, Measured]], extractors: Extractors
) -> dict[Precision, Examples]:
    return {
        precision: Examples(
            features=np.stack([features[index] for _, (_, features) in measured]),
            labels=np.array([sample.label for sample, _ in measured]),
            names=np.array([sample.name for sample, _ in measured]),
            digests=np.array([digest for _, (digest, _) in measured]),
            trust=np.ones(len(measured), np.float32),
            groups=np.array([sample.group or digest for sample, (digest, _) in measured]),
        )
        for index, precision in enumerate(extractors)
    }
