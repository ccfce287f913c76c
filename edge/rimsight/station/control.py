"""Commands given at the station itself. They reach a running one through a socket in its state_dir."""

import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Literal

from pydantic import BaseModel, Field, ValidationError

from rimsight import limits
from rimsight.alarms import Alarms
from rimsight.errors import JournalError, RimsightError, UpdateError
from rimsight.inspection.result import printable
from rimsight.station.config import StationConfig
from rimsight.station.journal_file import exclusive_use
from rimsight.updates.ownership import as_owner_of
from rimsight.updates.report import UpdateReport
from rimsight.wakeup import Wakeup

if TYPE_CHECKING:
    from rimsight.updates.updater import Updater

_SOCKET = "control.sock"
_ANSWER_BYTES = 200_000
_MOST_LEARNT_LINES = 200
_START_SECONDS = 60.0


class Request(BaseModel):
    action: Literal["report", "install", "rollback", "hold", "release", "approve", "teach"]
    lesson: str = Field(default="", pattern=r"^[0-9a-f]*$")


class Answer(BaseModel):
    error: str | None = None
    report: UpdateReport
    file: str  # that holds the running model
    is_live: bool = True
    learnt: list[str] = []
    alarms: dict[str, str] = {}


def _obey(updater: "Updater", request: Request, file: IO[bytes] | None) -> Answer:
    error, learnt = None, []
    try:
        if request.action == "install" and file:
            updater.install(file, os.fstat(file.fileno()).st_size)
        elif request.action == "rollback":
            updater.roll_back()
        elif request.action in ("hold", "release"):
            updater.hold(request.action == "hold")
        elif request.action == "approve":
            updater.approve()
        elif request.action == "teach" and request.lesson:
            learnt = updater.installer.teacher.teach(request.lesson)[:_MOST_LEARNT_LINES]
    except (RimsightError, OSError) as refusal:
        error = printable(str(refusal))
    keeper = updater.keeper
    running = printable(keeper.store.running_file(keeper.state.current))
    alarms = {code: printable(message) for code, message in keeper.alarms.active().items()}
    return Answer(error=error, report=updater.report(), file=running, learnt=learnt, alarms=alarms)


@contextmanager
def _address(state_dir: Path) -> Iterator[str]:
    """Through a descriptor, because a socket's path may have only 107 bytes."""
    descriptor = os.open(state_dir, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{descriptor}/{_SOCKET}"
    finally:
        os.close(descriptor)


class ControlServer:
    """Only the station's own user and root can connect."""

    def __init__(self, state_dir: Path, updater: "Updater") -> None:
        self._updater, self._path = updater, state_dir / _SOCKET
        self._wakeup, self._stopping = Wakeup(), False
        self._listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._path.unlink(missing_ok=True)
        with _address(state_dir) as address:
            self._listener.bind(address)
        self._path.chmod(0o600)
        self._listener.listen()
        self._listener.setblocking(False)

    def stop(self) -> None:
        self._stopping = True
        self._wakeup.set()

    def run(self) -> None:
        with self._listener:
            while not self._stopping:
                self._wakeup.wait(60, self._listener.fileno())
                with suppress(OSError):
                    client = self._listener.accept()[0]
                    threading.Thread(target=self._serve, args=(client,), name="command", daemon=True).start()
        self._path.unlink(missing_ok=True)

    def _serve(self, client: socket.socket) -> None:
        with client, suppress(OSError, ValidationError), ExitStack() as opened:
            client.settimeout(10)
            # The file comes as a descriptor, since a confined service may not see a USB stick.
            text, descriptors, _, _ = socket.recv_fds(client, limits.COMMAND_BYTES, 1)
            files = [opened.enter_context(os.fdopen(descriptor, "rb")) for descriptor in descriptors]
            answer = _obey(self._updater, Request.model_validate_json(text), next(iter(files), None))
            client.send(answer.model_dump_json().encode())


def ask(config: StationConfig, request: Request, file: IO[bytes] | None = None) -> Answer:
    """If the station is not running, this process does the work, and the next start finds it done."""
    deadline = time.monotonic() + _START_SECONDS
    while (answer := _ask_running(config.state_dir, request, file)) is None:
        try:
            with as_owner_of(config.state_dir), exclusive_use(config.state_dir):
                answer = _obey_here(config, request, file)
                break
        except JournalError:
            # A station that is starting has the lock, and does not listen yet.
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)
    if answer.error:
        raise UpdateError(answer.error)
    return answer


def running_alarms(state_dir: Path) -> dict[str, str] | None:
    """None if no station listens."""
    answer = _ask_running(state_dir, Request(action="report"), None)
    return answer.alarms if answer else None


def _ask_running(state_dir: Path, request: Request, file: IO[bytes] | None) -> Answer | None:
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as client:
        try:
            with _address(state_dir) as address:
                client.connect(address)
        except (FileNotFoundError, ConnectionRefusedError):
            return None
        except PermissionError:
            raise UpdateError(f"Run this as the user that owns {state_dir}.") from None
        socket.send_fds(client, [request.model_dump_json().encode()], [file.fileno()] if file else [])
        if not (text := client.recv(_ANSWER_BYTES)):
            raise UpdateError(
                "The station stopped before it answered. See where it stands with `rimsight model`."
            )
    return Answer.model_validate_json(text)


def _obey_here(config: StationConfig, request: Request, file: IO[bytes] | None) -> Answer:
    from rimsight.updates.updater import Updater  # loads the runtime, which asking a station does not need

    updater = Updater(config, Alarms())
    try:
        answer = _obey(updater, request, file)
        update = answer.report.update
        # A download is left to the station.
        if not (answer.error or request.action == "report" or (update and update.phase == "fetching")):
            updater.installer.step()
        now = _obey(updater, Request(action="report"), None)
    finally:
        updater.keeper.note_clean_stop()
    return now.model_copy(update={"is_live": False, "error": answer.error, "learnt": answer.learnt})
