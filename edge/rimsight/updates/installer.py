"""The slow half of an update: fetch, verify, try, and swap. Inspection goes on meanwhile."""

import logging
import shutil
import threading
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import onnxruntime

from rimsight.errors import DownloadError, ModelError, RimsightError, UpdateError
from rimsight.model.archive import open_model
from rimsight.model.manifest import FORMAT_VERSION
from rimsight.updates import disk
from rimsight.updates.download import download
from rimsight.updates.keeper import Keeper
from rimsight.updates.shadow import RecentFrames, Shadow
from rimsight.updates.signed_model import verify_model
from rimsight.updates.state import Slot, State, Taught, Update
from rimsight.updates.trial import Findings, InterruptedTrialError, Trial, run_trial
from rimsight.updates.trust import check_needs, check_release

_log = logging.getLogger("rimsight")
_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 1.0, 60.0
HOLD_SWITCH = "The plant's hold switch is on."


class Installer:
    """`run` has a thread of its own. One piece of slow work is done at a time."""

    def __init__(self, keeper: Keeper, recent: RecentFrames | None) -> None:
        self._keeper, self._store, self._config = keeper, keeper.store, keeper.setup.updates
        self._recent = recent
        self.working = threading.RLock()
        self._changed = threading.Event()
        self._stopping = False
        self._untaught: tuple[object, ...] = ()
        keeper.on_change.append(self._changed.set)

    def stop(self) -> None:
        self._stopping = True
        self._changed.set()

    def run(self) -> None:
        retry_seconds = _FIRST_RETRY_SECONDS
        while not self._stopping:
            self._changed.clear()
            try:
                is_waiting = self.step()
            except (OSError, DownloadError, InterruptedTrialError) as error:
                self._keeper.alarms.set("update_waiting", f"{error} Trying again.")
                self._changed.wait(retry_seconds)
                retry_seconds = min(2 * retry_seconds, _LONGEST_RETRY_SECONDS)
            else:
                self._keeper.alarms.clear("update_waiting")
                retry_seconds = _FIRST_RETRY_SECONDS
                self._changed.wait(_FIRST_RETRY_SECONDS if is_waiting else None)

    def step(self) -> bool:
        """Does what the state asks for. Returns whether an update is waiting for live frames."""
        keeper = self._keeper
        with self.working:
            with keeper.lock:
                state = keeper.state
                if keeper.is_saved:
                    self._store.tidy(state)
            if (state.current.taught.lessons if state.current.taught else ()) != state.lessons:
                self._teach_again(state)
            update = keeper.state.update
            if update is None or update.phase not in ("fetching", "checking"):
                return False
            try:
                return self._install(update)
            except (DownloadError, InterruptedTrialError):
                raise
            except RimsightError as error:
                _log.warning("Refused %s. %s", update.model, error)
                with keeper.lock:
                    if self._is_wanted(update):
                        refused = keeper.state.with_update(phase="refused", detail=str(error), pointer=None)
                        failed = isinstance(error, ModelError)
                        keeper.commit(refused.remembering(update.model, str(error)) if failed else refused)
                return False

    def teach(self, lesson: str) -> None:
        """Applies a kept lesson to the running model. One that cannot be applied is removed."""
        with self.working:
            state = self._keeper.state
            try:
                self._apply(state, (*state.lessons, lesson), lesson)
            except RimsightError:
                shutil.rmtree(self._keeper.setup.lessons_dir / lesson, ignore_errors=True)
                raise

    def _teach_again(self, state: State) -> None:
        """After a rollback or a change in station.toml, the model may lack some lessons."""
        if self._untaught != (wanted := (state.current.model, state.lessons)):
            try:
                self._apply(state, state.lessons, None)
            except InterruptedTrialError:
                raise
            except RimsightError as error:
                self._keeper.alarms.set("lessons", f"The station's lessons were not applied. {error}")
            self._untaught = () if self._keeper.state.current.taught else wanted

    def _apply(self, state: State, lessons: tuple[str, ...], new: str | None) -> None:
        keeper = self._keeper

        def overtaken() -> bool:
            return self._stopping or keeper.state.current.model != state.current.model

        slot, findings = self._tried(state.current, lessons, overtaken, new)
        inspector = self._store.load(slot)
        with keeper.lock:
            if overtaken():
                raise InterruptedTrialError("The model changed while it was being taught.")
            keeper.commit(keeper.state.with_current(taught=slot.taught).but(lessons=lessons), inspector)
        self._note_lost_lessons(findings)

    def _is_wanted(self, update: Update) -> bool:
        now = self._keeper.state.update
        return (
            not self._stopping
            and now is not None
            and now.is_open
            and (now.model, now.pointer) == (update.model, update.pointer)
        )

    def _install(self, update: Update) -> bool:
        keeper = self._keeper

        def cancelled() -> bool:
            return not self._is_wanted(update)

        signed = verify_model(self._fetched(update, cancelled), keeper.trusted)
        if signed.id != update.model:
            raise UpdateError(f"The file is signed as {signed.id}, which is not what was offered.")
        check_needs(signed.needs, FORMAT_VERSION, version("rimsight"), onnxruntime.__version__)
        recent = self._recent
        waiting = (
            recent is not None
            and len(recent) < self._config.shadow_frames
            and not recent.is_full
            and not update.approved
        )
        with keeper.lock:
            if cancelled():
                return False
            detail = f"Waiting for {self._config.shadow_frames} frames to compare on." if waiting else ""
            if (checking := keeper.state.with_update(phase="checking", detail=detail)) != keeper.state:
                keeper.commit(checking)
        if waiting:
            return True

        frames = recent.snapshot() if recent else []
        candidate = Slot(model=signed.id, key=signed.key, proven=False)
        slot, findings = self._tried(
            candidate, keeper.state.lessons, cancelled, pictures=tuple(p for p, _ in frames)
        )
        shadow = Shadow.comparing([opinion for _, opinion in frames], findings.opinions)
        inspector = self._store.load(slot)
        with keeper.lock:
            if cancelled():
                return False
            if not {signed.key, update.key} <= keeper.trusted:
                raise UpdateError("Its key was revoked while it was being checked.")
            check_release(signed.id, keeper.state, keeper.trusted)
            if objection := self._objection(findings, shadow):
                _log.warning("Holding %s. %s", signed.id, objection)
                keeper.commit(keeper.state.with_update(phase="held", detail=objection, shadow=shadow))
                return False
            going_live = keeper.state.with_update(phase="probation", detail="", shadow=shadow, pointer=None)
            keeper.commit(going_live.running(slot), inspector)
        _log.info("Now running %s, %s on %s. %s", signed.id, inspector.precision, inspector.provider, shadow)
        for alarm in ("rolled_back", "model_damaged"):
            keeper.alarms.clear(alarm)
        self._note_lost_lessons(findings)
        return False

    def _fetched(self, update: Update, cancelled: Callable[[], bool]) -> Path:
        path = self._store.file(update.model.sha256)
        if update.phase == "fetching" and update.pointer:
            draft = self._store.draft(update.model.sha256)
            download(update.pointer, draft, self._config, cancelled)
            disk.put_in_place(draft, path)
        elif not path.exists():
            raise UpdateError("Its file is gone from the station. Offer it again.")
        return path

    def _tried(
        self,
        slot: Slot,
        lessons: tuple[str, ...],
        cancelled: Callable[[], bool],
        new_lesson: str | None = None,
        pictures: tuple[bytes, ...] = (),
    ) -> tuple[Slot, Findings]:
        draft, model = self._store.draft("taught"), self._store.released_file(slot)
        trial = Trial(self._keeper.setup, model, slot.model.sha256, lessons, draft, new_lesson, pictures)
        findings = run_trial(trial, cancelled)
        taught = None
        if findings.taught_sha256:
            disk.put_in_place(draft, self._store.file(findings.taught_sha256))
            taught = Taught(sha256=findings.taught_sha256, lessons=lessons)
        return slot.model_copy(update={"taught": taught}), findings

    def _objection(self, findings: Findings, shadow: Shadow) -> str | None:
        """Why a model that works should still wait for a person."""
        state = self._keeper.state
        assert state.update is not None
        doubts = [f"It cannot take a lesson. {lost}" for lost in findings.lost_lessons[:1]]
        if rejects := findings.passed_rejects:
            doubts.append(f"It would miss {len(rejects)} confirmed rejects, such as {rejects[0]}.")
        if state.current.key is None and self._was_taught_elsewhere():
            doubts.append(
                "The model in station.toml was taught lessons of which this station has no pictures."
            )
        accepted = state.update.pointer is not None and state.update.pointer.accept_changes
        if shadow.disagreement > self._config.most_disagreement and not accepted:
            doubts.append(str(shadow))
        if doubts and not state.update.approved:
            return " ".join([*doubts, "To take it all the same, run `rimsight approve`."])
        return HOLD_SWITCH if state.hold else None

    def _was_taught_elsewhere(self) -> bool:
        keeper = self._keeper
        if keeper.state.current.taught is None:
            return keeper.inspector.model.lessons is not None
        with open_model(keeper.setup.model) as file:
            return file.manifest.lessons is not None

    def _note_lost_lessons(self, findings: Findings) -> None:
        if findings.lost_lessons:
            self._keeper.alarms.set(
                "lessons", f"Kept, but not applied to this model: {findings.lost_lessons[0]}"
            )
        else:
            self._keeper.alarms.clear("lessons")
