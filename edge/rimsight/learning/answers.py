"""The files between `discover` and `teach`: groups.json for the program, and answers.csv for a person."""

import csv
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from rimsight.errors import DataError, TableError
from rimsight.inspection.result import printable
from rimsight.learning.extraction import Sample
from rimsight.learning.marks import mark_value
from rimsight.learning.rows import Row
from rimsight.learning.spreadsheet import read_from_header
from rimsight.names import class_key
from rimsight.vision.naming import UNKNOWN

GROUPS_FILE = "groups.json"
ANSWERS_FILE = "answers.csv"
_NO_ANSWERS = ("", UNKNOWN, "n_a")
_WHOLE_NUMBER = re.compile(r"(\d+)(?:[.,]0+)?")
_ESCAPED_BYTE = re.compile(r"\\u(dc[89a-f][0-9a-f])")


class Group(BaseModel):
    number: int
    suggestion: str
    digest: str = Field(description="Of the picture to confirm.")
    pictures: list[str] = Field(
        min_length=1, description="Within the folder; the one to confirm comes first."
    )


class Groups(BaseModel):
    format: Literal[1] = 1
    folder: str = Field(description="Absolute, or relative to this file.")
    view: str = Field(default="", description="A digest of the masks and bit depth that were given.")
    groups: list[Group]


@dataclass(frozen=True)
class AnsweredGroup:
    samples: list[Sample]  # the confirmed picture comes first, and its digest is each one's group


@dataclass(frozen=True)
class _Answer:
    label: str
    picture: str  # empty if the form does not say


def path_within(folder: Path, name: str) -> Path:
    """Undoes `printable`, for names that are not UTF-8."""
    return folder / _ESCAPED_BYTE.sub(lambda escape: chr(int(escape[1], 16)), name)


def write_questions(out: Path, folder: Path, groups: Sequence[Group], view: str = "") -> None:
    relative = printable(os.path.relpath(folder.resolve(), out.resolve()))
    listing = Groups(folder=relative, view=view, groups=list(groups))
    (out / GROUPS_FILE).write_text(listing.model_dump_json(indent=1), encoding="utf-8")
    with (out / ANSWERS_FILE).open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.writer(file)
        writer.writerow(["group", "pictures", "picture", "suggestion", "label"])
        for group in groups:
            # A spreadsheet would run a name that starts with = as a formula.
            writer.writerow(
                [group.number, len(group.pictures), f"./{group.pictures[0]}", group.suggestion, ""]
            )


def read_answers(path: Path, view: str = "") -> list[AnsweredGroup]:
    """The groups that were given a label."""
    path = path / ANSWERS_FILE if path.is_dir() else path
    answers = _read_form(path)
    if not answers:
        raise TableError(f"{path} has no answers. Type a class in the label column of some group.")
    try:
        listing = Groups.model_validate_json((path.parent / GROUPS_FILE).read_bytes())
    except (OSError, ValidationError) as error:
        raise DataError(
            f"{GROUPS_FILE} is missing or damaged beside {path}. Keep the answers where discover wrote them."
        ) from error
    if listing.view != view:
        # Another defect of each frame could take its group's label.
        raise DataError(
            f"The groups of {path} were made with another --roi, --ignore, --mask or --bit-depth. "
            "Give teach the same ones as discover."
        )
    groups = {str(group.number): group for group in listing.groups}
    if strays := [number for number in answers if number not in groups]:
        raise TableError(f"{path}: there is no group {strays[0]!r}. Use the numbers on the contact sheet.")
    for number, answer in answers.items():
        if answer.picture and class_key(answer.picture) != class_key(groups[number].pictures[0]):
            raise TableError(
                f"{path} shows {answer.picture} for group {number}, but {GROUPS_FILE} has "
                f"{groups[number].pictures[0]}. Fill in the form that the last discover wrote."
            )
    folder = path_within(path.parent, listing.folder)
    return [
        AnsweredGroup(
            [
                Sample(path_within(folder, name), name, answers[number].label, group.digest)
                for name in group.pictures
            ]
        )
        for number, group in groups.items()
        if number in answers
    ]


def read_labels(path: Path) -> dict[str, str]:
    """Class keys by group number. A blank label, `?`, `n/a` and `unknown` are no answer."""
    return {number: answer.label for number, answer in _read_form(path).items()}


def _read_form(path: Path) -> dict[str, _Answer]:
    try:
        if rows := read_from_header(path, lambda row: {"group", "label"} <= _columns(row).keys()):
            return _answers(rows[0], rows[1:])
        raise TableError("it has no columns called group and label. Keep the header that discover wrote.")
    except TableError as error:
        raise TableError(f"{path}: {error}") from error


def _columns(header: Row) -> dict[str, int]:
    return {class_key(text): column for column, text in header.cells.items()}


def _answers(header: Row, rows: list[Row]) -> dict[str, _Answer]:
    columns = _columns(header)
    answers: dict[str, _Answer] = {}
    for row in rows:
        if max(row.cells) > max(header.cells):
            raise TableError(f"line {row.line} has more cells than the header. Remove the extra separator.")
        if _is_yes_or_no(label := row.name(columns["label"])):
            raise TableError(
                f"line {row.line} has {label!r} for a label. Type the class's name, also to accept "
                "a suggestion, or leave it blank."
            )
        answer = _Answer(class_key(label), row.shown(columns.get("picture", -1)))
        if answer.label in _NO_ANSWERS:
            continue
        if not (whole := _WHOLE_NUMBER.fullmatch(row.shown(columns["group"]))):
            raise TableError(
                f"{row.quote(columns['group'])} is no group. Use the numbers on the contact sheet."
            )
        number = whole[1]
        if answers.setdefault(number, answer).label != answer.label:
            raise TableError(f"line {row.line} gives group {number} a second label. Keep one.")
    return answers


def _is_yes_or_no(text: str) -> bool:
    """A number may be a class's code, and a dash is no answer."""
    value = 1 if class_key(text) in ("ok", "okay") else mark_value(text)
    return value is not None and (text.isalpha() or (value > 0 and not class_key(text)))
