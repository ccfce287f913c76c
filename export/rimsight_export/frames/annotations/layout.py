"""Which files in DATA are frames, and which of its folders name a class."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from rimsight.errors import DataError
from rimsight.inspection.picture_files import pictures_under
from rimsight.learning.class_folders import by_class
from rimsight.names import GOOD, class_key
from rimsight_export.frames.annotations.masks import is_mask_name
from rimsight_export.frames.annotations.search import PICTURE_FOLDERS
from rimsight_export.frames.annotations.shapes import Annotation

_SPLITS = ("train", "training", "val", "valid", "validation", "test")
_VOC_MASK_FOLDERS = ("segmentationclass", "segmentationobject")


def frame_files(data: Path, masks: Path | None) -> list[Path]:
    pictures = [p for p in pictures_under(data) if p.parent.name.lower() not in _VOC_MASK_FOLDERS]
    if masks is None:
        return pictures
    real_masks = masks.resolve()
    if data.resolve().is_relative_to(real_masks):
        return [picture for picture in pictures if not is_mask_name(picture)]
    return [picture for picture in pictures if not picture.resolve().is_relative_to(real_masks)]


def folder_key(data: Path, picture: Path) -> str | None:
    """The class key of the subfolder of DATA that it is in. None if it lies loose."""
    first, *rest = picture.relative_to(data).parts
    return class_key(first) if rest else None


def refuse_masks_as_frames(data: Path, pictures: Sequence[Path]) -> None:
    """Else a forgotten --masks would teach the model a class of black and white pictures."""
    stems = {picture.stem.lower() for picture in pictures}
    for picture in pictures:
        if is_mask_name(picture) and picture.stem.lower().removesuffix("_mask") in stems:
            raise DataError(
                f"{picture} looks like a mask. Give its folder as --masks, or move it out of {data}."
            )


def folder_classes(
    data: Path, pictures: Sequence[Path], annotations: Mapping[Path, Annotation]
) -> dict[Path, str]:
    """The class of each picture that is in good/ or a class folder.

    A folder with annotations is a class only if some region bears its name: else it is a batch or a split.
    """
    labels = {label for annotation in annotations.values() for label in annotation.labels}
    members = defaultdict(list)
    for picture in pictures:
        if picture.parent != data:
            members[data / picture.relative_to(data).parts[0]].append(picture)

    def is_class(folder: Path) -> bool:
        key = class_key(folder.name)
        holds_a_set = key in (*PICTURE_FOLDERS, *_SPLITS) or any(p in annotations for p in members[folder])
        return key in (GOOD, *labels) or not holds_a_set

    return {p: key for key, folder in by_class(filter(is_class, members)).items() for p in members[folder]}
