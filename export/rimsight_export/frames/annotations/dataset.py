"""From a DATA folder of whole frames to what is known about each."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from rimsight import limits
from rimsight.errors import DataError
from rimsight.inspection.result import printable
from rimsight.names import GOOD
from rimsight_export.frames.annotations import layout
from rimsight_export.frames.annotations.files import blaming
from rimsight_export.frames.annotations.masks import find_masks, mask_regions
from rimsight_export.frames.annotations.picture_header import read_header
from rimsight_export.frames.annotations.search import find_annotations
from rimsight_export.frames.annotations.shapes import Annotation, Shape, require_region_count
from rimsight_export.frames.annotations.warning import warn_of
from rimsight_export.frames.labelled import LabelledFrame, TrueRegion

Regions = tuple[TrueRegion, ...]


def read_frames(data: Path, masks: Path | None) -> list[LabelledFrame] | None:
    """In a stable order. None where DATA has no good/, masks or annotations, and so holds defect crops."""
    if not data.is_dir():
        if masks is None:
            return None
        raise DataError(f"{data} is not a folder. Give a folder of pictures.")
    try:
        return _read(data, masks)
    except OSError as error:
        raise DataError(f"{error.filename}: {error.strerror}. Make it readable, or move it away.") from error


def _read(data: Path, masks: Path | None) -> list[LabelledFrame] | None:
    # Annotations may lie above DATA. Links stay unresolved, since the names on the way carry meaning.
    root = Path(os.path.abspath(data))  # noqa: PTH100
    pictures = layout.frame_files(root, masks)
    if len(pictures) > limits.LEARNT_PICTURES:
        raise DataError(f"There are {len(pictures):,} pictures, and the limit is {limits.LEARNT_PICTURES:,}.")
    annotations = find_annotations(root, pictures)
    if masks is None and not annotations and all(layout.folder_key(root, p) != GOOD for p in pictures):
        return None
    layout.refuse_masks_as_frames(root, pictures)

    classes = layout.folder_classes(root, pictures, annotations)
    mask_files = find_masks(masks, root, [p for p in classes if p not in annotations]) if masks else {}
    names = {picture: printable(picture.relative_to(root).as_posix()) for picture in pictures}
    planned = {picture: _shapes(picture, annotation) for picture, annotation in annotations.items()}
    _require_pixel_count(sum(shape.pixels for shapes in planned.values() for shape in shapes))
    budget, frames = _Budget(), []
    for picture in pictures:
        label, regions = classes.get(picture), Regions()
        if annotation := annotations.get(picture):
            with blaming(annotation.file):
                regions = budget.take(shape.draw() for shape in planned[picture])
            if label == GOOD and annotation.labels:
                raise _marked_though_good(picture, annotation.file)
            label = (label or _main_label(annotation, regions)) if annotation.labels else GOOD
        elif label and (mask := mask_files.get(picture)):
            regions = _masked(picture, mask, label, budget)
            if label == GOOD and regions:
                raise _marked_though_good(picture, mask)
        if label:
            frames.append(LabelledFrame(data / picture.relative_to(root), names[picture], label, regions))
    _warn(frames, names, classes, annotations, masks)
    if not frames:
        raise DataError(
            f"No picture in {data} is in good/, in a class folder or annotated. Sort or mark them."
        )
    return frames


def _main_label(annotation: Annotation, regions: Regions) -> str:
    # A picture that cannot be read has no regions to compare.
    return max(regions, key=lambda region: int(region.mask.sum())).label if regions else annotation.labels[0]


def _marked_though_good(picture: Path, file: Path) -> DataError:
    return DataError(f"{picture} is among the good parts, but {file} marks a defect on it. Move one of them.")


class _Budget:
    """A few lines of text can describe gigabytes of masks."""

    def __init__(self) -> None:
        self._pixels = 0

    def take(self, regions: Iterable[TrueRegion]) -> Regions:
        taken = []
        for region in regions:
            taken.append(region)
            self._pixels += region.mask.size
            require_region_count(len(taken))
            _require_pixel_count(self._pixels)
        return tuple(taken)


def _require_pixel_count(pixels: int) -> None:
    if pixels > limits.REGION_PIXELS:
        raise DataError(
            f"The regions' boxes cover more than the limit of {limits.REGION_PIXELS // 10**6:,} "
            "megapixels in all. Use fewer or smaller pictures."
        )


def _shapes(picture: Path, annotation: Annotation) -> tuple[Shape, ...]:
    header = read_header(picture)
    if header is None:
        return ()
    if header.turned and annotation.labels:
        raise DataError(
            f"{picture} has an EXIF orientation, so {annotation.file} may have been drawn on a turned view. "
            "Save the picture upright, without that tag."
        )
    stated = annotation.stated_size
    # labelImg states 0 x 0 where it could not read the size.
    if all(stated) and stated != header.size and not header.turned:
        raise DataError(
            f"{annotation.file} is for a picture of {stated[0]} x {stated[1]}, but {picture} is "
            f"{header.size[0]} x {header.size[1]}. Use the picture that was annotated, or annotate this one."
        )
    with blaming(annotation.file):
        return tuple(annotation.shapes(header.size))


def _masked(picture: Path, mask: Path, label: str, budget: _Budget) -> Regions:
    header = read_header(picture)
    with blaming(mask):
        return budget.take(mask_regions(mask, label, header.size)) if header else ()


def _warn(
    frames: Sequence[LabelledFrame],
    names: Mapping[Path, str],
    classes: Mapping[Path, str],
    annotations: Mapping[Path, Annotation],
    masks: Path | None,
) -> None:
    warn_of(
        [name for picture, name in names.items() if picture not in classes and picture not in annotations],
        "left out pictures that have no annotation, and are not in good/ or a class folder",
    )
    warn_of(
        [
            names[p]
            for p, annotation in annotations.items()
            if not annotation.labels and classes.get(p, GOOD) != GOOD
        ],
        "pictures in a defect's folder count as good, since their annotations are empty",
    )
    if masks or annotations:
        cause = f"a missing or all-black mask in {masks}" if masks else "no annotation"
        unmarked = [f.name for f in frames if not f.good and not f.regions and read_header(f.path)]
        warn_of(unmarked, f"defective pictures with {cause} are used without regions")
