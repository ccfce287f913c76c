"""A station's own lessons, kept as pictures, labels and rows, so that any model can be taught them."""

import hashlib
import os
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from rimsight.errors import DataError, PictureError
from rimsight.inspection.decoding import read_picture_file
from rimsight.learning.attribute_table import AttributeTable
from rimsight.learning.extraction import Sample
from rimsight.learning.teaching import Material
from rimsight.progress import say
from rimsight.updates import disk
from rimsight.updates.statements import Record

_INDEX = "lesson.json"


class _Picture(Record):
    file: str
    name: str
    label: str
    group: str


class _Table(Record):
    attributes: tuple[str, ...]
    rows: dict[str, tuple[float, ...]]


class _Index(Record):
    format: Literal[1] = 1
    table: _Table | None
    confirmed: tuple[_Picture, ...]
    followers: tuple[_Picture, ...]
    unlabelled: tuple[_Picture, ...]


def keep_lesson(lessons_dir: Path, material: Material) -> str:
    """Returns its name. It counts only once the station's state lists that."""
    folder = lessons_dir / os.urandom(6).hex()
    lessons_dir.parent.mkdir(parents=True, exist_ok=True)
    disk.make_folder(lessons_dir)
    disk.make_folder(folder)

    def kept(samples: list[Sample]) -> tuple[_Picture, ...]:
        pictures = []
        for sample in samples:
            try:
                content = read_picture_file(sample.path)
            except PictureError as error:
                say(f"Warning: left out {sample.path}: {error}.")
                continue
            copy = folder / (hashlib.sha256(content).hexdigest()[:16] + sample.path.suffix.lower())
            disk.write_whole(copy, content)
            pictures.append(
                _Picture(file=copy.name, name=sample.name, label=sample.label, group=sample.group)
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
    disk.write_whole(folder / _INDEX, index.model_dump_json(indent=1).encode())
    return folder.name


def read_lesson(folder: Path, is_new: bool) -> Material:
    """Only a new lesson's answers are checked against their pictures: a later model cuts other crops."""
    try:
        index = _Index.model_validate_json((folder / _INDEX).read_bytes())
    except (OSError, ValueError) as error:
        raise DataError(f"The lesson {folder} is missing or damaged. Restore it from a backup.") from error
    confirmed, followers, unlabelled = (
        [Sample(folder / each.file, each.name, each.label, each.group) for each in pictures]
        for pictures in (index.confirmed, index.followers, index.unlabelled)
    )
    material = Material(None, confirmed, followers, unlabelled, checks_groups=is_new)
    if index.table is None:
        return material
    rows = np.array(list(index.table.rows.values()), np.float32)
    return replace(material, table=AttributeTable(index.table.attributes, tuple(index.table.rows), rows))
