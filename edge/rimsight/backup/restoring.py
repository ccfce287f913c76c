"""Puts a backup in place of a station's state and settings. Nothing that was there is deleted.

All is unpacked beside the old state first. While the two change places, a mark keeps the station from
starting, and tells a second attempt where the first has put the old files.
"""

import os
import shutil
import sqlite3
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from rimsight.backup.archive import FILES, SETTINGS, STATE, Backup, open_backup
from rimsight.backup.named_files import NamedFiles
from rimsight.backup.saving import REPLACED, SCRATCH
from rimsight.errors import ConfigError, DataError, JournalError
from rimsight.station.journal_file import (
    FILE_NAME,
    LOCK,
    UNFINISHED_RESTORE,
    exclusive_use,
    is_running,
    start_new_epoch,
)
from rimsight.updates import disk
from rimsight.updates.ownership import as_owner_of

_STAGE = f"{SCRATCH}restore"
_OWN = (LOCK, UNFINISHED_RESTORE, "lost+found")


@dataclass(frozen=True)
class Restored:
    station: str
    time: str  # of the backup
    epoch: str | None
    notes: list[str]


def restore_backup(file: Path, config_path: Path, with_settings: bool = True) -> Restored:
    config_path = Path(os.path.normpath(config_path.absolute()))
    with open_backup(file) as backup, ExitStack() as held:
        named = _destination(backup, config_path, with_settings)
        state_dir = named.state_dir
        in_use = [file.resolve(), config_path, *named.public.values(), *named.others]
        _check_folder(backup, state_dir, in_use)
        config_path.parent.mkdir(parents=True, exist_ok=True)
        with as_owner_of(state_dir):
            held.enter_context(exclusive_use(state_dir))
            held.callback(shutil.rmtree, state_dir / _STAGE, ignore_errors=True)
            epoch = _unpack(backup, state_dir / _STAGE)
            replaced = _mark(state_dir)
            _swap(state_dir, replaced, in_use)
        notes = [f"What was in {state_dir} is kept in {replaced}."] if replaced.exists() else []
        if with_settings:
            notes += _restore_settings(backup, config_path, named, replaced.name)
        (state_dir / UNFINISHED_RESTORE).unlink()
        disk.sync(state_dir)
    return Restored(backup.manifest.station, backup.manifest.time, epoch, notes)


def _destination(backup: Backup, config_path: Path, with_settings: bool) -> NamedFiles:
    saved = NamedFiles.read(backup.settings, config_path)
    for name, member in backup.manifest.members.items():
        if name.startswith(STATE):
            top = name.split("/")[1]
            is_refused = top in _OWN or top.startswith((REPLACED, SCRATCH))
        else:
            is_refused = name != SETTINGS and member.named not in saved.public
        if is_refused or (member.named is not None and not name.startswith(FILES)):
            raise DataError(f"The backup holds {name!r}, which no backup does. Use another.")
    if with_settings and not config_path.exists():
        return saved
    present = NamedFiles.read(config_path.read_bytes(), config_path)
    if present.station != saved.station:
        raise ConfigError(
            f"The backup is of the station {saved.station}, and {config_path} is for {present.station}. "
            "Give that station's --config, or one that does not exist yet."
        )
    if with_settings and present.state_dir != saved.state_dir:
        raise ConfigError(
            f"The backup's state_dir is {saved.state_dir}, and that of {config_path} is {present.state_dir}. "
            "Add --keep-settings, or move that file away."
        )
    return saved if with_settings else present


def _check_folder(backup: Backup, state_dir: Path, in_use: list[Path]) -> None:
    if is_running(state_dir):
        raise JournalError(f"The station on {state_dir} is running. Stop it first.")
    entries = _replaceable(state_dir, in_use) if state_dir.exists() else []
    if entries and not any((state_dir / name).exists() for name in (FILE_NAME, LOCK)):
        raise ConfigError(
            f"{state_dir} holds files, but no station's state. Empty it, or set another state_dir."
        )
    needed = sum(member.size for member in backup.manifest.members.values())
    needed -= sum(path.stat().st_size for path in (state_dir / _STAGE).rglob("*"))
    free = shutil.disk_usage(next(path for path in (state_dir, *state_dir.parents) if path.exists())).free
    if needed > free:
        raise DataError(f"The backup needs {needed / 1e6:.0f} MB at {state_dir}, which has {free / 1e6:.0f}.")


def _replaceable(state_dir: Path, in_use: list[Path]) -> list[Path]:
    return [
        path
        for path in state_dir.iterdir()
        if path.name not in _OWN
        and not path.name.startswith((REPLACED, SCRATCH))
        and not any(used.is_relative_to(path) for used in in_use)
    ]


def _unpack(backup: Backup, stage: Path) -> str | None:
    shutil.rmtree(stage, ignore_errors=True)
    stage.mkdir()
    for name, member in backup.manifest.members.items():
        if name.startswith(STATE):
            path = stage / name.removeprefix(STATE)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600 if member.is_private else 0o640)
            with path.open("wb") as target:
                backup.copy(name, target)
            os.utime(path, ns=(member.modified_ns, member.modified_ns))
    try:
        epoch = start_new_epoch(stage / FILE_NAME) if (stage / FILE_NAME).exists() else None
    except sqlite3.Error as error:
        raise JournalError(
            f"Cannot restore the journal: {error}. Check the disk of {stage.parent}."
        ) from None
    for path in (*stage.rglob("*"), stage):
        disk.sync(path)
    return epoch


def _mark(state_dir: Path) -> Path:
    """Returns the folder for what is replaced."""
    mark = state_dir / UNFINISHED_RESTORE
    if not mark.exists():
        draft = state_dir / f"{SCRATCH}mark"
        draft.write_text(f"{REPLACED}{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}")
        disk.put_in_place(draft, mark)
    return state_dir / Path(mark.read_text()).name


def _swap(state_dir: Path, replaced: Path, in_use: list[Path]) -> None:
    staged = list((state_dir / _STAGE).iterdir())
    old = {*_replaceable(state_dir, in_use), *(state_dir / path.name for path in staged)}
    for path in sorted(filter(os.path.lexists, old)):
        disk.make_folder(replaced)
        path.rename(_unused(replaced / path.name))
    if replaced.exists():
        disk.sync(replaced)
    for path in staged:
        path.rename(state_dir / path.name)
    disk.sync(state_dir)


def _unused(path: Path) -> Path:
    """If the name is taken, an interrupted attempt has put the original there."""
    return path.with_name(f"{path.name}.{os.urandom(2).hex()}") if os.path.lexists(path) else path


def _restore_settings(backup: Backup, config_path: Path, named: NamedFiles, replaced: str) -> list[str]:
    """Only beside station.toml: a backup must not choose where else on this PC root writes."""
    folder, notes = config_path.parent, []
    targets = {name: named.public[m.named] for name, m in backup.manifest.members.items() if m.named}
    for name, path in {**targets, SETTINGS: config_path}.items():
        if disk.has_hash(path, backup.manifest.members[name].sha256):
            continue
        is_inside = path.parent.resolve().is_relative_to(folder.resolve()) and path.is_relative_to(folder)
        target = path
        if name != SETTINGS and (not is_inside or f"/{path.relative_to(folder)}".count("/.")):
            target = folder / f"restored-{Path(name).stem}-{path.name}"
            notes.append(f"Copy {target} to {path}, where the settings look for it.")
        with as_owner_of(folder):
            if target.exists():
                kept = folder / replaced / target.relative_to(folder)
                kept.parent.mkdir(parents=True, exist_ok=True)
                disk.sync(Path(shutil.copy2(target, _unused(kept))))
            _write_like_its_folder(backup, name, target, folder)
    if (folder / replaced).exists():
        notes.append(f"The settings that were replaced are kept in {folder / replaced}.")
    if missing := sorted(str(path) for path in named.secrets if not os.path.lexists(path)):
        notes.append(f"A backup holds no secrets. Put these back: {', '.join(missing)}.")
    return notes


def _write_like_its_folder(backup: Backup, name: str, target: Path, folder: Path) -> None:
    """So that a service which may enter the folder can read the file, whatever root's umask is."""
    like = folder.stat()

    def permit(path: Path, bits: int) -> None:
        if os.geteuid() == 0:
            os.chown(path, -1, like.st_gid)
        path.chmod(like.st_mode & bits)

    for parent in reversed(target.parents):
        if not parent.exists():
            parent.mkdir()
            permit(parent, 0o755)
    draft = target.with_name(f".{target.name}.part")
    with draft.open("wb") as file:
        permit(draft, 0o644)
        backup.copy(name, file)
    disk.put_in_place(draft, target)
