"""A station's own lessons, kept as pictures, labels and rows, so that any model can be taught them."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from rimsight.errors import DataError
from rimsight.inspection.decoding import load_samples, read_picture_file
from rimsight.learning.attribute_table import AttributeTable
from rimsight.learning.extraction import Optics, Sample, Spot, read_each
from rimsight.learning.teaching import Material
from rimsight.updates import disk
from rimsight.updates.ownership import as_owner_of
from rimsight.updates.statements import Record

_INDEX = "lesson.json"


class _Picture(Record):
    file: str
    name: str
    label: str
    group: str
    spot: Spot | None = None  # since format 2
    optics: Optics | None = None  # the same; its mask is a file in the lesson's folder


class _Table(Record):
    attributes: tuple[str, ...]
    rows: dict[str, tuple[float, ...]]


class _Index(Record):
    format: Literal[1, 2] = 2
    table: _Table | None
    confirmed: tuple[_Picture, ...]
    followers: tuple[_Picture, ...]
    unlabelled: tuple[_Picture, ...]


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def write_lesson(folder: Path, material: Material) -> None:
    def write(path: Path, content: bytes) -> None:
        with as_owner_of(folder):
            disk.write_whole(path, content)

    def copied(path: Path) -> str:
        content = read_picture_file(path)
        name = _digest(content) + path.suffix.lower()
        write(folder / name, content)
        return name

    def kept(samples: list[Sample]) -> tuple[_Picture, ...]:
        if not samples:
            return ()
        pictures = []
        # Kept as a confirmed reject, a picture that no model can decode would hold up every update.
        usable = read_each(lambda each: load_samples(each.path).width, samples, "Reading pictures")
        for sample, _ in usable:
            optics = sample.optics
            if optics and optics.mask:
                optics = replace(optics, mask=Path(copied(optics.mask)))
            pictures.append(
                _Picture(
                    file=copied(sample.path),
                    name=sample.name,
                    label=sample.label,
                    group=sample.group,
                    spot=sample.spot,
                    optics=optics,
                )
            )
        return tuple(pictures)

    table = material.table
    index = _Index(
        table=table
        and _Table(
            attributes=table.attributes, rows=dict(zip(table.classes, table.rows.tolist(), strict=True))
        ),
        confirmed=kept(material.confirmed),
        followers=kept(material.followers),
        unlabelled=kept(material.unlabelled),
    )
    write(folder / _INDEX, index.model_dump_json(indent=1).encode())


def written_at(folder: Path) -> float:
    return (folder / _INDEX).stat().st_mtime


def _sample(folder: Path, picture: _Picture) -> Sample:
    optics = picture.optics and replace(
        picture.optics, mask=picture.optics.mask and folder / picture.optics.mask
    )
    return Sample(
        folder / picture.file, picture.name, picture.label, picture.group, True, picture.spot, optics
    )


def read_lesson(folder: Path, is_new: bool) -> Material:
    """Only a new lesson's answers are checked against their pictures: a later model cuts other crops."""
    try:
        index = _Index.model_validate_json((folder / _INDEX).read_bytes())
        for each in (*index.confirmed, *index.followers, *index.unlabelled):
            # Teaching would only warn of a picture that has decayed, and leave it out.
            mask = each.optics.mask if each.optics else None
            for name in (each.file, mask) if mask else (each.file,):
                if not str(name).startswith(_digest((folder / name).read_bytes())):
                    raise ValueError(name)
    except (FileNotFoundError, ValueError):
        raise DataError(f"{folder} is missing or damaged. Restore it from a backup.") from None
    confirmed, followers, unlabelled = (
        [_sample(folder, each) for each in pictures]
        for pictures in (index.confirmed, index.followers, index.unlabelled)
    )
    material = Material(None, confirmed, followers, unlabelled, checks_groups=is_new)
    if index.table is None:
        return material
    rows = np.array(list(index.table.rows.values()), np.float32)
    return replace(material, table=AttributeTable(index.table.attributes, tuple(index.table.rows), rows))
