"""The set-up view: regions, the model, drift and the audit log."""

from collections.abc import Callable
from functools import partial

from pydantic import ValidationError
from starlette.responses import Response

from rimsight.station.drawings import Drawing
from rimsight.station.recipes import view_in_words
from rimsight.web.pictures import shown_inline
from rimsight.web.refusal import RefusalError
from rimsight.web.site import Visit, go_to

_FRAME_SIDE = 1400
_AUDIT_ENTRIES = 30
_READINGS = 40


def page(visit: Visit) -> Response:
    site, station = visit.site, visit.site.station
    latest, recipes, inspector = station.latest, station.recipes, site.keeper.inspector
    looks = [look for look in latest.looks if look.size] if latest else []
    look = next((look for look in looks if look.camera == visit.asked("camera")), looks[0] if looks else None)
    recipe = latest.result.recipe if latest else None
    frame = look and shown_inline(look, recipes.levels(recipe, look.camera), _FRAME_SIDE)
    drawing = masks = None
    if frame and (settings := recipes.settings(recipe, frame.camera)):
        view = recipe, recipes.camera(frame.camera)
        if recipes.model_of(settings).manifest.detector:
            blank = Drawing(recipe=view[0], camera=view[1], width=frame.width, height=frame.height)
            drawn = recipes.drawings.by_view.get(view, blank)
            drawing = blank.model_copy(update={"roi": drawn.roi, "ignore": drawn.ignore})
            in_force = {"roi": settings.inspection.roi, "ignore": settings.inspection.ignore}
            masks = {kind: path.name for kind, path in in_force.items() if path and kind not in drawn.masks()}
    readings = sorted(station.drift.readings(), key=lambda reading: reading.state != "drifting")
    return visit.page(
        "setup",
        frame=frame,
        cameras=[look.camera for look in looks if look.camera],
        drawing=drawing,
        other_masks=masks,
        report=station.updater.report(),
        slots=site.keeper.state.slots,
        inspector=inspector,
        takes_updates=bool(site.keeper.roots.trusted),
        readings=readings[:_READINGS],
        entries=site.audit.newest(_AUDIT_ENTRIES) if visit.session else None,
        is_saved=visit.asked("saved"),
    )


def redraw(visit: Visit) -> Response:
    try:
        drawing = Drawing.model_validate_json(visit.form.get("drawing", ""))
    except ValidationError as error:
        cause = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise RefusalError(400, f"The drawing cannot be used: {cause}.") from None
    place = view_in_words(drawing.recipe, drawing.camera) or "station"
    files = "".join(f" {name}" for name, _ in drawing.masks().values())
    with visit.audited(
        "draw regions", f"{place}: {len(drawing.roi)} to inspect, {len(drawing.ignore)} to ignore.{files}"
    ):
        visit.site.station.recipes.redraw(drawing)
    return go_to(f"/setup?saved=1&camera={drawing.camera}")


def command_model(visit: Visit) -> Response:
    updater, keeper = visit.site.station.updater, visit.site.keeper
    commands: dict[str, Callable[[], None]] = {
        "hold updates": partial(updater.hold, True),
        "allow updates": partial(updater.hold, False),
        "approve update": updater.approve,
        "roll back": updater.roll_back,
    }
    if (action := visit.form.get("action", "")) not in commands:
        raise RefusalError(400, "There is no such command.")
    with keeper.lock:
        update = keeper.state.update
        model = update.model if update and action == "approve update" else keeper.state.current.model
        # A second tap, or a page from yesterday, must not act on another model.
        if visit.form.get("model") != model.sha256:
            raise RefusalError(
                409, "The model has changed since this page was loaded. Go back and reload it."
            )
        with visit.audited(action, str(model)):
            commands[action]()
    return go_to("/setup#model")


def relearn(visit: Visit) -> Response:
    with visit.audited("accept drift"):
        visit.site.station.drift.relearn()
    return go_to("/setup#drift")
