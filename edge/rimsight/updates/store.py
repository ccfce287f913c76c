"""state_dir/models: model files named by their hash, and the state that says which one runs.

Files are synced before a state names them, and removed only after none does. So replacing the state is the
one step that changes the model.
"""

import hashlib
import json
import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from rimsight.errors import ModelError, RimsightError, UpdateError
from rimsight.inspection.inspector import Inspector
from rimsight.inspection.settings import InspectionSettings
from rimsight.model.archive import ModelFile, open_model
from rimsight.updates import disk
from rimsight.updates.settings import ModelSetup
from rimsight.updates.state import STATE_FORMAT, Slot, State
from rimsight.updates.statements import ReleaseId

_log = logging.getLogger("rimsight")
_COPIES = ("state.json", "state-copy.json")  # in case one decays


class ModelStore:
    def __init__(self, setup: ModelSetup) -> None:
        self.setup = setup
        self.folder = setup.state_dir / "models"
        self._configured: ModelFile | None = None

    def file(self, sha256: str) -> Path:
        return self.folder / f"{sha256}.rsm"

    def draft(self, name: str) -> Path:
        disk.make_folder(self.folder)
        return self.folder / f"{name}.part"

    def released_file(self, slot: Slot) -> Path:
        return self.file(slot.model.sha256) if slot.key else self.setup.model

    def running_file(self, slot: Slot) -> Path:
        return self.file(slot.taught.sha256) if slot.taught else self.released_file(slot)

    @contextmanager
    def configured(self) -> Iterator[ModelFile]:
        """The model in station.toml. While it is open, `load` need not hash it again."""
        with open_model(self.setup.model) as file:
            self._configured = file
            try:
                yield file
            finally:
                self._configured = None

    def load(self, slot: Slot, settings: InspectionSettings | None = None) -> Inspector:
        """Reads twice before it blames the disk, since a model that cannot be read is given up."""
        arguments = (self.running_file(slot), (slot.taught or slot.model).sha256, settings)
        try:
            return self._load(*arguments)
        except RimsightError as error:
            if not disk.is_to_blame(error):
                raise
        return self._load(*arguments)

    def _load(self, path: Path, sha256: str, settings: InspectionSettings | None) -> Inspector:
        setup, known = self.setup, self._configured
        try:
            with (
                nullcontext(known)
                if known and (path, sha256) == (setup.model, known.sha256)
                else open_model(path, sha256)
            ) as file:
                return Inspector(file, setup.provider, setup.threads, settings or setup.inspection)
        except OSError as error:
            raise ModelError(f"The model {path} cannot be read: {error.strerror}.") from error

    def read_state(self) -> tuple[State | None, bool]:
        """The newest copy, and whether there is none to mend."""
        paths = [path for name in _COPIES if (path := self.folder / name).exists()]
        states = [state for path in paths if (state := _read_state(path))]
        if paths and not states:
            raise ModelError(
                f"The record of this station's models in {self.folder} is damaged. Restore it from a backup, "
                "or remove that folder to start again from the model in station.toml."
            )
        newest = max(states, key=lambda state: state.generation, default=None)
        return newest, not paths or states == [newest] * len(_COPIES)

    def save(self, state: State) -> bool:
        """Returns whether the spare copy was written too."""
        disk.make_folder(self.folder)
        fields = state.model_dump(mode="json")
        content = json.dumps({"sha256": _digest(fields), "state": fields}, indent=1).encode()
        disk.write_whole(self.folder / _COPIES[0], content)
        try:
            disk.write_whole(self.folder / _COPIES[1], content)
        except OSError as error:
            _log.warning("The spare copy of the models' record was not written: %s", error)
            return False
        return True

    def tidy(self, state: State) -> None:
        """Only for a state that is saved, and while nothing else writes here."""
        needed = {part.sha256 for slot in state.slots for part in (slot.model, slot.taught) if part}
        if state.update and state.update.is_open:
            needed.add(state.update.model.sha256)
        with suppress(OSError):
            unused = [p for p in self.folder.iterdir() if p.name not in _COPIES and p.stem not in needed]
            if unused:
                # A run that was killed may have left this state unsynced, and an older one needs these.
                disk.sync(self.folder)
            for path in unused:
                if path.is_dir():
                    shutil.rmtree(path)
                else:
                    path.unlink()


def release_of(file: ModelFile) -> ReleaseId:
    return ReleaseId(name=file.manifest.name, release=file.manifest.version, sha256=file.sha256)


def _digest(fields: object) -> str:
    return hashlib.sha256(json.dumps(fields).encode()).hexdigest()


def _read_state(path: Path) -> State | None:
    try:
        stored = json.loads(path.read_bytes())
        if stored["sha256"] != _digest(stored["state"]):
            raise ValueError("it does not match its hash")
        if stored["state"]["format"] > STATE_FORMAT:
            raise UpdateError(f"{path} is from a newer Rimsight. Upgrade, or use another state_dir.")
        return State.model_validate(stored["state"] | {"format": STATE_FORMAT})
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        _log.warning("%s is damaged: %s", path, error)
        return None
