"""`rimsight teach`: new rows, pictures and answers go in, and a new model comes out."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache
from pathlib import Path

import numpy as np

from rimsight.errors import DataError, ModelError, RimsightError
from rimsight.inspection.judging import Harmless
from rimsight.inspection.parallel import side_by_side
from rimsight.inspection.settings import InspectionSettings
from rimsight.learning.adaptation import thinned
from rimsight.learning.answers import read_answers
from rimsight.learning.attribute_table import AttributeTable, read_attribute_table
from rimsight.learning.class_folders import read_class_folders
from rimsight.learning.examples import GROUP_TRUST, Examples
from rimsight.learning.extraction import Sample, samples_of_classes, unlabelled_samples
from rimsight.learning.knowledge import Knowledge, check_class_count, check_labels
from rimsight.learning.reading import Reader, reader_of, require_default_method, view_digest
from rimsight.learning.table_update import with_rows
from rimsight.model import layout
from rimsight.model.archive import ModelFile, check_writable, open_model, write_model
from rimsight.model.manifest import Precision
from rimsight.model.records import read_optional_record, read_record, to_members
from rimsight.names import GOOD, HARMLESS
from rimsight.progress import say


@dataclass(frozen=True)
class Lesson:
    attributes: Path | None = None
    examples: Path | None = None
    answers: Path | None = None
    unlabelled: Path | None = None


@dataclass(frozen=True)
class Material:
    """A lesson, read from its files."""

    table: AttributeTable | None
    confirmed: list[Sample]
    followers: list[Sample]  # the rest of each answered group
    unlabelled: list[Sample]
    checks_groups: bool = True


def latest_confirmed(lessons: Iterable[Material]) -> list[Sample]:
    """A station names files by their content, so a later lesson about the same place overrules an earlier."""
    return list({(s.path.name, s.box): s for lesson in lessons for s in lesson.confirmed}.values())


def read_material(lesson: Lesson, settings: InspectionSettings) -> Material:
    if lesson == Lesson():
        raise DataError(
            "There is nothing to teach. Give --attributes, --examples, --answers or --unlabelled."
        )
    table = read_attribute_table(lesson.attributes) if lesson.attributes else None
    confirmed = (
        samples_of_classes(lesson.examples, read_class_folders(lesson.examples)) if lesson.examples else []
    )
    groups = read_answers(lesson.answers, view_digest(settings)) if lesson.answers else []
    confirmed += [group.samples[0] for group in groups]
    labels = {sample.label for sample in confirmed}
    check_labels({*labels, *(table.classes if table else ())})
    if GOOD in labels:
        raise DataError(f"Teaching changes only names, so it cannot learn {GOOD!r}. Train again for that.")
    followers = [sample for group in groups for sample in group.samples[1:]]
    return Material(
        table, confirmed, followers, unlabelled_samples(lesson.unlabelled) if lesson.unlabelled else []
    )


def teach_model(model: Path, out: Path, lesson: Lesson, settings: InspectionSettings) -> None:
    with open_model(model) as file:
        if out.exists() and out.samefile(model):
            raise ModelError(
                f"--out is {model} itself, and teaching never changes its input. Give a new name."
            )
        check_writable(out)
        for line in write_taught(file, [read_material(lesson, settings)], settings, out):
            say(line)
    say(f"Wrote {out}.")


def write_taught(
    file: ModelFile,
    lessons: Sequence[Material],
    settings: InspectionSettings,
    out: Path,
    on_refusal: Callable[[int, RimsightError], None] | None = None,
) -> list[str]:
    """Says what the last lesson changed. With `on_refusal`, a lesson that does not fit is left out."""
    require_default_method(file)
    before = after = {p: read_record(file, layout.knowledge(p), Knowledge) for p in file.manifest.precisions}
    reader = cache(lambda: reader_of(file, settings))
    applied = []
    for number, lesson in enumerate(lessons):
        before = after
        try:
            after = _learn(file, after, lesson, lambda samples: reader()(samples))
        except RimsightError as error:
            if on_refusal is None:
                raise
            on_refusal(number, error)
        else:
            applied.append(lesson)
    taught: dict[str, bytes] = {}
    check_class_count(after[file.manifest.precisions[0]].labels)
    for precision, fit in side_by_side(lambda p: after[p].fit(), after).items():
        taught |= to_members(layout.knowledge(precision), after[precision])
        taught |= to_members(layout.recogniser(precision), fit.recogniser)
    marked = [s.spot for s in latest_confirmed(applied) if s.spot and s.label == HARMLESS]
    if marked and file.manifest.detector:
        earlier = read_optional_record(file, layout.HARMLESS, Harmless) or Harmless((), ())
        extents, scores = zip(*((spot.extent_px, spot.score) for spot in marked), strict=True)
        taught |= to_members(layout.HARMLESS, Harmless(earlier.extents_px + extents, earlier.scores + scores))
    kept = {name: file.read(name) for name in file.manifest.members if name not in taught}
    digest = hashlib.sha256(b"".join(taught[name] for name in sorted(taught))).hexdigest()
    write_model(out, file.manifest.model_copy(update={"lessons": digest}), kept | taught)
    return list(_changes(before[file.manifest.precisions[0]], after[file.manifest.precisions[0]]))


def _learn(
    file: ModelFile, before: dict[Precision, Knowledge], lesson: Material, read: Reader
) -> dict[Precision, Knowledge]:
    known = dict(before)
    if lesson.table:
        for precision, knowledge in before.items():
            if knowledge.table is None:
                raise ModelError(
                    "This model was trained with no attribute table. Train it with --attributes."
                )
            graph = file.read(layout.attribute_map(precision))
            known[precision] = replace(knowledge, table=with_rows(knowledge.table, graph, lesson.table))
    for precision, examples in (_labelled(read, lesson) if lesson.confirmed else {}).items():
        known[precision] = known[precision].with_examples(examples)
    stream = read(lesson.unlabelled) if lesson.unlabelled else {}
    return side_by_side(lambda p: known[p].adapted_to(stream.get(p)), known)


def _labelled(read: Reader, lesson: Material) -> dict[Precision, Examples]:
    found = read(lesson.confirmed)
    for precision, examples in (read(lesson.followers) if lesson.followers else {}).items():
        examples = examples[~np.isin(examples.digests, found[precision].digests)]
        found[precision] += thinned(replace(examples, trust=examples.trust * GROUP_TRUST))
    for sample in lesson.confirmed if lesson.checks_groups else ():
        # Cameras reuse file names, so an answer may be about a picture that is gone.
        if sample.group and sample.group not in next(iter(found.values())).digests:
            raise DataError(f"{sample.name} has changed since it was grouped. Run discover again.")
    return found


def _changes(before: Knowledge, after: Knowledge) -> Iterator[str]:
    known = before.labels
    for label in sorted(after.labels - known):
        alike = get_close_matches(label, known, n=1, cutoff=0.8)
        hint = "".join(
            f" If you meant {name}, correct it and teach the original model again." for name in alike
        )
        yield f"New class: {label}.{hint}"
    (old, old_confirmed), (new, confirmed) = _counts(before.examples), _counts(after.examples)
    for label in sorted(old | new):
        if (old[label], old_confirmed[label]) != (new[label], confirmed[label]):
            gained = new[label] - old[label]
            yield f"{label}: {new[label]} examples ({gained:+}), {confirmed[label]} confirmed."


def _counts(examples: Examples) -> tuple[Counter[str], Counter[str]]:
    """For each class: all its examples, and the confirmed ones."""
    return Counter(examples.labels.tolist()), Counter(examples.labels[examples.confirmed].tolist())
