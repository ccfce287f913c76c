import threading
from contextlib import ExitStack

import cv2
import numpy as np
import pytest

from rimsight.alarms import Alarms
from rimsight.inspection.result import ModelIdentity, Result
from rimsight.sources.file_events import FileEvents
from rimsight.sources.folder import FolderSource
from rimsight.station.config import StationConfig
from rimsight.station.journal import Journal
from rimsight.station.journal_file import open_database
from tests.support.waiting import wait_until


def _encode(seed, suffix=".jpg"):
    pixels = np.random.default_rng(seed).integers(1, 256, (128, 128), np.uint8)
    return cv2.imencode(suffix, pixels)[1].tobytes()


class WatchedFolder:
    """The real source on the real journal. Nothing inspects, so frames stay in the spool to be checked."""

    def __init__(self, home):
        self.home = home
        self.path = home / "incoming"
        self.path.mkdir()
        self._running = ExitStack()
        self._markers = 0

    def start(self, **settings):
        self.stop()
        source = {"kind": "folder", "path": self.path, **settings}
        config = StationConfig(station="s", model=__file__, state_dir=self.home / "state", source=source)
        self.alarms = Alarms()
        database = self._running.enter_context(open_database(config.state_dir, self.alarms))
        self.journal = Journal(database, config, self.alarms, on_spooled=lambda: None)
        self.source = FolderSource(config.source, self.journal.spool, self.alarms)
        thread = threading.Thread(target=self.source.run)
        thread.start()
        self._running.callback(thread.join)
        self._running.callback(self.source.stop)

    def stop(self):
        self._running.close()

    def frames(self):
        # Not `spooled`, which hands out a restart's leftovers singly and counts each as a retry.
        spooled = self.journal.spool._frames(0, 10**6, 10**9)
        return [frame for _, frame in spooled if not frame.file.startswith("marker")]

    def taken(self):
        return [(frame.file, frame.fault or frame.picture) for frame in self.frames()]

    def wait_for(self, count):
        wait_until(lambda: len(self.frames()) >= count, explain=self.frames)
        return self.taken()

    def settled(self):
        """What was taken once the source has dealt with everything that happened before this call."""
        self._markers += 1
        marker = f"marker{self._markers}.jpg"
        (self.path / marker).write_bytes(_encode(0))
        wait_until(lambda: self.journal.spool.file_record(marker) and not self.source.waiting_files)
        return self.taken()

    def give_results(self, frames):
        model = ModelIdentity(name="m", version=1, sha256="")
        self.journal.record([(frame, Result(verdict="fail", model=model, timing_ms={})) for frame in frames])


@pytest.fixture
def encode():
    return _encode


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr("rimsight.sources.folder._SETTLE_SECONDS", 0.1)
    monkeypatch.setattr("rimsight.sources.folder_scan._PAUSE_SECONDS", 0.05)
    monkeypatch.setattr("rimsight.sources.folder_scan._SHARE_OF_A_CORE", 0.1)
    watched = WatchedFolder(tmp_path)
    yield watched
    watched.stop()


@pytest.fixture(params=["local", "share"])
def any_folder(request, folder, monkeypatch):
    """On a network share, another machine's writes cause no events."""
    if request.param == "share":
        monkeypatch.setattr(FileEvents, "watch", lambda *_: None)
    return folder
