"""The slow half of an update: fetch, verify, try, and swap. Inspection goes on meanwhile."""

import ctypes
import logging
import threading
from collections import Counter
from importlib.metadata import version

import onnxruntime

from rimsight.errors import DownloadError, ModelError, RimsightError, UpdateError
from rimsight.inspection.result import printable
from rimsight.model.manifest import FORMAT_VERSION
from rimsight.updates import disk, lesson_folders
from rimsight.updates.download import download
from rimsight.updates.gate import doubts_about, objection
from rimsight.updates.keeper import Keeper
from rimsight.updates.shadow import RecentFrames, Shadow
from rimsight.updates.signed_model import SignedModel, verify_model
from rimsight.updates.state import Slot, Update
from rimsight.updates.teacher import Teacher
from rimsight.updates.trial import InterruptedTrialError, tried
from rimsight.updates.trust import check_needs, check_release

_log = logging.getLogger("rimsight")
_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 1.0, 60.0
_MOST_INTERRUPTIONS = 3


def _give_memory_back() -> None:
    """glibc keeps the holes that an old model leaves, and the next one does not quite fit them."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


class Installer:
    """`run` has a thread of its own."""

    def __init__(self, keeper: Keeper, recent: RecentFrames) -> None:
        self._keeper, self._store, self._config = keeper, keeper.store, keeper.setup.updates
        self._recent = recent
        self.teacher = Teacher(keeper, lambda: self._stopping)
        self._changed = threading.Event()
        self._stopping = False
        self._interruptions: Counter[str] = Counter()
        keeper.on_change.append(self._changed.set)

    def stop(self) -> None:
        self._stopping = True
        self._changed.set()

    def run(self) -> None:
        retry_seconds = _FIRST_RETRY_SECONDS
        while not self._stopping:
            try:
                is_waiting = self.step()
            except (OSError, DownloadError, InterruptedTrialError) as error:
                self._keeper.alarms.set("update_waiting", printable(f"{error} Trying again."))
                self._changed.wait(retry_seconds)
                retry_seconds = min(2 * retry_seconds, _LONGEST_RETRY_SECONDS)
            else:
                self._keeper.alarms.clear("update_waiting")
                retry_seconds = _FIRST_RETRY_SECONDS
                self._changed.wait(_FIRST_RETRY_SECONDS if is_waiting else None)
            self._changed.clear()

    def step(self) -> bool:
        """Does what the state asks for. Returns whether an update is waiting for live frames."""
        self._tidy()
        self.teacher.catch_up()
        update = self._keeper.state.update
        if update is None or update.phase not in ("fetching", "checking"):
            return False
        try:
            return self._install(update)
        except DownloadError:
            if self._is_wanted(update) and not self.teacher.is_behind:
                raise
        except InterruptedTrialError as error:
            if self._is_wanted(update):
                self._interruptions[update.model.sha256] += 1
                if self._interruptions[update.model.sha256] < _MOST_INTERRUPTIONS:
                    raise
                self._refuse(update, UpdateError(f"{error} It may need more memory than this PC has."))
        except RimsightError as error:
            if disk.is_to_blame(error):
                raise OSError(str(error)) from error
            self._refuse(update, error)
        return False

    def _tidy(self) -> None:
        keeper = self._keeper
        with keeper.working, keeper.lock:
            if keeper.is_saved:
                self._store.tidy(keeper.state)
                lesson_folders.tidy(keeper.setup.lessons_dir, keeper.state.lessons)
        _give_memory_back()

    def _is_wanted(self, update: Update) -> bool:
        now = self._keeper.state.update
        return (
            not self._stopping
            and now is not None
            and now.is_open
            and (now.model, now.pointer) == (update.model, update.pointer)
        )

    def _refuse(self, update: Update, error: RimsightError) -> None:
        """Only a fault of the model itself is remembered. Anything else can be mended, and offered again."""
        keeper, reason = self._keeper, printable(str(error))
        self._interruptions.clear()
        with keeper.lock:
            if self._is_wanted(update):
                _log.warning("Refused %s. %s", update.model, reason)
                state = keeper.state.with_update(phase="refused", detail=reason, pointer=None)
                is_broken = isinstance(error, ModelError)
                keeper.commit(state.remembering(update.model, reason) if is_broken else state)

    def _install(self, update: Update) -> bool:
        keeper = self._keeper
        if update.key not in keeper.trusted:
            raise UpdateError("The key that offered it is no longer trusted.")
        is_waiting = not (update.hurried or self._recent.holds(self._config.shadow_frames))
        detail = f"Waiting for {self._config.shadow_frames} frames to compare on." if is_waiting else ""
        if is_waiting and update.detail == detail:
            return True
        signed = self._fetched(update)
        with keeper.lock:
            if not self._is_wanted(update):
                return False
            if (checking := keeper.state.with_update(phase="checking", detail=detail)) != keeper.state:
                keeper.commit(checking)
        if not is_waiting:
            keeper.alarms.clear("update_waiting")
            with keeper.working:
                self._try_and_swap(update, signed)
        return is_waiting

    def _fetched(self, update: Update) -> SignedModel:
        path = self._store.file(update.model.sha256)
        if update.pointer and not disk.has_hash(path, update.model.sha256):
            draft = self._store.draft(update.model.sha256)
            # A download can take an hour and resumes, so it gives way to lessons.
            download(
                update.pointer,
                draft,
                self._config,
                lambda: not self._is_wanted(update) or self.teacher.is_behind,
            )
            disk.put_in_place(draft, path)
        elif not path.exists():
            raise UpdateError("Its file is gone from the station. Offer it again.")
        signed = verify_model(path, self._keeper.trusted)
        if signed.id != update.model:
            raise UpdateError(f"The file is signed as {signed.id}, which is not what was offered.")
        check_needs(signed.needs, FORMAT_VERSION, version("rimsight"), onnxruntime.__version__)
        return signed

    def _try_and_swap(self, update: Update, signed: SignedModel) -> None:
        keeper = self._keeper

        def cancelled() -> bool:
            return not self._is_wanted(update)

        pictures, opinions = self._recent.as_judged_by(keeper.inspector, self._config.shadow_frames)
        candidate = Slot(model=signed.id, key=signed.key, proven=False)
        slot, findings = tried(self._store, candidate, keeper.state.lessons, cancelled, pictures=pictures)
        self._interruptions.clear()
        earlier = update.shadow or keeper.state.shadows.get(signed.id.sha256)
        shadow = Shadow.comparing(opinions, findings.opinions).or_earlier(
            earlier, self._config.most_disagreement
        )
        doubts = doubts_about(findings, keeper)
        inspector = self._store.load(slot)
        with keeper.lock:
            if cancelled():
                return
            if not {signed.key, update.key} <= keeper.trusted:
                raise UpdateError("Its key was revoked while it was being checked.")
            check_release(signed.id, keeper.state, keeper.trusted)
            if reason := objection(keeper.state, doubts, shadow, self._config.most_disagreement):
                _log.warning("Holding %s. %s", signed.id, reason)
                keeper.commit(keeper.state.holding(signed.id, reason, shadow))
                return
            going_live = keeper.state.with_update(phase="probation", detail="", shadow=shadow, pointer=None)
            keeper.commit(going_live.running(slot), inspector)
            for alarm in ("rolled_back", "model_damaged"):
                keeper.alarms.clear(alarm)
        _log.info("Now running %s, %s on %s. %s", signed.id, inspector.precision, inspector.provider, shadow)
