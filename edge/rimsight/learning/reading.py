"""Reading pictures with a model's own graphs, to teach it."""

import hashlib
from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path

from rimsight.errors import ModelError
from rimsight.inspection.decoding import load_frame
from rimsight.inspection.detector import Detector
from rimsight.inspection.engine import only_tags, start_engine
from rimsight.inspection.features import FeatureExtractor
from rimsight.inspection.judging import Area, camera_levels, camera_mask, refuse_for_crops
from rimsight.inspection.settings import InspectionSettings
from rimsight.learning.examples import Examples
from rimsight.learning.extraction import (
    NoDefectError,
    Optics,
    Sample,
    Shown,
    View,
    around_box,
    extract,
    whole_picture,
)
from rimsight.model import layout
from rimsight.model.archive import ModelFile
from rimsight.model.manifest import Manifest, Precision
from rimsight.vision.arrays import Visible
from rimsight.vision.levels import Levels
from rimsight.vision.regions import Box

Reader = Callable[[list[Sample]], dict[Precision, Examples]]


def require_default_method(file: ModelFile) -> None:
    if file.manifest.backbone is None:
        raise only_tags()
    if file.manifest.method != "default":
        raise ModelError("A model from --method paper cannot be taught. Train one with the default method.")


def strongest_defect(
    detector: Detector, levels: Levels, area: Area | None = None, mask: Visible | None = None
) -> View:
    def view(path: Path, box: Box | None) -> Shown:
        picture = load_frame(path, levels, mask)
        if box:
            return around_box(detector, picture, box)
        regions = detector.detect(picture, area.cells(picture) if area else None).regions
        if not regions:
            raise NoDefectError
        return around_box(detector, picture, regions[0].box)

    return view


def view_of(
    manifest: Manifest, features: FeatureExtractor, detector: Detector | None, settings: InspectionSettings
) -> View:
    """What a picture shows the recogniser: all of a crop, or the strongest defect of a whole frame."""
    levels = camera_levels(settings, manifest.levels)
    if detector:
        return strongest_defect(detector, levels, Area(settings, detector), camera_mask(settings))
    refuse_for_crops(settings)
    return whole_picture(levels, features, camera_mask(settings))


def view_by_optics(
    samples: Iterable[Sample], view_with: Callable[[InspectionSettings], View], settings: InspectionSettings
) -> View:
    """Reads each picture as its own camera does. `settings` are for those that name no optics."""
    optics_of = {sample.path: sample.optics for sample in samples}

    @cache
    def view(optics: Optics | None) -> View:
        if optics is None:
            return view_with(settings)
        return view_with(InspectionSettings.model_construct(bit_depth=optics.bit_depth, mask=optics.mask))

    return lambda path, box: view(optics_of[path])(path, box)


def view_digest(settings: InspectionSettings) -> str:
    """Of the settings that decide which defect a frame shows. Empty if there are none."""
    roi, ignore, mask = (
        path and hashlib.sha256(path.read_bytes()).hexdigest()
        for path in (settings.roi, settings.ignore, settings.mask)
    )
    deciding = [roi, ignore, settings.bit_depth, *filter(None, [mask])]
    return hashlib.sha256(repr(deciding).encode()).hexdigest()[:16] if any(deciding) else ""


def reader_of(file: ModelFile, settings: InspectionSettings) -> Reader:
    if (backbone := file.manifest.backbone) is None:
        raise only_tags()
    extractors = {
        precision: FeatureExtractor(file.read(layout.backbone(precision)), backbone, threads=1)
        for precision in file.manifest.precisions
    }
    detector = start_engine(file, "auto", threads=1).detector if file.manifest.detector else None
    view_with = partial(view_of, file.manifest, next(iter(extractors.values())), detector)
    return lambda samples: extract(samples, extractors, view_by_optics(samples, view_with, settings))
