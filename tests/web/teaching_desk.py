"""The Review view of a toy station in this process, with its real journal, pictures, keeper and teacher."""

from contextlib import ExitStack
from urllib.parse import urlencode

import cv2
import numpy as np
from starlette.datastructures import QueryParams
from starlette.requests import Request

from rimsight.alarms import Alarms
from rimsight.history.picture_keeper import PictureKeeper
from rimsight.history.pictures import kept_pictures
from rimsight.inspection.look import Outcome, combined, look_at
from rimsight.learning.teaching import read_material
from rimsight.station.config import load_config
from rimsight.station.daemon import Station
from rimsight.station.journal import Journal
from rimsight.station.journal_file import open_database
from rimsight.updates.lesson_folders import new_folder
from rimsight.updates.lessons import write_lesson
from rimsight.updates.updater import Updater
from rimsight.wakeup import Wakeup
from rimsight.web.sessions import Session
from rimsight.web.site import Site, Visit
from rimsight.web.users import User
from rimsight.web.views.review import ReviewView
from tests.support.cameras import toml_value
from tests.support.waiting import wait_until
from tests.updates.toy import COLOURS

BY_NAME = {"kind": "folder", "path": "incoming", "name_pattern": "(?P<recipe>[a-z]+)"}
ANNA = Session(User(name="anna", salt="", hash="", may_change=True), "token")


def picture(*kinds, seed=0, side=16, gain=1, bits=8):
    """A spot of each kind, from left to right."""
    pixels = np.random.default_rng(seed).normal(100, 3, (96, 192, 3))
    for place, kind in enumerate(kinds):
        pixels[32 : 32 + side, 32 + 80 * place :][:, :side] += gain * (np.array(COLOURS[kind]) - 100)
    pixels = pixels.clip(0, 255).astype(np.uint8)[..., ::-1]
    return cv2.imencode(".png", pixels if bits == 8 else pixels.astype(np.uint16) << bits - 8)[1].tobytes()


class Desk(ExitStack):
    def __init__(self, folder, model):
        super().__init__()
        self.folder, self.model, self.toml = folder, model, folder / "station.toml"
        (folder / "incoming").mkdir(parents=True)

    def start(self, **tables):
        """As after a kill."""
        self.close()
        source = {"kind": "folder", "path": "incoming"}
        settings = {"station": "line1", "model": self.model, "state_dir": "state", "source": source, **tables}
        self.toml.write_text("\n".join(f"{key} = {toml_value(value)}" for key, value in settings.items()))
        self.config, alarms = load_config(self.toml), Alarms()
        database = self.enter_context(open_database(self.config.state_dir, alarms))
        journal = Journal(database, self.config, alarms, on_spooled=lambda: None)
        self.updater = Updater(self.config, alarms)
        self.keeper = self.updater.keeper
        self.station = Station(self.config, self.updater, journal, alarms, Wakeup(), lambda _: None)
        self.site = Site(self.station, 0)
        self.view = ReviewView(self.site)
        self.callback(lambda: self.proposal and self.view._proposals._held.close())  # as death would
        return self

    def judge(self, *contents, recipe=None):
        """One picture for each camera."""
        names = [camera.name for camera in self.config.cameras] or [""]
        looks = [
            look_at(self.station.recipes.inspector(recipe, name), content, "", name * (len(names) > 1))
            for name, content in zip(names, contents, strict=True)
        ]
        result = combined(looks).model_copy(update={"recipe": recipe})
        (stored,) = self.station.journal.record_parts([result], lambda result: result)
        keeper = PictureKeeper(self.config.pictures, self.config.state_dir, Alarms())
        keeper.offer([Outcome(stored, looks)])
        keeper.stop()
        keeper.run()
        return stored

    def prune(self, result):
        for kept in kept_pictures(self.config.state_dir, result):
            kept.path.unlink()

    def ask(self, handler, **form):
        request = Request({"type": "http", "method": "POST", "headers": [], "query_string": b""})
        fields = QueryParams(urlencode(form, doseq=True))
        return getattr(self.view, handler)(Visit(self.site, request, ANNA, fields))

    def text(self, handler):
        return " ".join(self.ask(handler).body.decode().split())

    @property
    def proposal(self):
        return self.view._proposals.current

    def propose(self, handler, **form):
        self.ask(handler, **form)
        wait_until(lambda: not self.proposal.is_busy)
        return self.proposal

    def name(self, label, *results, number=0):
        """With no label, they are marked as good."""
        members = [f"{result.seq}:{number}:{result.id}" for result in results]
        return self.propose("name", member=members, **({"label": label} if label else {"good": 1}))

    def undo(self, position):
        return self.propose("undo", lesson=self.keeper.state.lessons[position])

    def apply(self, proposal, stage="done"):
        assert proposal.stage == "ready", proposal.error
        assert self.propose("apply", proposal=proposal.id, accept="on").stage == stage, proposal.error
        return proposal

    def leftovers(self):
        """Model files and lesson folders that the state does not name."""
        state, folder = self.keeper.state, self.config.state_dir
        named = {part.sha256 for slot in state.slots for part in (slot.model, slot.taught) if part}
        paths = [*folder.glob("models/*"), *folder.glob("lessons/*")]
        return [
            path for path in paths if path.suffix != ".json" and path.stem not in {*named, *state.lessons}
        ]


def install(desk, file):
    with file.open("rb") as source:
        desk.updater.install(source, file.stat().st_size)
    desk.updater.installer.step()
    assert desk.keeper.state.update.phase == "probation", desk.keeper.state.update


def teach_by_command(desk, lesson):
    with new_folder(desk.config.lessons_dir) as folder:
        write_lesson(folder, read_material(lesson, desk.config.inspection))
        desk.updater.installer.teacher.teach(folder.name)


def labels(result):
    return [defect.label for defect in sorted(result.defects, key=lambda defect: defect.box)]
