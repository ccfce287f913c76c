"""Opens the journal's SQLite file: its lock, its format, and what becomes of a damaged one."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from rimsight.alarms import Alarms
from rimsight.errors import JournalError
from rimsight.history import index
from rimsight.history.search import read_only
from rimsight.updates.ownership import as_owner_of

FILE_NAME = "journal.sqlite"
FORMAT = 2
LOCK = "lock"
UNFINISHED_RESTORE = "restore-unfinished"

_SCHEMA = """
CREATE TABLE journal (epoch TEXT NOT NULL, last_seq INTEGER NOT NULL, acknowledged INTEGER NOT NULL);
CREATE TABLE results (seq INTEGER PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE spool (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE, source TEXT NOT NULL, file BLOB, fault TEXT, picture BLOB NOT NULL
);
CREATE TABLE retries (position INTEGER NOT NULL);
CREATE TABLE files (
    name BLOB PRIMARY KEY,
    size INTEGER NOT NULL, modified_ns INTEGER NOT NULL, changed_ns INTEGER NOT NULL,
    digest BLOB, frame_id TEXT NOT NULL
) WITHOUT ROWID;
"""
# A trigger's row holds the error that it ends in if the station dies.
_SINCE_FORMAT_2 = "CREATE TABLE triggers (id TEXT NOT NULL UNIQUE, json TEXT NOT NULL);"


class DamagedJournalError(Exception):
    """Not a JournalError, because trying again cannot help."""


def is_damage(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


@contextmanager
def exclusive_use(state_dir: Path) -> Iterator[None]:
    state_dir.mkdir(parents=True, exist_ok=True)
    with (state_dir / LOCK).open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise JournalError(
                f"Another station is running on {state_dir}. Stop it, or give this one its own state_dir."
            ) from None
        yield


def is_running(state_dir: Path) -> bool:
    """Whether a station holds the folder. It creates nothing."""
    try:
        with (state_dir / LOCK).open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except (FileNotFoundError, NotADirectoryError):
        pass
    return False


def require_whole(state_dir: Path) -> None:
    if (state_dir / UNFINISHED_RESTORE).exists():
        raise JournalError(f"A restore into {state_dir} was interrupted. Run `rimsight restore` again.")


def stored_format(path: Path) -> int:
    with closing(read_only(path)) as database:
        (found,) = database.execute("PRAGMA user_version").fetchone()
    if found > FORMAT:
        raise JournalError(f"{path} is from a newer Rimsight. Upgrade, or use another state_dir.")
    return int(found)


def searchable_journal(state_dir: Path) -> Path:
    """For commands. It migrates an older journal, and never sets a damaged one aside."""
    path = state_dir / FILE_NAME
    require_whole(state_dir)
    if not path.exists():
        raise JournalError(f"There is no journal in {state_dir}. A station makes one at its first start.")
    try:
        if stored_format(path) < FORMAT:
            if is_running(state_dir):
                raise JournalError(
                    f"{path} is in an older format, and its station is running. "
                    "Wait until the station has started, or restart it if Rimsight was upgraded."
                )
            with as_owner_of(state_dir), exclusive_use(state_dir):
                _connect(path).close()
    except sqlite3.Error as error:
        raise JournalError(f"Cannot read {path}: {error}. Check the disk and its permissions.") from None
    return path


def start_new_epoch(path: Path) -> str:
    """For a restored copy. Its results keep their epoch, and `seq` goes on from them under the new one."""
    if is_damaged(path) or not stored_format(path):
        raise JournalError("The journal in the backup is damaged. Use an earlier backup.")
    epoch = os.urandom(4).hex()
    with closing(_connect(path)) as database:
        database.execute("UPDATE journal SET epoch = ?", (epoch,))
    return epoch


@contextmanager
def open_database(state_dir: Path, alarms: Alarms) -> Iterator[sqlite3.Connection]:
    path = state_dir / FILE_NAME
    with exclusive_use(state_dir):
        require_whole(state_dir)
        try:
            if path.exists() and is_damaged(path):
                _set_aside(path)
            database = _connect(path)
        except sqlite3.Error as error:
            raise JournalError(
                f"Cannot open {path}: {error}. Check the disk's space and permissions."
            ) from None
        if damaged := sorted(state_dir.glob("damaged-*")):
            alarms.set(
                "journal_replaced",
                f"A damaged journal is kept in {damaged[0]}. Results in it that were not yet delivered are "
                "missing. Remove that folder and restart to end this alarm.",
            )
        with closing(database):
            yield database


def is_damaged(path: Path) -> bool:
    # Read-only, so that closing does not write the log into a damaged file.
    with closing(read_only(path)) as database:
        try:
            stored_format(path)
            return bool(database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",))
        except sqlite3.Error as error:
            if is_damage(error):
                return True
            if error.sqlite_errorcode == sqlite3.SQLITE_READONLY_ROLLBACK:
                return False  # Killed while it was being created; a writer finishes the rollback.
            raise


def _set_aside(path: Path) -> None:
    folder = path.with_name(f"damaged-{os.urandom(4).hex()}")
    folder.mkdir()
    for suffix in ("", "-wal", "-shm"):
        if (part := path.with_name(path.name + suffix)).exists():
            part.rename(folder / part.name)


def _connect(path: Path) -> sqlite3.Connection:
    database = sqlite3.connect(path, isolation_level=None, check_same_thread=False, timeout=1)
    # Under NORMAL, a power cut would take back results that were already published.
    database.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF;"
        "PRAGMA journal_size_limit = 16000000;"
    )
    if database.execute("PRAGMA user_version").fetchone() == (0,):
        database.executescript(
            f"BEGIN; {_SCHEMA} INSERT INTO journal VALUES ('{os.urandom(4).hex()}', 0, 0);"
            "PRAGMA user_version = 1; COMMIT;"
        )
    if database.execute("PRAGMA user_version").fetchone() == (1,):
        with database:
            database.executescript(f"BEGIN; {_SINCE_FORMAT_2} {index.SCHEMA}")
            index.add(database, after=0)
            database.execute("PRAGMA user_version = 2")
    return database
