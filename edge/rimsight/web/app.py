"""Every address of the page, and who may use it."""

from collections.abc import Callable
from enum import Enum, auto
from urllib.parse import urlencode

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from rimsight import limits
from rimsight.errors import JournalError, RimsightError
from rimsight.station.daemon import Station
from rimsight.web.guard import Guard
from rimsight.web.refusal import RefusalError
from rimsight.web.sessions import is_same
from rimsight.web.site import Site, Visit, go_to
from rimsight.web.views import history, login, monitoring, part, setup
from rimsight.web.views.live import LiveView
from rimsight.web.views.review import ReviewView

Handler = Callable[[Visit], Response]


class Access(Enum):
    ANYONE = auto()
    READ = auto()
    MONITOR = auto()  # as READ, and also by HTTP Basic
    CHANGE = auto()


def route_table(live: LiveView, review: ReviewView) -> list[tuple[str, str, Access, Handler]]:
    return [
        ("GET", "/", Access.READ, live.page),
        ("GET", "/live.json", Access.READ, live.changes),
        ("GET", "/history", Access.READ, history.page),
        ("GET", "/history.csv", Access.READ, history.export),
        ("GET", "/parts/{seq}", Access.READ, part.page),
        ("GET", "/parts/{seq}/picture.jpg", Access.READ, part.picture),
        ("GET", "/parts/{seq}/thumbnail.jpg", Access.READ, part.thumbnail),
        ("GET", "/parts/{seq}/original", Access.READ, part.original),
        ("GET", "/review", Access.READ, review.page),
        ("GET", "/review/lessons.zip", Access.READ, review.export),
        ("GET", "/review/lesson", Access.READ, review.proposal),
        ("POST", "/review/name", Access.CHANGE, review.name),
        ("POST", "/review/describe", Access.CHANGE, review.describe),
        ("POST", "/review/undo", Access.CHANGE, review.undo),
        ("POST", "/review/apply", Access.CHANGE, review.apply),
        ("POST", "/review/discard", Access.CHANGE, review.discard),
        ("GET", "/setup", Access.READ, setup.page),
        ("POST", "/setup/regions", Access.CHANGE, setup.redraw),
        ("POST", "/setup/model", Access.CHANGE, setup.command_model),
        ("POST", "/setup/drift", Access.CHANGE, setup.relearn),
        ("GET", "/login", Access.ANYONE, login.page),
        ("POST", "/login", Access.ANYONE, login.log_in),
        ("POST", "/logout", Access.ANYONE, login.log_out),
        ("GET", "/metrics", Access.MONITOR, monitoring.metrics),
        ("GET", "/healthz", Access.MONITOR, monitoring.healthz),
    ]


def build_app(station: Station, port: int) -> ASGIApp:
    site = Site(station, port)
    routes = [_route(site, *row) for row in route_table(LiveView(site), ReviewView(site))]
    static = Mount("/static", StaticFiles(packages=[("rimsight.web", "static")]))
    return Guard(Starlette(routes=[*routes, static]), site.config.web)


def _route(site: Site, method: str, path: str, access: Access, handler: Handler) -> Route:
    async def endpoint(request: Request) -> Response:
        body = bytearray()
        try:
            async for chunk in request.stream():
                body += chunk
                if len(body) > limits.FORM_BYTES:
                    return PlainTextResponse(f"The limit for a form is {limits.FORM_BYTES:,} bytes.", 413)
        except ClientDisconnect:
            return Response(status_code=400)
        return await run_in_threadpool(_answer, site, request, QueryParams(bytes(body)), access, handler)

    return Route(path, endpoint, methods=[method])


def _answer(site: Site, request: Request, form: QueryParams, access: Access, handler: Handler) -> Response:
    visit = Visit(site, request, None, form)
    try:
        cookie, header = request.cookies.get(site.cookie), request.headers.get("authorization")
        session = site.sessions.of_cookie(cookie) if cookie else None
        if access is Access.MONITOR and header and not session and not site.config.web.is_local:
            session = site.sessions.of_header(header, visit.client)
        visit = Visit(site, request, session, form)
        return _turned_away(visit, access) or handler(visit)
    except (RimsightError, OSError) as error:
        is_own_fault = isinstance(error, OSError | JournalError)
        status = error.status if isinstance(error, RefusalError) else 503 if is_own_fault else 400
        if access is Access.MONITOR:
            return PlainTextResponse(str(error), status, {"WWW-Authenticate": 'Basic realm="rimsight"'})
        return visit.page("refused", status, message=str(error))


def _turned_away(visit: Visit, access: Access) -> Response | None:
    if access is Access.CHANGE:
        if not visit.session:
            raise RefusalError(403, "Changes need a login, and yours has ended. Log in, and try again.")
        if not visit.may_change:
            raise RefusalError(403, "This login may look, but not change.")
        if not is_same(visit.form.get("token", ""), visit.session.form_token):
            raise RefusalError(403, "This form is from an earlier login. Go back, reload, and try again.")
    if visit.session or access is Access.ANYONE or visit.site.config.web.is_local:
        return None
    if access is Access.MONITOR:
        raise RefusalError(401, "Give a login by HTTP Basic.")
    url = visit.request.url
    return go_to(f"/login?{urlencode({'next': url.path + '?' * bool(url.query) + url.query})}")
