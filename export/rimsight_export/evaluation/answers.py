"""What a model answers for each labelled picture."""

from dataclasses import dataclass
from pathlib import Path

from rimsight.inspection.inspector import Inspector
from rimsight.inspection.runtime import ProviderChoice
from rimsight.learning.class_folders import read_class_folders
from rimsight.learning.examples import Examples
from rimsight.learning.extraction import Sample, on_all_cores, pixel_digest, samples_of_classes, whole_picture
from rimsight.model import layout
from rimsight.model.archive import open_model
from rimsight.model.records import read_record
from rimsight.vision.arrays import Floats
from rimsight.vision.naming import UNKNOWN, Basis, Naming
from rimsight.vision.prototypes import PrototypeRecogniser
from rimsight.vision.recogniser import Recogniser


@dataclass(frozen=True)
class Answer:
    sample: Sample
    naming: Naming
    expected: str  # the folder's class, or `unknown` if the model has no such class
    features: Floats
    digest: str

    @property
    def right(self) -> bool:
        return self.naming.label == self.expected


@dataclass(frozen=True)
class Failure:
    sample: Sample
    reason: str


@dataclass(frozen=True)
class Answers:
    data: Path
    inspector: Inspector
    learnt: Examples
    bases: dict[str, Basis]  # of every class that the model knows
    named: list[Answer]
    failed: list[Failure]

    @property
    def unseen(self) -> list[str]:
        return [label for label, basis in self.bases.items() if basis != "seen"]


def collect_answers(model: Path, data: Path, provider: ProviderChoice) -> Answers:
    samples = samples_of_classes(data, read_class_folders(data))
    with open_model(model) as file:
        inspector = Inspector(file, provider, threads=1)
        bases = class_bases(inspector.engine.recogniser)
        learnt = read_record(file, f"{layout.knowledge(inspector.precision)}/examples", Examples)
    as_learnt = whole_picture(inspector.levels, inspector.engine.features)

    def answer(sample: Sample) -> Answer | Failure:
        inspection = inspector.examine(sample.path)
        picture, recognition = inspection.picture, inspection.recognition
        if picture is None or recognition is None:
            return Failure(sample, inspection.result.error or "")
        expected = sample.label if sample.label in bases else UNKNOWN
        # A tagger may have a JPEG decoded larger than it was for learning, which would change its digest.
        pixels = as_learnt(sample.path, None)[0] if inspector.manifest.tagger else picture.pixels
        return Answer(sample, recognition.naming, expected, recognition.features, pixel_digest(pixels))

    outcomes = on_all_cores(answer, samples, "Inspecting")
    named = [outcome for outcome in outcomes if isinstance(outcome, Answer)]
    failed = [outcome for outcome in outcomes if isinstance(outcome, Failure)]
    return Answers(data, inspector, learnt, bases, named, failed)


def class_bases(recogniser: Recogniser | PrototypeRecogniser) -> dict[str, Basis]:
    if isinstance(recogniser, PrototypeRecogniser):
        return dict(zip(recogniser.labels, recogniser.bases, strict=True))
    with_examples = set(recogniser.gallery.classes.tolist())
    return {
        label: "adapted" if label in recogniser.adapted else "seen" if index in with_examples else "described"
        for index, label in enumerate(recogniser.labels)
    }
