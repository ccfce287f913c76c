"""state_dir/users.json: who may log in. It holds salted scrypt hashes, and no default."""

import fcntl
import hashlib
import hmac
import os
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from rimsight import limits
from rimsight.errors import ConfigError
from rimsight.updates import disk
from rimsight.updates.statements import Record
from rimsight.web.refusal import RefusalError

_LEAST_PASSWORD, _MOST_PASSWORD = 8, 1000
_MOST_NAME = 64


class User(Record):
    name: str
    salt: str
    hash: str
    may_change: bool


class _Stored(Record):
    format: Literal[1] = 1
    users: tuple[User, ...]


def _hashed(password: str, salt: str) -> str:
    typed = unicodedata.normalize("NFKC", password).encode(errors="replace")
    return hashlib.scrypt(typed, salt=salt.encode(), n=2**14, r=8, p=5).hex()


def _key(name: str) -> str:
    """A touch keyboard adds capitals and spaces."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


class Users:
    def __init__(self, state_dir: Path) -> None:
        self._file = state_dir / "users.json"
        self._read: tuple[bytes, dict[str, User]] = (b"", {})

    def all(self) -> list[User]:
        return list(self._by_key().values())

    def named(self, name: str) -> User | None:
        return self._by_key().get(_key(name))

    def with_password(self, name: str, password: str) -> User | None:
        """It takes as long for a name that does not exist."""
        user = self.named(name)
        typed = _hashed(password, user.salt if user else "")
        return user if user and hmac.compare_digest(typed, user.hash) else None

    def add(self, name: str, password: str, may_change: bool) -> bool:
        """Returns whether the name is new."""
        name = name.strip()
        if not (0 < len(name) <= _MOST_NAME and name.isprintable()) or ":" in name:
            raise ConfigError(f"A name has 1 to {_MOST_NAME} printable characters, and no colon.")
        if not _LEAST_PASSWORD <= len(password) <= _MOST_PASSWORD or not password.isprintable():
            raise ConfigError(
                f"A password is one line of {_LEAST_PASSWORD} to {_MOST_PASSWORD:,} characters."
            )
        salt = os.urandom(16).hex()
        user = User(name=name, salt=salt, hash=_hashed(password, salt), may_change=may_change)
        with self._changing() as users:
            is_new, users[_key(name)] = _key(name) not in users, user
            if len(users) > limits.USERS:
                raise ConfigError(f"The limit is {limits.USERS:,} users. Remove one.")
        return is_new

    def remove(self, name: str) -> None:
        with self._changing() as users:
            if not users.pop(_key(name), None):
                raise ConfigError(f"There is no user {name!r}. `rimsight user list` shows them.")

    def _by_key(self) -> dict[str, User]:
        try:
            content = self._file.read_bytes()
            if content != self._read[0] or not content:
                self._read = (
                    content,
                    {_key(each.name): each for each in _Stored.model_validate_json(content).users},
                )
        except FileNotFoundError:
            return {}
        except ValidationError:
            raise RefusalError(
                503, "users.json is damaged, or from a newer Rimsight. Remove it, and add the users again."
            ) from None
        return self._read[1]

    @contextmanager
    def _changing(self) -> Iterator[dict[str, User]]:
        with self._file.with_suffix(".lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            users = dict(self._by_key())
            yield users
            draft = self._file.with_suffix(".draft")
            draft.touch(0o600)
            draft.write_text(_Stored(users=tuple(users.values())).model_dump_json(indent=1), encoding="utf-8")
            disk.put_in_place(draft, self._file)
