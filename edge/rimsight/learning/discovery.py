"""`rimsight discover`: grouping the defects that no confirmed example explains."""

import shlex
from collections import Counter
from pathlib import Path

import numpy as np

from rimsight.errors import DataError
from rimsight.inspection.engine import start_engine
from rimsight.inspection.settings import InspectionSettings
from rimsight.learning.answers import ANSWERS_FILE, GROUPS_FILE, Group, read_labels, write_questions
from rimsight.learning.contact_sheet import write_contact_sheet
from rimsight.learning.examples import Examples
from rimsight.learning.extraction import extract, unlabelled_samples
from rimsight.learning.grouping import appearance, merge_alike, most_typical_first, split_into_groups
from rimsight.learning.knowledge import without_repeats
from rimsight.learning.reading import require_default_method, view_digest, view_of
from rimsight.model.archive import open_model
from rimsight.progress import say
from rimsight.vision.naming import UNKNOWN
from rimsight.vision.recogniser import Recogniser

SHEET_FILE = "sheet.png"
_MOST_GROUPS = 24
_PICTURES_PER_GROUP = 4
_SAME_GROUP = 0.6  # stricter than adaptation: a question more costs less than a mixed group


def discover_groups(
    model: Path, folder: Path, out: Path, count: int | None, settings: InspectionSettings
) -> list[Group]:
    """Writes the contact sheet and the form for the answers, if there is anything to ask."""
    if (out / ANSWERS_FILE).exists() and read_labels(out / ANSWERS_FILE):
        raise DataError(f"{out / ANSWERS_FILE} holds answers, which would be lost. Give another --out.")
    samples = [sample for sample in unlabelled_samples(folder) if not _is_contact_sheet(sample.path)]
    if not samples:
        raise DataError(f"{folder} holds only a contact sheet. Give the folder of the pictures.")
    with open_model(model) as file:
        require_default_method(file)
        engine = start_engine(file, "auto", threads=1)
    assert isinstance(engine.recogniser, Recogniser)
    view = view_of(file.manifest, engine.features, engine.detector, settings)
    pictures = extract(samples, {engine.precision: engine.features}, view).get(engine.precision)
    groups = find_groups(engine.recogniser, without_repeats(pictures), count) if pictures else []
    if not groups:
        say("No picture shows an unrecognised defect, so there is nothing to confirm.")
        for name in (SHEET_FILE, ANSWERS_FILE, GROUPS_FILE) if (out / GROUPS_FILE).exists() else ():
            (out / name).unlink(missing_ok=True)
        return groups
    out.mkdir(parents=True, exist_ok=True)
    write_contact_sheet(out / SHEET_FILE, folder, groups, view)
    write_questions(out, folder, groups, view_digest(settings))
    say(f"Look at {out / SHEET_FILE}, and fill in the label column of {out / ANSWERS_FILE}. Then run:")
    given = settings.model_dump(exclude_defaults=True)
    options = [word for key, value in given.items() for word in (f"--{key.replace('_', '-')}", value)]
    command = ["rimsight", "teach", model, "--answers", out / ANSWERS_FILE, *options, "--out", "NEW.rsm"]
    say(f"  {shlex.join(map(str, command))}")
    return groups


def _is_contact_sheet(path: Path) -> bool:
    return path.name == SHEET_FILE and path.with_name(GROUPS_FILE).exists()


def find_groups(recogniser: Recogniser, pictures: Examples, count: int | None) -> list[Group]:
    """Largest first. With no `count`, as many as look different."""
    namings = [recogniser.name(features) for features in pictures.features]
    open_rows = np.flatnonzero([naming.basis != "seen" for naming in namings])
    if not len(open_rows):
        return []
    points = appearance(recogniser, pictures.features[open_rows])
    numbers = split_into_groups(points, count or min(len(points) // _PICTURES_PER_GROUP + 2, _MOST_GROUPS))
    if count is None:
        numbers = merge_alike(points, numbers, _SAME_GROUP)
    groups: list[Group] = []
    for number in np.argsort(-np.bincount(numbers), kind="stable"):
        rows = open_rows[numbers == number][most_typical_first(points[numbers == number])]
        guess = Counter(namings[row].label for row in rows).most_common(1)[0][0]
        groups.append(
            Group(
                number=len(groups) + 1,
                suggestion="" if guess == UNKNOWN else guess,
                digest=pictures.digests[rows[0]],
                pictures=pictures.names[rows].tolist(),
            )
        )
    return groups
