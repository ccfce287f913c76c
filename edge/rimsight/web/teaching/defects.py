"""Defects in kept pictures, as samples to learn from."""

from rimsight.history.pictures import kept_pictures
from rimsight.inspection.inspector import Inspector
from rimsight.inspection.result import Defect, Result
from rimsight.learning.extraction import Sample, Spot
from rimsight.web.site import Site


def can_learn(inspector: Inspector) -> bool:
    return inspector.manifest.backbone is not None and inspector.manifest.method == "default"


def is_teachable(site: Site, result: Result, defect: Defect) -> bool:
    """Lessons reach only the station's own model."""
    view, inspector = site.station.recipes.settings(result.recipe, defect.camera or ""), site.keeper.inspector
    is_same_kind = (defect.extent_px is None) == (inspector.manifest.detector is None)
    return can_learn(inspector) and is_same_kind and view is not None and view.model is None


def sample_of(site: Site, result: Result, number: int, label: str = "") -> Sample | None:
    """None if it cannot be taught, or its picture is gone."""
    if number >= len(result.defects) or not is_teachable(site, result, defect := result.defects[number]):
        return None
    is_alone = sum(other.camera == defect.camera for other in result.defects) == 1
    spot = None if defect.extent_px is None else Spot(defect.box, max(defect.extent_px, 1), is_alone)
    for kept in kept_pictures(site.config.state_dir, result):
        if kept.camera == (defect.camera or ""):
            return Sample(kept.path, f"part {result.part_id or result.seq}", label, spot=spot)
    return None
