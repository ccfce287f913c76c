"""Checks of the PC itself: ONNX Runtime, the PLC's address, the disk and the clock."""

import errno
import os
import shutil
import socket
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from importlib import metadata
from pathlib import Path

from rimsight import limits
from rimsight.checks.finding import Said
from rimsight.errors import RimsightError
from rimsight.history.pictures import pictures_folder
from rimsight.history.search import Search, open_history
from rimsight.history.times import local_time, local_zone
from rimsight.inspection.result import utc_now
from rimsight.inspection.runtime import providers_to_try
from rimsight.station import journal_file
from rimsight.station.config import StationConfig
from rimsight.station.line.assembly import require_modbus
from rimsight.station.line.settings import PlcConfig
from rimsight.updates.ownership import as_owner_of

_RUNTIMES = ("onnxruntime", "onnxruntime-gpu")
_SYNCS = 10
_SLOW_SYNC_MS = 25.0  # what a triggered part's commit is given before its deadline
_EARLIEST_YEAR, _LATEST_YEAR = 2025, 2070
_CLOCK_SLACK_SECONDS = 300


def check_runtime(config: StationConfig | None) -> Iterator[Said]:
    versions = {}
    for name in _RUNTIMES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    if len(versions) > 1:
        both = " and ".join(versions)
        yield "fail", f"{both} overwrite each other. Uninstall both, then install the one that you need."
        return
    installed = ", ".join(f"{name} {version}" for name, version in versions.items()) or "ONNX Runtime"
    yield "ok", f"{installed} offers {', '.join(providers_to_try(config.provider if config else 'auto'))}."


def check_plc(config: StationConfig, plc: PlcConfig, is_running: bool) -> Iterator[Said]:
    require_modbus(config)
    address = f"{plc.bind}:{plc.port}"
    with socket.socket(socket.AF_INET6 if ":" in plc.bind else socket.AF_INET) as trial:
        trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            # Without listening, so no PLC can take this for the station.
            trial.bind((plc.bind, 0 if is_running else plc.port))
        except OSError as error:
            if error.errno == errno.EACCES:
                yield (
                    "warn",
                    f"This user may not open {address}. The systemd service may; or use a port over 1023.",
                )
            elif error.errno == errno.EADDRINUSE:
                yield "fail", f"Another program listens on {address}. Stop it, or set another plc.port."
            else:
                yield (
                    "fail",
                    f"This PC has no address {plc.bind}. Set plc.bind to its own on the PLC's network.",
                )
            return
    state = "is the running station's" if is_running else "is free"
    yield "ok", f"{address} {state}; {', '.join(plc.allowed_clients)} may connect."


def nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder, *folder.absolute().parents) if path.exists())


def check_room(config: StationConfig) -> Iterator[Said]:
    state_dir = config.state_dir
    free = shutil.disk_usage(nearest_existing(state_dir)).free
    used = 0
    for path in (state_dir / journal_file.FILE_NAME, *pictures_folder(state_dir).glob("*/*/*")):
        with suppress(OSError):
            used += path.stat().st_size
    budgets = (config.journal.budget_mb + config.pictures.budget_mb) * 1e6
    needed = max(budgets - used, 0) + limits.FREE_DISK_BYTES
    room = f"{free / 1e6:,.0f} MB are free at {state_dir}, and the budgets need {needed / 1e6:,.0f} MB more."
    if free < limits.FREE_DISK_BYTES:
        yield "fail", f"{room} No picture is kept, and soon no result. Make room."
    elif free < needed:
        yield "warn", f"{room} Make room, or lower journal.budget_mb and pictures.budget_mb."
    else:
        yield "ok", room


def check_writing(config: StationConfig) -> Iterator[Said]:
    folder, milliseconds = nearest_existing(config.state_dir), []
    try:
        with as_owner_of(folder), tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            for _ in range(_SYNCS):
                started = time.perf_counter()
                file.write(os.urandom(4096))
                os.fsync(file.fileno())
                milliseconds.append((time.perf_counter() - started) * 1000)
            own = (*config.state_dir.glob("*"), *config.state_dir.glob("*/*"))
            locked = [p for p in own if not os.access(p, os.W_OK, effective_ids=True) and p.exists()]
    except OSError as error:
        yield "fail", f"Cannot write in {folder}: {error.strerror}. Check the disk, or run this with sudo."
        return
    typical = statistics.median(milliseconds)
    speed = f"A sync takes {typical:.1f} ms, and at worst {max(milliseconds):.1f}."
    if locked := [path for path in locked if path.name != "lost+found"]:
        yield (
            "fail",
            f"The owner of {folder} may not change {locked[0]}. Give it the whole folder with chown -R.",
        )
    elif typical > _SLOW_SYNC_MS:
        yield "warn", f"{speed} Each verdict waits for one. Put state_dir on a local SSD."
    else:
        yield "ok", f"{folder} is writable. {speed}"


def check_journal(config: StationConfig) -> Iterator[Said]:
    journal_file.require_whole(config.state_dir)
    path = config.state_dir / journal_file.FILE_NAME
    if not path.exists():
        yield "ok", "There is none yet. The first start makes it."
    elif journal_file.is_damaged(path):
        yield "fail", f"{path} is damaged. The next start sets it aside; check the disk, or restore a backup."
    else:
        yield "ok", f"{path} is sound."


def check_clock(config: StationConfig | None) -> Iterator[Said]:
    now = f"It is {local_time(utc_now())} ({local_zone()})"
    fix = "Verdicts do not depend on it, but results' times and TLS do. Set it, or turn on NTP."
    newest = _newest_time(config.state_dir / journal_file.FILE_NAME) if config else None
    if not _EARLIEST_YEAR <= datetime.now().year <= _LATEST_YEAR:
        yield "fail", f"{now}, which cannot be right. {fix}"
    elif newest and datetime.fromisoformat(newest).timestamp() > time.time() + _CLOCK_SLACK_SECONDS:
        yield "warn", f"{now}, but the newest result is from {local_time(newest)}. {fix}"
    else:
        yield "ok", f"{now}."


def _newest_time(journal: Path) -> str | None:
    # The journal has a check of its own.
    with suppress(RimsightError), open_history(journal) as history:
        return next((result.time for result in history.newest(Search(), 1)), None)
    return None
