"""Running a frame model over labelled frames."""

from dataclasses import dataclass
from pathlib import Path

from rimsight.inspection.inspector import Inspector
from rimsight.inspection.result import Result
from rimsight.inspection.runtime import ProviderChoice
from rimsight.learning.class_folders import read_class_folders
from rimsight.learning.extraction import on_all_cores, pixel_digest, samples_of_classes
from rimsight.model import layout
from rimsight.model.archive import open_model
from rimsight.model.records import read_record
from rimsight.model.trained_frames import TrainedFrames
from rimsight.vision.levels import Levels
from rimsight_export.evaluation.heading import Heading, heading_of
from rimsight_export.frames.annotations.dataset import read_frames
from rimsight_export.frames.labelled import LabelledFrame


@dataclass(frozen=True)
class Trial:
    heading: Heading
    levels: Levels
    trained_digests: frozenset[str]
    frames: list[LabelledFrame]
    results: list[Result]
    digests: list[str | None]  # None for a frame that cannot be read


def run_trial(model: Path, data: Path, masks: Path | None, provider: ProviderChoice) -> Trial:
    frames = read_frames(data, masks) or _defective_frames(data)
    with open_model(model) as file:
        inspector = Inspector(file, provider, threads=1)
        trained = read_record(file, layout.TRAINED_FRAMES, TrainedFrames)

    def result_and_digest(frame: LabelledFrame) -> tuple[Result, str | None]:
        inspection = inspector.examine(frame.path)
        return inspection.result, pixel_digest(inspection.picture.pixels) if inspection.picture else None

    outcomes = on_all_cores(result_and_digest, frames, "Inspecting")
    return Trial(
        heading=heading_of(inspector, data, len(frames)),
        levels=inspector.manifest.levels,
        trained_digests=frozenset(trained.digests),
        frames=frames,
        results=[result for result, _ in outcomes],
        digests=[digest for _, digest in outcomes],
    )


def _defective_frames(data: Path) -> list[LabelledFrame]:
    """Class folders alone would be crops to `train`, but a frame model is given frames."""
    samples = samples_of_classes(data, read_class_folders(data))
    return [LabelledFrame(sample.path, sample.name, sample.label) for sample in samples]
