"""Defects in kept pictures, as samples to learn from."""

from rimsight.history.pictures import kept_pictures
from rimsight.inspection.inspector import Inspector
from rimsight.inspection.result import Defect, Result
from rimsight.learning.extraction import Optics, Sample, Spot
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
    spot = (
        None
        if defect.extent_px is None
        else Spot(defect.box, max(defect.extent_px, 1), is_alone, defect.score or 1.0)
    )
    for kept in kept_pictures(site.config.state_dir, result):
        if kept.camera == (defect.camera or ""):
            name, optics = f"part {result.part_id or result.seq}", _optics(site, result.recipe, kept.camera)
            return Sample(kept.path, name, label, spot=spot, optics=optics)
    return None


def _optics(site: Site, recipe: str | None, camera: str) -> Optics | None:
    """None if the station's own settings read the picture alike, and inspect all that these do."""
    view, own = site.station.recipes.settings(recipe, camera), site.config.inspection
    assert view
    its = view.inspection
    reads_alike = (its.bit_depth, its.mask) == (own.bit_depth, own.mask)
    covers = own.roi in (None, its.roi) and own.ignore in (None, its.ignore)
    return None if reads_alike and covers else Optics(its.bit_depth, its.mask)
