"""A station's lessons as a DATA folder for the next `rimsight train`, in a zip."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path
from typing import IO
from zipfile import ZipFile

from rimsight.learning.extraction import Sample
from rimsight.learning.knowledge import Knowledge
from rimsight.learning.teaching import Material
from rimsight.model import layout
from rimsight.model.archive import open_model
from rimsight.model.records import read_record
from rimsight.names import GOOD, HARMLESS


def write_data(out: IO[bytes], lessons: Iterable[Material], model: Path) -> None:
    """`model` is the taught one, whose table has the rows that the lessons added."""
    with ZipFile(out, "w", strict_timestamps=False) as archive:
        for sample, folder in _sorted_into_classes(lessons):
            archive.write(sample.path, f"{folder}/{sample.path.name}")
        with open_model(model) as file:
            table = read_record(file, layout.knowledge(file.manifest.precisions[0]), Knowledge).table
        if table:
            text = io.StringIO()
            rows = (
                [label, *(f"{mark:g}" for mark in row)]
                for label, row in zip(table.labels, table.rows, strict=True)
            )
            csv.writer(text).writerows([["defect", *table.attributes], *rows])
            archive.writestr("attributes.csv", text.getvalue().encode("utf-8-sig"))


def _sorted_into_classes(lessons: Iterable[Material]) -> Iterable[tuple[Sample, str]]:
    """Each picture once: training refuses one that is in two classes. A file is named by its content."""
    pictures: dict[str, dict[object, Sample]] = {}
    for lesson in lessons:
        for sample in (*lesson.followers, *lesson.confirmed):
            pictures.setdefault(sample.path.name, {})[sample.box] = sample
    for places in pictures.values():
        samples = list(places.values())
        if defects := [each for each in samples if not (each.spot and each.label == HARMLESS)]:
            largest = max(defects, key=lambda each: each.spot.extent_px if each.spot else 0)
            yield largest, f"DATA/{largest.label}"
        else:
            # A frame with other findings, which nobody has looked at, may not be a good part.
            is_good = all(each.spot and each.spot.is_alone for each in samples)
            yield samples[0], f"DATA/{GOOD}" if is_good else "unsorted"
