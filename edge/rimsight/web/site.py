"""What the views share: the station, the templates, and one request with its login."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from rimsight.errors import RimsightError
from rimsight.history.search import History, open_history
from rimsight.history.times import local_time
from rimsight.station.daemon import Station
from rimsight.station.journal_file import FILE_NAME
from rimsight.web.audit import AuditLog
from rimsight.web.pictures import Thumbnails
from rimsight.web.sessions import Session, Sessions
from rimsight.web.users import Users


def _percent(share: float, digits: int = 0) -> str:
    """Only all is 100%: one reject among thousands must still show."""
    return f"{min(share, 1 - 10 ** -(digits + 2)) if share < 1 else share:.{digits}%}"


class Site:
    def __init__(self, station: Station, port: int) -> None:
        self.station, self.config, self.keeper = station, station.config, station.updater.keeper
        self.users, self.audit = Users(self.config.state_dir), AuditLog(self.config.state_dir)
        self.sessions = Sessions(self.users, self.audit, self.config.state_dir)
        self.cookie = f"rimsight_{port}"  # cookies are shared between a host's ports
        self.thumbnails = Thumbnails(self.config.state_dir, station.recipes.levels)
        self.templates = Environment(
            loader=PackageLoader("rimsight.web"),
            autoescape=True,
            undefined=StrictUndefined,
            auto_reload=False,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self.templates.globals |= {"station": self.config.station, "version": version("rimsight")}
        self.templates.filters |= {
            "local": local_time,
            "words": lambda name: name.replace("_", " "),
            "count": lambda number: f"{number:,}",
            "percent": _percent,
            "query": lambda pairs: urlencode({key: value for key, value in pairs.items() if value}),
        }
        # Compiled now, since beside a busy line that would hold up the first view of each.
        for name in self.templates.list_templates():
            self.templates.get_template(name)

    def history(self) -> AbstractContextManager[History]:
        return open_history(self.config.state_dir / FILE_NAME)

    def render(self, template: str, /, **values: Any) -> str:
        return self.templates.get_template(f"{template}.html").render(values)


@dataclass(frozen=True)
class Visit:
    site: Site
    request: Request
    session: Session | None
    form: QueryParams

    @property
    def client(self) -> str:
        return self.request.client.host if self.request.client else ""

    @property
    def may_change(self) -> bool:
        return self.session is not None and self.session.user.may_change

    def asked(self, name: str) -> str:
        return self.request.query_params.get(name, "").strip()

    def page(self, template: str, /, status: int = 200, **values: Any) -> Response:
        here = self.request.url.path if self.request.method == "GET" else "/"
        values |= {"session": self.session, "may_change": self.may_change, "here": here}
        return HTMLResponse(self.site.render(template, **values), status)

    def record(self, action: str, detail: str = "") -> None:
        assert self.session
        self.site.audit.write(self.session.user.name, self.client, action, detail)

    @contextmanager
    def audited(self, action: str, detail: str = "") -> Iterator[None]:
        """The entry comes first, so that no change goes without one."""
        self.record(action, detail)
        try:
            yield
        except (RimsightError, OSError) as error:
            self.record(f"{action} failed", str(error))
            raise


def go_to(path: str) -> Response:
    return RedirectResponse(path, 303)
