"""One part: its pictures, its heat maps, the evidence for each name, and the model that judged it."""

from urllib.parse import urlencode

from PIL import Image
from starlette.responses import Response

from rimsight.history.pictures import KeptPicture, kept_pictures
from rimsight.inspection.result import Result
from rimsight.web.pictures import Shown, as_jpeg, defects_in, heat_layer, readable
from rimsight.web.refusal import RefusalError
from rimsight.web.site import Site, Visit
from rimsight.web.teaching.defects import is_teachable

_SIDE = 1600
_HIGHEST_SEQ = 2**63 - 1
_NO_PICTURE = "The station has no readable picture of this part."
# Addresses carry the result's id, since a new journal counts from 1 again.
_LASTING = {"Cache-Control": "private, max-age=86400"}


def stored_result(site: Site, seq: int) -> Result:
    with site.history() as history:
        if seq <= _HIGHEST_SEQ and (result := history.result(seq)):
            return result
    raise RefusalError(404, f"The journal has no result {seq}. Old results make room for new ones.")


def _result(visit: Visit) -> Result:
    seq = visit.request.path_params["seq"]
    if not seq.isdecimal() or len(seq) > len(str(_HIGHEST_SEQ)):
        raise RefusalError(404, "That is not the number of a result.")
    return stored_result(visit.site, int(seq))


def _kept(visit: Visit, result: Result) -> KeptPicture:
    for kept in kept_pictures(visit.site.config.state_dir, result):
        if kept.camera == visit.asked("camera"):
            return kept
    raise RefusalError(404, _NO_PICTURE)


def _shown(result: Result, kept: KeptPicture) -> Shown | None:
    try:
        with Image.open(kept.path, formats=("JPEG", "PNG", "BMP", "TIFF")) as header:
            width, height = header.size
    except Exception:  # Pillow's parsers raise many kinds, and the Result says what is wrong
        return None
    address = f"/parts/{result.seq}/picture.jpg?{urlencode({'camera': kept.camera, 'id': result.id})}"
    return Shown(
        kept.camera, width, height, address, heat_layer(kept.margin()), defects_in(result, kept.camera)
    )


def page(visit: Visit) -> Response:
    site, result = visit.site, _result(visit)
    kept = kept_pictures(site.config.state_dir, result)
    return visit.page(
        "part",
        result=result,
        kept=kept,
        frames=[frame for each in kept if (frame := _shown(result, each))],
        teachable=[bool(kept) and is_teachable(site, result, defect) for defect in result.defects],
        labels=site.keeper.inspector.labels,
    )


def picture(visit: Visit) -> Response:
    kept = _kept(visit, result := _result(visit))
    levels = visit.site.station.recipes.levels(result.recipe, kept.camera)
    if not (frame := readable(kept.path, levels, _SIDE)):
        raise RefusalError(404, _NO_PICTURE)
    return Response(as_jpeg(frame.pixels, _SIDE), headers=_LASTING, media_type="image/jpeg")


def thumbnail(visit: Visit) -> Response:
    number = visit.asked("defect")[:4]
    if not (small := visit.site.thumbnails.of(_result(visit), int(number) if number.isdecimal() else 0)):
        raise RefusalError(404, _NO_PICTURE)
    return Response(small, headers=_LASTING, media_type="image/jpeg")


def original(visit: Visit) -> Response:
    path = _kept(visit, _result(visit)).path
    headers = {"Content-Disposition": f'attachment; filename="{path.name}"'}
    return Response(path.read_bytes(), headers=headers, media_type="application/octet-stream")
