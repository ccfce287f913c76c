"""Logging in and out."""

import re

from starlette.responses import Response

from rimsight.web.refusal import RefusalError
from rimsight.web.sessions import SESSION_SECONDS
from rimsight.web.site import Visit, go_to

_PANEL_SECONDS = 400 * 86_400  # the longest that browsers keep a cookie
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")


def page(visit: Visit, refusal: RefusalError | None = None) -> Response:
    wanted = visit.form.get("next") or visit.asked("next")
    status = refusal.status if refusal else 200
    return visit.page("login", status, next=wanted, refusal=refusal, has_users=bool(visit.site.users.all()))


def log_in(visit: Visit) -> Response:
    site, form = visit.site, visit.form
    try:
        session = site.sessions.log_in(form.get("name", ""), form.get("password", ""), visit.client)
    except RefusalError as refusal:
        return page(visit, refusal)
    response = go_to(wanted if _OWN_PATH.fullmatch(wanted := form.get("next", "")) else "/")
    response.set_cookie(
        site.cookie,
        session.token,
        max_age=SESSION_SECONDS if session.user.may_change else _PANEL_SECONDS,
        secure=bool(site.config.web.cert_file) or not site.config.web.is_local,
        httponly=True,
        samesite="lax",
    )
    return response


def log_out(visit: Visit) -> Response:
    if visit.session:
        visit.site.sessions.log_out(visit.session)
    response = go_to("/")
    response.delete_cookie(visit.site.cookie)
    return response
