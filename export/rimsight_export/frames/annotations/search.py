"""Which annotation belongs to which picture."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PureWindowsPath

from rimsight.errors import DataError
from rimsight.inspection.picture_files import Listings
from rimsight.names import GOOD, class_key, file_key
from rimsight_export.frames.annotations.coco import read_coco
from rimsight_export.frames.annotations.files import blaming
from rimsight_export.frames.annotations.labelme import read_labelme
from rimsight_export.frames.annotations.shapes import Annotation
from rimsight_export.frames.annotations.voc import read_voc
from rimsight_export.frames.annotations.warning import warn_of
from rimsight_export.frames.annotations.yolo import NAME_FILES, YoloReader

PICTURE_FOLDERS = ("images", "jpegimages")
_ANNOTATION_FOLDERS = ("labels", "annotations")


def find_annotations(data: Path, pictures: Sequence[Path]) -> dict[Path, Annotation]:
    """The annotation of each picture that has one. Paths are absolute."""
    listings = Listings()
    own = list(_own_files(data, pictures, listings))
    listed = _coco_entries(data, pictures, listings, {annotation.file for _, annotation in own})
    found: dict[Path, Annotation] = {}
    for picture, annotation in (*own, *listed):
        if found.setdefault(picture, annotation) is not annotation:
            raise DataError(
                f"{picture} is annotated twice: in {found[picture].file} and in {annotation.file}. Keep one."
            )
    return found


def _own_files(data: Path, pictures: Sequence[Path], listings: Listings) -> Iterator[tuple[Path, Annotation]]:
    readers: dict[str, Callable[[Path], Annotation | None]] = {
        ".json": read_labelme,
        ".xml": read_voc,
        ".txt": YoloReader(data, listings),
    }
    folders = {parent: [parent, *_twins(parent, listings)] for parent in {p.parent for p in pictures}}
    owners: dict[Path, Path] = {}
    for picture in pictures:
        for folder in folders[picture.parent]:
            for suffix, read in readers.items():
                file = listings[folder].get(file_key(picture.stem) + suffix)
                if file is None or file.name.lower() in NAME_FILES:
                    continue
                with blaming(file):
                    annotation = read(file)
                if annotation is None:
                    continue
                if owners.setdefault(file, picture) != picture:
                    raise DataError(f"{file} fits both {owners[file]} and {picture}. Rename or remove one.")
                yield picture, annotation


def _twins(folder: Path, listings: Listings) -> list[Path]:
    """For images/train, these are labels/train and images/train/labels, and the same with annotations."""
    root = next((f for f in (folder, *folder.parents) if f.name.lower() in PICTURE_FOLDERS), None)
    inner = list(filter(None, map(listings[folder].get, _ANNOTATION_FOLDERS)))
    if root is None:
        return inner
    outer = filter(None, map(listings[root.parent].get, _ANNOTATION_FOLDERS))
    return inner + [twin / folder.relative_to(root) for twin in outer]


def _coco_entries(
    data: Path, pictures: Sequence[Path], listings: Listings, taken: set[Path]
) -> Iterator[tuple[Path, Annotation]]:
    by_name = defaultdict(list)
    for picture in pictures:
        by_name[file_key(picture.name)].append(picture)
    folders = {f for parent in {p.parent for p in pictures} for f in (parent, *parent.parents)}
    folders = {folder for folder in folders if folder.is_relative_to(data)}
    folders |= {inner for folder in folders if (inner := listings[folder].get("annotations"))}
    files = {file for folder in folders for name, file in listings[folder].items() if name.endswith(".json")}
    for file in sorted(files - taken):
        with blaming(file):
            entries = read_coco(file)
        missing = []
        for name, annotation in entries:
            # A Windows path splits at either slash.
            stated = PureWindowsPath(file_key(name))
            if namesakes := by_name.get(stated.name):
                yield _meant(stated, namesakes, file), annotation
            else:
                missing.append(name)
        warn_of(missing, f"pictures that {file} lists are not in {data}")


def _meant(stated: PureWindowsPath, namesakes: list[Path], file: Path) -> Path:
    """The one whose path ends most like `stated`; then outside good/, near the file, in a split it names."""

    def likeness(picture: Path) -> tuple[int, bool, int, bool]:
        ending = zip(reversed(stated.parts), reversed(picture.parts), strict=False)
        nearness = sum(picture.is_relative_to(folder) for folder in file.parents)
        named = picture.parent.name.lower() in file.stem.lower().split("_")
        return (
            sum(a == file_key(b) for a, b in ending),
            class_key(picture.parent.name) != GOOD,
            nearness,
            named,
        )

    best, *others = sorted(namesakes, key=likeness, reverse=True)
    if others and likeness(others[0]) == likeness(best):
        raise DataError(f"{file} lists {stated.name}, which may be {best} or {others[0]}. Add its folder.")
    return best
