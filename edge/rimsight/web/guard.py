"""What every request must pass, and what every answer carries."""

from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rimsight.station.web_settings import WebConfig

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'; object-src 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def _is_own_host(host: str, config: WebConfig) -> bool:
    """Another site can point its own name at this PC, but not an IP address."""
    with suppress(ValueError):
        name = (urlsplit(f"//{host}").hostname or "").removesuffix(".")
        return name in ("localhost", *config.hosts) or ip_address(name).is_loopback or not config.is_local
    return False


def _objection(method: str, headers: Headers, config: WebConfig) -> str | None:
    host = headers.get("host", "")
    if not _is_own_host(host, config):
        return "The station does not know this host name. Use its address, or add the name to web.hosts."
    site = headers.get("sec-fetch-site", "none")
    is_link = method == "GET" and headers.get("sec-fetch-dest") == "document"
    is_foreign = site not in ("same-origin", "none") and not is_link
    if is_foreign or headers.get("origin", f"://{host}").partition("://")[2] != host:
        return "The request came from another site."
    return None


class Guard:
    def __init__(self, app: ASGIApp, config: WebConfig) -> None:
        self._app, self._config = app, config

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        objection = _objection(scope["method"], Headers(scope=scope), self._config)
        await (PlainTextResponse(objection, 403) if objection else self._app)(scope, receive, with_headers)
