"""Writes a backup, also while the station runs."""

import os
import sqlite3
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from rimsight import limits
from rimsight.backup.archive import FILES, SETTINGS, STATE, Writer, is_safe_name
from rimsight.backup.named_files import NamedFiles
from rimsight.errors import ConfigError, JournalError, UpdateError
from rimsight.history import index
from rimsight.history.pictures import pictures_folder
from rimsight.history.search import read_only
from rimsight.inspection.result import utc_now
from rimsight.station.config import StationConfig, load_config
from rimsight.station.journal_file import FILE_NAME, LOCK, is_running, require_whole
from rimsight.updates import disk
from rimsight.updates.ownership import as_owner_of
from rimsight.updates.store import ModelStore

REPLACED, SCRATCH = "replaced-", "scratch-"
_SET_ASIDE = (REPLACED, SCRATCH, "damaged-")
_UNFINISHED = (".part", ".draft", "-wal", "-shm", "-journal")
_DATABASE = b"SQLite format 3\0"
_ATTEMPTS = 20


@dataclass
class Saved:
    files: int = 0
    notes: list[str] = field(default_factory=list)


def write_backup(config_path: Path, out: Path, with_pictures: bool = True) -> Saved:
    config, named = load_config(config_path), NamedFiles.read(config_path.read_bytes(), config_path)
    own = [path.resolve() for path in (config.state_dir, config_path, *named.public.values())]
    if out.is_dir() or not out.absolute().parent.is_dir():
        raise ConfigError(f"Cannot write {out}. Give a file's name, in a folder that exists.")
    if any(map(out.resolve().is_relative_to, own)):
        raise ConfigError(f"{out} is among the station's own files. Write the backup elsewhere.")
    require_whole(config.state_dir)
    saved = Saved()
    # Beside the backup, because the station's disk may be nearly full.
    with tempfile.TemporaryDirectory(prefix=f".{out.name}.", dir=out.absolute().parent) as scratch:
        draft = Path(scratch, "backup")
        draft.touch(0o600)
        with zipfile.ZipFile(draft, "w", compresslevel=1) as archive:
            writer = Writer(archive)
            _add_settings(writer, config_path, named, saved)
            skipped = {config_path.absolute(), *named.public.values(), *named.others}
            skipped |= set() if with_pictures else {pictures_folder(config.state_dir)}
            try:
                _State(config, writer, Path(scratch), saved).add({path.resolve() for path in skipped})
            except sqlite3.Error as error:
                raise JournalError(
                    f"Cannot copy a database of {config.state_dir}: {error}. Check both disks."
                ) from None
            writer.finish(config.station, utc_now())
        disk.put_in_place(draft, out.absolute())
    saved.files = len(writer.members)
    return saved


def _add_settings(writer: Writer, config_path: Path, named: NamedFiles, saved: Saved) -> None:
    with config_path.open("rb") as file:
        writer.add(SETTINGS, file)
    for number, (written, path) in enumerate(named.public.items()):
        with path.open("rb") as file:
            if b"PRIVATE KEY-----" in file.read(limits.MIB):
                saved.notes.append(f"{path} holds a private key, and is left out.")
                continue
            file.seek(0)
            writer.add(f"{FILES}{number}{path.suffix if is_safe_name(path.suffix) else ''}", file, written)
    if secrets := sorted(map(str, named.secrets)):
        saved.notes.append(f"Not in the backup, so keep a copy elsewhere: {', '.join(secrets)}.")


class _State:
    def __init__(self, config: StationConfig, writer: Writer, scratch: Path, saved: Saved) -> None:
        self._config, self._writer, self._scratch, self._notes = config, writer, scratch, saved.notes
        self._root, self._store = config.state_dir.resolve(), ModelStore(config)

    def add(self, skipped: set[Path]) -> None:
        """The journal first and the record of the models next, so that all which they name exists by then."""
        journal, copy = self._root / FILE_NAME, self._scratch / FILE_NAME
        was_running = is_running(self._root)
        if journal.exists():
            _snapshot(journal, copy)
        lessons = self._add_models()
        skipped |= {journal, self._root / LOCK, self._store.folder.resolve()}
        for mark in self._config.lessons_dir.resolve().glob("*/pending"):
            skipped.add(mark if mark.parent.name in lessons else mark.parent)
        for path in self._files(self._root, skipped):
            self._add_file(path)
        if copy.exists():
            if was_running:
                _settle(copy, journal)
            with copy.open("rb") as file:
                self._writer.add(STATE + FILE_NAME, file)

    def _add_models(self) -> tuple[str, ...]:
        """Returns the lessons. A model that is open can still be read after the station removes it."""
        store = self._store
        for _ in range(_ATTEMPTS):
            with ExitStack() as opened:
                if (state := store.read_state()[0]) is None:
                    return ()
                files = {}
                for path in store.folder.glob("*.rsm"):
                    with suppress(FileNotFoundError), as_owner_of(self._root):
                        files[path.name] = opened.enter_context(path.open("rb"))
                if store.read_state()[0] != state:
                    continue
                record = ModelStore(self._config.model_copy(update={"state_dir": self._scratch}))
                record.save(state)
                files |= {
                    path.name: opened.enter_context(path.open("rb")) for path in record.folder.iterdir()
                }
                folder = f"{STATE}{store.folder.name}/"
                for name, file in files.items():
                    self._writer.add(folder + name, file)
                hashes = {member.sha256 for member in self._writer.members.values()}
                if (state.current.taught or state.current.model).sha256 not in hashes:
                    self._notes.append("The file of the running model is damaged, or has been replaced.")
                return state.lessons
        raise UpdateError("The station's model keeps changing. Try again when its update has ended.")

    def _files(self, folder: Path, skipped: set[Path]) -> Iterator[Path]:
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except FileNotFoundError:
            return
        for entry in entries:
            path = Path(entry.path)
            is_set_aside = folder == self._root and entry.name.startswith(_SET_ASIDE)
            if is_set_aside or path in skipped or entry.name.endswith(_UNFINISHED):
                continue
            if entry.is_symlink() or not is_safe_name(entry.name):
                self._notes.append(f"{path} is a link or has an odd name, and is left out.")
            elif entry.is_dir():
                yield from self._files(path, skipped)
            elif entry.is_file():
                yield path

    def _add_file(self, path: Path) -> None:
        name, copy = STATE + path.relative_to(self._root).as_posix(), self._scratch / "database"
        try:
            file = os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW), "rb")
        except FileNotFoundError:  # a picture that has just made room
            return
        with file:
            if os.pread(file.fileno(), len(_DATABASE), 0) != _DATABASE:
                self._writer.add(name, file)
                return
        _snapshot(path, copy)
        with copy.open("rb") as file:
            self._writer.add(name, file)
        copy.unlink()


def _snapshot(database: Path, copy: Path) -> None:
    copy.touch()
    copy.chmod(database.stat().st_mode & 0o777 | 0o600)
    with closing(read_only(database)) as source, closing(sqlite3.connect(copy)) as target:
        target.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;")
        source.backup(target)
        if target.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise sqlite3.DatabaseError(f"{database.name} is damaged")


def _settle(copy: Path, journal: Path) -> None:
    """Takes out of the copy what the running station has decided otherwise since."""
    with closing(sqlite3.connect(copy)) as database, closing(read_only(journal)) as live, database:
        if database.execute("PRAGMA user_version").fetchone() == (1,):
            return
        # These parts have had their verdicts. After a restore they would end a second time, as errors.
        database.execute("DELETE FROM triggers")
        # A verdict that reached the PLC too late is stored again as an error, under the same seq.
        sql = "SELECT seq, json FROM results WHERE seq BETWEEN ? AND ? ORDER BY seq"
        [(last,)] = database.execute("SELECT last_seq FROM journal")
        recent = max(last - limits.OPEN_PARTS, 0) + 1, last
        copied = dict(database.execute(sql, recent))
        now = copied | dict(live.execute(sql, recent))
        if now != copied:
            index.take_back(database, after=recent[0] - 1)
            database.executemany("INSERT INTO results VALUES (?, ?)", now.items())
            index.add(database, after=recent[0] - 1)
