"""Logins. A session ends at its logout, or when its user is removed or gets a new password."""

import base64
import hashlib
import hmac
import secrets
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rimsight import limits
from rimsight.updates import disk
from rimsight.web.audit import AuditLog
from rimsight.web.refusal import RefusalError
from rimsight.web.users import User, Users

SESSION_SECONDS = 12 * 3600
_MINUTE = 60


def _signed(key: str, text: str) -> str:
    return hmac.new(key.encode(), text.encode(), hashlib.sha256).hexdigest()


def _lasting_token(user: User, login: str) -> str:
    """A panel on the wall must come back by itself after a restart, so only its logout is stored."""
    return f"{user.name.encode().hex()}.{login}.{_signed(user.hash, f'panel {login}')}"


def is_same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())


@dataclass(frozen=True)
class Session:
    user: User
    token: str

    @property
    def form_token(self) -> str:
        return _signed(self.token, "form")


class Sessions:
    def __init__(self, users: Users, audit: AuditLog, state_dir: Path) -> None:
        self._users, self._audit, self._logouts = users, audit, state_dir / "logouts"
        self._open: dict[str, tuple[User, float]] = {}
        self._failures: dict[str, list[float]] = {}
        self._basic: dict[bytes, User] = {}
        self._checking = threading.Lock()  # each check takes a core, which inspection needs

    def log_in(self, name: str, password: str, client: str) -> Session:
        user = self._checked(name, password, client)
        self._note(user.name, client, "log in")
        if not user.may_change:
            return Session(user, _lasting_token(user, secrets.token_hex(16)))
        token = secrets.token_hex(32)
        with self._checking:
            self._open = dict([*self._open.items(), (token, (user, time.monotonic()))][-limits.SESSIONS :])
        return Session(user, token)

    def log_out(self, session: Session) -> None:
        with self._checking:
            self._open.pop(session.token, None)
        if not session.user.may_change:
            disk.make_folder(self._logouts)
            self._logout_mark(session.token).touch()
            disk.sync(self._logouts)

    def of_cookie(self, token: str) -> Session | None:
        user, since = self._open.get(token, (None, 0.0))
        if user and time.monotonic() < since + SESSION_SECONDS and self._users.named(user.name) == user:
            return Session(user, token)
        with suppress(ValueError):
            name, login, _ = token.split(".")
            user = self._users.named(bytes.fromhex(name).decode())
            if user and not user.may_change and is_same(token, _lasting_token(user, login)):
                return None if self._logout_mark(token).exists() else Session(user, token)
        return None

    def of_header(self, authorization: str, client: str) -> Session | None:
        """HTTP Basic, for monitoring. It is checked once, not at every scrape."""
        scheme, _, encoded = authorization.partition(" ")
        try:
            name, _, password = base64.b64decode(encoded).decode().partition(":")
        except ValueError:
            return None
        if scheme.lower() != "basic":
            return None
        digest = hashlib.sha256(f"{name}:{password}".encode()).digest()
        user = self._basic.get(digest)
        if not user or self._users.named(user.name) != user:
            user = self._checked(name, password, client)
            self._basic = dict([*self._basic.items(), (digest, user)][-limits.SESSIONS :])
        return Session(user, "")

    def _logout_mark(self, token: str) -> Path:
        return self._logouts / hashlib.sha256(token.encode()).hexdigest()

    def _checked(self, name: str, password: str, client: str) -> User:
        with self._checking:
            recent = time.monotonic() - _MINUTE
            self._failures = {each: times for each, times in self._failures.items() if times[-1] > recent}
            failures = [moment for moment in self._failures.get(client, []) if moment > recent]
            if len(failures) >= limits.FAILED_LOGINS_PER_MINUTE:
                raise RefusalError(429, "Too many wrong passwords. Try again in a minute.")
            if user := self._users.with_password(name, password):
                return user
            self._failures[client] = [*failures, time.monotonic()]
        # A name that does not exist may be a password in the wrong field.
        known = self._users.named(name)
        self._note(known.name if known else "", client, "wrong password")
        raise RefusalError(401, "That name and password do not match.")

    def _note(self, name: str, client: str, action: str) -> None:
        with suppress(OSError):  # a full disk must not lock out those who come to look at it
            self._audit.write(name, client, action)
