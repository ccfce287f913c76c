"""`rimsight teach`: new rows, pictures and answers go in, and a new model comes out."""

import hashlib
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from rimsight.errors import DataError, ModelError
from rimsight.inspection.features import FeatureExtractor
from rimsight.learning.adaptation import thinned
from rimsight.learning.answers import read_answers
from rimsight.learning.attribute_table import read_attribute_table
from rimsight.learning.class_folders import read_class_folders
from rimsight.learning.examples import GROUP_TRUST, Examples
from rimsight.learning.extraction import Sample, extract, samples_of_classes, unlabelled_samples
from rimsight.learning.knowledge import Knowledge, check_labels
from rimsight.learning.names import GOOD
from rimsight.learning.table_update import with_rows
from rimsight.model import layout
from rimsight.model.archive import ModelFile, check_writable, open_model, write_model
from rimsight.model.manifest import Precision
from rimsight.model.records import read_record, to_members
from rimsight.progress import say
from rimsight.vision.recogniser import Recogniser


@dataclass(frozen=True)
class Lesson:
    attributes: Path | None = None
    examples: Path | None = None
    answers: Path | None = None
    unlabelled: Path | None = None


def teach_model(model: Path, out: Path, lesson: Lesson) -> None:
    if lesson == Lesson():
        raise DataError(
            "There is nothing to teach. Give --attributes, --examples, --answers or --unlabelled."
        )
    with open_model(model) as file:
        if out.exists() and out.samefile(model):
            raise ModelError(
                f"--out is {model} itself, and teaching never changes its input. Give a new name."
            )
        check_writable(out)
        require_default_method(file)
        taught: dict[str, bytes] = {}
        recognisers = []
        for precision, knowledge in _learn(file, lesson).items():
            recognisers.append(knowledge.fit().recogniser)
            taught |= to_members(layout.knowledge(precision), knowledge)
            taught |= to_members(layout.recogniser(precision), recognisers[-1])
        kept = {name: file.read(name) for name in file.manifest.members if name not in taught}
        before = read_record(file, layout.recogniser(file.manifest.precisions[0]), Recogniser)
    lessons = hashlib.sha256(b"".join(taught[name] for name in sorted(taught))).hexdigest()
    write_model(out, file.manifest.model_copy(update={"lessons": lessons}), kept | taught)
    _report(before, recognisers[0], adapted=lesson.unlabelled is not None)
    say(f"Wrote {out}.")


def require_default_method(file: ModelFile) -> None:
    if file.manifest.method != "default":
        raise ModelError("A model from --method paper cannot be taught. Train one with the default method.")


def _learn(file: ModelFile, lesson: Lesson) -> dict[Precision, Knowledge]:
    known = {p: read_record(file, layout.knowledge(p), Knowledge) for p in file.manifest.precisions}
    if lesson.attributes:
        table = read_attribute_table(lesson.attributes)
        check_labels(set(table.classes))
        for precision, knowledge in known.items():
            if knowledge.table is None:
                raise ModelError(
                    "This model was trained with no attribute table. Train it with --attributes."
                )
            graph = file.read(layout.attribute_map(precision))
            known[precision] = replace(knowledge, table=with_rows(knowledge.table, graph, table))
    for precision, examples in _labelled(file, lesson).items():
        known[precision] = known[precision].with_examples(examples)
    stream = _features(file, unlabelled_samples(lesson.unlabelled)) if lesson.unlabelled else {}
    return {precision: knowledge.adapted_to(stream.get(precision)) for precision, knowledge in known.items()}


def _labelled(file: ModelFile, lesson: Lesson) -> dict[Precision, Examples]:
    confirmed = (
        samples_of_classes(lesson.examples, read_class_folders(lesson.examples)) if lesson.examples else []
    )
    groups = read_answers(lesson.answers) if lesson.answers else []
    confirmed += [group.samples[0] for group in groups]
    followers = [sample for group in groups for sample in group.samples[1:]]
    labels = {sample.label for sample in confirmed}
    check_labels(labels)
    if GOOD in labels:
        raise DataError(
            f"This model names defect crops, and cannot learn {GOOD!r}. Leave those pictures out."
        )
    if not confirmed:
        return {}
    found = _features(file, confirmed)
    for precision, examples in (_features(file, followers) if followers else {}).items():
        examples = examples[~np.isin(examples.digests, found[precision].digests)]
        found[precision] += thinned(replace(examples, trust=examples.trust * GROUP_TRUST))
    for group in groups:
        group.require_unchanged(next(iter(found.values())))
    return found


def _features(file: ModelFile, samples: list[Sample]) -> dict[Precision, Examples]:
    extractors = {
        precision: FeatureExtractor(
            file.read(layout.backbone(precision)), file.manifest.backbone.pooling, threads=1
        )
        for precision in file.manifest.precisions
    }
    return extract(samples, extractors, file.manifest.levels)


def _report(before: Recogniser, after: Recogniser, adapted: bool) -> None:
    for label in sorted(set(after.labels) - set(before.labels)):
        alike = get_close_matches(label, before.labels, n=1, cutoff=0.8)
        say(
            f"New class: {label}."
            + "".join(f" If you meant {name}, correct it and teach again." for name in alike)
        )
    gained = len(after.example_names) - len(before.example_names)
    say(f"The model has {len(after.labels)} classes and {len(after.example_names)} examples ({gained:+}).")
    if adapted:
        say(f"Adapted classes: {', '.join(after.adapted) or 'none'}.")
