"""The real line, journal and model in this process, with cameras that do as each test says."""

import queue
import threading
import time
from contextlib import ExitStack

import cv2
import numpy as np
import pytest

from rimsight import Inspector, limits
from rimsight.alarms import Alarms
from rimsight.errors import CameraError, ConfigError
from rimsight.history.search import Search, open_history
from rimsight.sources.cameras.camera import Shot
from rimsight.station.config import StationConfig
from rimsight.station.journal import Journal
from rimsight.station.journal_file import open_database
from rimsight.station.line.ledger import Ledger
from rimsight.station.line.line import Line
from rimsight.station.line.trigger import Code, Fault, Trigger
from rimsight.station.recipes import Recipes
from tests.support.waiting import wait_until
from tests.updates.toy import frame


class ScriptedCamera:
    def __init__(self, config):
        self.name, self.trigger_line = config.name, config.trigger_line
        self.frames, self.grabs = queue.Queue(), 0

    def grab(self, deadline):
        self.grabs += 1
        try:
            return self.frames.get(timeout=max(deadline - time.monotonic(), 0))
        except queue.Empty:
            raise CameraError("no frame") from None


class Asker:
    def __init__(self, refusal=None):
        self.refusal, self.answers, self.is_durable = refusal, [], False

    def note_durable(self):
        self.is_durable = True

    def why_not(self):
        return None

    def take(self, result, code):
        self.answers.append((result.verdict, code))
        return self.refusal


class Rig:
    def __init__(self, folder, model):
        self.folder, self.model, self.running = folder, model, ExitStack()

    def start(self, cameras=("top",), deadline_ms=60_000, **tables):
        self.running.close()
        source = [{"kind": "pylon", **({"name": c} if isinstance(c, str) else c)} for c in cameras]
        trigger = {"kind": "mqtt", "deadline_ms": deadline_ms}
        tables["mqtt"] = {"url": "mqtt://127.0.0.1:1"}
        config = StationConfig(
            station="a", model=self.model, state_dir=self.folder, source=source, trigger=trigger, **tables
        )
        self.alarms, self.outcomes, self.inspector = Alarms(), [], Inspector.load(self.model, threads=1)
        self.database = self.running.enter_context(open_database(self.folder, self.alarms))
        self.journal = journal = Journal(self.database, config, self.alarms, lambda: None)
        self.cameras = [ScriptedCamera(camera) for camera in config.cameras]
        recipes = Recipes(config, lambda: self.inspector, self.alarms)
        ledger = Ledger(journal, self.alarms, self.outcomes.extend)
        self.line = Line(config.triggering, self.cameras, recipes, ledger, workers=2)
        thread = threading.Thread(target=self.line.run)
        thread.start()
        self.running.callback(thread.join)
        self.running.callback(self.line.stop)
        return self

    def results(self, count):
        wait_until(lambda: len(self.outcomes) >= count)
        return [outcome.result for outcome in self.outcomes]

    def inspect(self, *kinds, **trigger):
        count = len(self.outcomes)
        for camera, kind in zip(self.cameras, kinds, strict=False):
            camera.frames.put(frame(kind))
        self.line.trigger(Trigger(**trigger))
        return self.results(count + 1)[-1]

    def stored(self, **search):
        with open_history(self.folder / "journal.sqlite") as history:
            return list(history.in_order(Search(**search)))


@pytest.fixture
def rig(tmp_path, toy):
    rig = Rig(tmp_path, toy())
    with rig.running:
        yield rig


@pytest.fixture
def spot(tmp_path):
    """A mask that is white around the toy's defect."""
    mask = np.zeros((64, 64), np.uint8)
    mask[16:48, 16:48] = 255
    cv2.imwrite(str(tmp_path / "spot.png"), mask)
    return tmp_path / "spot.png"


def test_a_part_passes_only_if_every_view_does(rig):
    rig.start(["top", "side"])
    assert rig.inspect("good", "good").verdict == "pass"
    result = rig.inspect("good", "rust", part_id="A-1")
    assert (result.verdict, result.part_id, result.source) == ("fail", "A-1", "top+side")
    assert [(view.camera, view.verdict) for view in result.views] == [("top", "pass"), ("side", "fail")]
    assert [(defect.camera, defect.label) for defect in result.defects] == [("side", "rust")]
    assert rig.stored(label="rust") == [result]


def test_a_missing_view_is_an_error(rig):
    result = rig.start(["top", "side"], deadline_ms=300).inspect("good")
    assert (result.verdict, result.score, result.views[1].verdict) == ("error", None, "error")
    assert "side: " in result.error


def test_the_trigger_chooses_the_model_the_regions_and_the_rules(rig, toy, spot):
    recipes = [
        {"name": "Masked", "number": 2, "cameras": {"side": {"inspection": {"ignore": spot}}}},
        {
            "name": "lenient",
            "inspection": {"rules": [{"label": "rust", "most_count": 1, "least_confidence": 0.5}]},
        },
        {"name": "other", "model": toy(is_blind=True)},
    ]
    rig.start([{"name": "top", "inspection": {"mm_per_pixel": 2}}, "side"], recipes=recipes)
    assert rig.inspect("good", "rust").verdict == "fail"
    assert [(r := rig.inspect("good", "rust", recipe=2)).verdict, r.recipe] == ["pass", "Masked"]
    assert rig.inspect("rust", "good", recipe="masked").verdict == "fail"
    waived = rig.inspect("rust", "good", recipe="lenient")
    assert (waived.verdict, waived.defects[0].area_mm2) == ("pass", 4 * waived.defects[0].area_px)
    other = rig.inspect("rust", "rust", recipe="other")
    assert (other.verdict, other.model == rig.inspector.model) == ("pass", False)
    unknown = rig.inspect(recipe="lenint")
    assert (unknown.verdict, unknown.error.count("did you mean lenient?")) == ("error", 2)


def test_a_recipe_that_does_not_fit_its_model_is_refused_at_the_start(rig):
    with pytest.raises(ConfigError, match="For recipe r, camera top: A rule names 'rusty'"):
        rig.start(recipes=[{"name": "r", "inspection": {"rules": [{"label": "rusty", "most_count": 1}]}}])


def test_a_recipe_follows_the_stations_model_through_a_swap(rig, toy):
    rig.start(recipes=[{"name": "scaled", "inspection": {"mm_per_pixel": 2}}])
    assert rig.inspect("rust", recipe="scaled").verdict == "fail"
    rig.inspector = Inspector.load(toy(is_blind=True))
    assert rig.inspect("rust", recipe="scaled").model == rig.inspector.model


def test_in_a_burst_no_trigger_gets_a_later_parts_picture(rig):
    [camera] = rig.start().cameras
    rig.line.trigger(Trigger("0"))
    wait_until(lambda: camera.grabs)
    for number in range(1, 500):
        rig.line.trigger(Trigger(str(number)))
    camera.frames.put(frame("rust"))
    camera.frames.put(frame("good"))
    results = rig.results(500)
    assert [(r.part_id, r.inspection_id) for r in results] == [(str(n), n + 1) for n in range(500)]
    assert [result.verdict for result in results] == ["fail", *["error"] * 498, "pass"]


def test_with_a_stuck_model_triggers_end_as_errors_and_few_frames_are_held(rig, monkeypatch):
    [camera], released, examine = rig.start(deadline_ms=200).cameras, threading.Event(), Inspector.examine
    monkeypatch.setattr(Inspector, "examine", lambda *arguments: released.wait() and examine(*arguments))
    rig.running.callback(released.set)
    for number in range(30):
        rig.line.offer(camera, Shot(frame("good", number), None, time.monotonic()))
    results = rig.results(30)
    assert {result.verdict for result in results} == {"error"}
    assert sum("faster than" in result.error for result in results) == 30 - limits.FRAMES_PER_CAMERA
    released.set()
    wait_until(lambda: rig.line.waiting_on is None)
    assert len(rig.stored()) == 30


def test_a_frame_that_one_wired_camera_misses_does_not_shift_the_pairs(rig):
    top, side = rig.start(["top", "side"], deadline_ms=60_000).cameras
    now = time.monotonic()
    for camera, kind, after in [(top, "good", 0), (side, "rust", 0.2), (top, "good", 0.21)]:
        rig.line.offer(camera, Shot(frame(kind), None, now + after))
    wait_until(lambda: rig.line.waiting_on is None)
    rig.line._parts[0].cutoff = now  # its deadline has come
    first, second = rig.results(2)
    assert (first.verdict, first.views[1].verdict, second.views[1].verdict) == ("error", "error", "fail")


def test_a_pass_that_the_plc_did_not_get_is_stored_as_an_error(rig):
    result = rig.start().inspect("good", asker=Asker(Fault(Code.LATE, "too late")))
    assert (result.verdict, result.error) == ("error", "too late")
    assert (rig.stored(), rig.stored(verdicts=("pass",))) == ([result], [])


def test_a_pass_that_cannot_be_corrected_at_once_is_never_published(rig):
    class DiskFailsNow(Asker):
        def take(self, result, code):
            rig.database.execute("PRAGMA query_only = ON")
            return super().take(result, code)

    asker = DiskFailsNow(Fault(Code.LATE, "too late"))
    rig.start().cameras[0].frames.put(frame("good"))
    rig.line.trigger(Trigger(asker=asker))
    wait_until(lambda: len(asker.answers) == 2 or rig.outcomes)
    assert rig.journal.last_seq == 0
    rig.database.execute("PRAGMA query_only = OFF")
    [result] = rig.results(1)
    assert (result.error, rig.stored(), rig.alarms.active()) == ("too late", [result], {})


def test_a_pass_that_waits_for_the_journal_until_after_its_deadline_is_an_error(rig):
    rig.start(deadline_ms=300)
    with rig.journal._lock:
        rig.cameras[0].frames.put(frame("good"))
        rig.line.trigger(trigger := Trigger())
        wait_until(lambda: time.monotonic() > trigger.at + 0.3)
    [result] = rig.results(1)
    assert (result.verdict, "deadline" in result.error, rig.stored()) == ("error", True, [result])


def test_a_part_whose_edge_never_came_does_not_pass_on_the_next_parts_frame(rig):
    [camera] = rig.start([{"name": "top", "trigger_line": "Line1"}]).cameras
    rig.line.trigger(Trigger("no edge"))
    wait_until(lambda: camera.grabs)
    rig.line.trigger(Trigger("next"))
    camera.frames.put(frame("good"))
    assert rig.results(1)[0].verdict == "error"
    assert rig.results(2)[1].verdict == "error"
    rig.line._requests["top"][1].result()
    assert rig.inspect("rust").verdict == "fail"


def test_a_trigger_that_is_an_error_still_shows_that_the_part_before_has_gone(rig):
    [camera] = rig.start().cameras
    rig.line.trigger(Trigger("0"))
    wait_until(lambda: camera.grabs)
    rig.line.trigger(Trigger("1"))
    rig.line.trigger(Trigger("2", recipe="unknown"))
    camera.frames.put(frame("rust"))
    camera.frames.put(frame("good"))
    assert [result.verdict for result in rig.results(3)] == ["fail", "error", "error"]


def test_wired_views_are_paired_when_one_cameras_thread_is_ahead(rig):
    top, side = rig.start(["top", "side"]).cameras
    now = time.monotonic()
    for camera, kind, after in [(top, "good", 0), (top, "good", 1), (side, "rust", 0), (side, "good", 1)]:
        rig.line.offer(camera, Shot(frame(kind), None, now + after))
    assert [result.verdict for result in rig.results(2)] == ["fail", "pass"]


def test_a_stopping_line_finishes_its_part_and_passes_no_other(rig):
    [camera] = rig.start().cameras
    rig.line.trigger(Trigger())
    wait_until(lambda: camera.grabs)
    rig.line.refuse_triggers()
    camera.frames.put(frame("good"))
    assert rig.results(1)[0].verdict == "pass"
    assert "stopping" in rig.inspect("good").error


def test_a_mask_that_has_gone_when_the_model_is_swapped_makes_its_recipe_an_error(rig, toy, spot):
    rig.start(recipes=[{"name": "masked", "inspection": {"ignore": spot}}])
    spot.unlink()
    rig.inspector = Inspector.load(toy(is_blind=True))
    assert "spot.png" in rig.inspect(recipe="masked").error
    [alarm] = rig.alarms.active().values()
    assert ("spot.png" in alarm, "each part is an error" in alarm) == (True, True)


def test_while_the_journal_fails_a_good_part_is_an_error_which_is_stored_later(rig):
    rig.start().database.execute("PRAGMA query_only = ON")
    asker = Asker()
    rig.cameras[0].frames.put(frame("good"))
    rig.line.trigger(Trigger("A-1", asker=asker))
    assert wait_until(lambda: asker.answers) == [("error", Code.JOURNAL)]
    assert (asker.is_durable, list(rig.alarms.active())) == (False, ["journal_failing"])
    rig.database.execute("PRAGMA query_only = OFF")
    assert [(result.part_id, result.verdict) for result in rig.results(1)] == [("A-1", "error")]
    assert (rig.alarms.active(), len(asker.answers), rig.inspect("good").verdict) == ({}, 1, "pass")


def test_errors_that_find_no_room_while_the_journal_fails_are_counted(rig, monkeypatch):
    monkeypatch.setattr(limits, "UNSTORED_RESULTS", 3)
    rig.start().database.execute("PRAGMA query_only = ON")
    for _ in range(5):
        rig.line.trigger(Trigger(recipe="none"))
    wait_until(lambda: rig.line.ledger.lost_results == 2)
    rig.database.execute("PRAGMA query_only = OFF")
    assert (len(rig.results(3)), list(rig.alarms.active())) == (3, ["results_lost"])
