import json
import math

import cv2
import numpy as np
import pytest

from rimsight.alarms import Alarms
from rimsight.inspection.inspector import Inspector
from rimsight.inspection.look import Look, Outcome, error_result, look_at
from rimsight.inspection.result import Defect, ModelIdentity, Result
from rimsight.station.drift import watch as watch_module
from rimsight.station.drift.settings import DriftConfig
from rimsight.station.drift.watch import DriftWatch
from rimsight.vision.health import Health
from tests.updates import toy

MODEL = ModelIdentity(name="hub", version=1, sha256="a")
LEARN, WINDOW = 200, 60


class Station:
    """Feeds a DriftWatch with frames whose measures scatter around given ones."""

    def __init__(self, folder, **config):
        self.folder, self.rng = folder, np.random.default_rng(0)
        self.config = DriftConfig(**{"learn_frames": LEARN, "window_frames": WINDOW} | config)
        self.restart()

    def restart(self):
        self.alarms = Alarms()
        self.watch = DriftWatch(self.config, self.folder, self.alarms)
        self.watch.step()

    def look(self, light=100, sharpness=1, score=0.2, basis=None, model=MODEL, camera="", scatter=0.02):
        gains = np.exp(self.rng.normal(0, scatter, 3)).tolist()
        result = Result(
            id="",
            time="",
            verdict="fail" if basis else "pass",
            score=score and score * gains[0],
            defects=[Defect(label="x", basis=basis, confidence=1, box=(0, 0, 1, 1))] if basis else (),
            model=model,
            timing_ms={},
        )
        return Look(result, camera=camera, health=Health(light * gains[1], 0, sharpness * gains[2], 1, 1))

    def show(self, *looks, recipe=None):
        self.watch.observe([Outcome(looks[0].result.model_copy(update={"recipe": recipe}), looks)])

    def run(self, frames, recipe=None, **look):
        for _ in range(frames):
            self.show(self.look(**look), recipe=recipe)
        return self.step()

    def step(self):
        self.watch.step()
        return set(self.alarms.active())

    def states(self):
        return {reading.measure: reading.state for reading in self.watch.readings()}


@pytest.fixture
def station(tmp_path):
    station = Station(tmp_path)
    station.run(LEARN)
    return station


@pytest.mark.parametrize(
    ("spoil", "code"),
    [
        (lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 1), "drift_focus"),
        (lambda pixels: cv2.convertScaleAbs(pixels, alpha=0.8), "drift_brightness"),
    ],
)
def test_real_frames_raise_the_alarm_while_they_still_pass(tmp_path, spoil, code):
    inspector = Inspector.load(toy.write_toy(tmp_path / "toy.rsm"), threads=1)
    station = Station(tmp_path, learn_frames=100, window_frames=20)
    for seed in range(140):
        station.show(look_at(inspector, toy.frame("good", seed), ""))
    assert not station.step()
    for seed in range(20):
        station.show(look := look_at(inspector, spoil(toy.frame("good", seed)), ""))
        assert look.result.verdict == "pass"
    assert code in station.step()


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        ({"light": 70}, "drift_brightness", "Brightness has fallen by 30%"),
        ({"light": 120}, "drift_brightness", "Brightness has risen by 20%"),
        ({"sharpness": 0.8}, "drift_focus", "Sharpness has fallen by 20%"),
        ({"score": 0.1}, "drift_score", "The typical score has fallen by 50%"),
        ({"basis": "unknown"}, "drift_unknowns", "has risen from 0.0% to 100.0%"),
    ],
)
def test_each_measure_raises_its_own_alarm_and_clears_it(tmp_path, change, code, words):
    station = Station(tmp_path, window_frames=20)
    station.run(LEARN, scatter=0)
    assert station.run(20, scatter=0, **change) == {code}
    assert words in station.alarms.active()[code]
    assert not station.run(LEARN)


def test_readings_show_the_learning_and_then_the_baseline(tmp_path):
    station = Station(tmp_path)
    station.run(LEARN - 1)
    assert {(each.state, each.baseline) for each in station.watch.readings()} == {("learning", None)}
    station.run(1)
    station.run(WINDOW, light=95)
    light = station.watch.readings()[0]
    assert (light.measure, light.state) == ("brightness", "steady")
    assert (light.baseline, light.now) == pytest.approx((100, 95), rel=0.01)


def test_the_limits_follow_the_scatter_of_parts_that_come_in_batches(tmp_path):
    station = Station(tmp_path, learn_frames=600)
    for gain in np.exp(station.rng.normal(0, 0.2, 200)):
        assert not station.run(10, light=100 * gain, sharpness=gain)


def test_the_baseline_does_not_creep(station):
    for light in np.linspace(100, 88, 100):
        raised = station.run(20, light=light)
    assert raised == {"drift_brightness"}


def test_a_measure_that_hovers_at_its_limit_changes_neither_the_alarm_nor_its_words(station):
    station.run(WINDOW, light=89.5)
    message = station.alarms.active()["drift_brightness"]
    for light in (93, 89, 97, 89) * 2 + (93,) * 3:
        for _ in range(WINDOW // 20):
            station.run(20, light=light)
            assert station.alarms.active() == {"drift_brightness": message}


def test_a_run_of_defective_parts_is_no_loss_of_focus_though_half_of_them_pass(tmp_path):
    station = Station(tmp_path)
    station.run(LEARN, score=0.7)
    for _ in range(200):
        station.show(station.look(light=70, sharpness=0.85, score=3, basis="seen"))
        station.show(station.look(light=70, sharpness=0.85, score=0.85))
    assert station.step() == {"drift_score"}
    station.run(LEARN, score=0.7)
    assert station.run(WINDOW, score=0.7, sharpness=0.8) == {"drift_focus"}


def test_a_run_of_faint_defects_that_all_pass_is_no_loss_of_focus(station):
    assert station.run(LEARN, sharpness=0.92, score=0.5) == {"drift_score"}


def test_a_model_that_fails_every_part_for_want_of_good_ones_is_watched_too(tmp_path):
    station = Station(tmp_path)
    station.run(LEARN, score=None, basis="seen")
    assert station.run(WINDOW, score=None, basis="seen", sharpness=0.8) == {"drift_focus"}
    assert "score" not in station.states()


def test_crops_have_only_unknowns_and_errors_count_for_nothing(tmp_path):
    station = Station(tmp_path)
    station.show(Look(error_result(MODEL, "", "no frame"), camera="lost"))
    station.show(Look(station.look(score=None, basis="seen").result))
    station.step()
    assert [(each.measure, each.camera) for each in station.watch.readings()] == [("unknowns", "")]


def test_a_value_that_is_not_a_number_spoils_no_baseline(tmp_path):
    station = Station(tmp_path)
    station.run(1, light=math.nan)
    station.run(LEARN)
    assert station.run(WINDOW, light=70) == {"drift_brightness"}


def test_each_camera_and_recipe_has_its_own_baseline(tmp_path):
    station = Station(tmp_path)
    for frames, side in ((LEARN, 50), (WINDOW, 40)):
        assert not station.step()
        for _ in range(frames):
            station.show(station.look(camera="top"), station.look(side, camera="side"), recipe="dull")
            station.show(station.look(200, camera="top"), station.look(camera="side"), recipe="shiny")
    assert station.step() == {"drift_brightness"}
    message = station.alarms.active()["drift_brightness"]
    assert message.startswith("For recipe dull, camera side, brightness has fallen")
    assert message.count("For recipe") == 1


def test_the_alarm_of_a_recipe_rests_while_it_does_not_run(station, monkeypatch):
    monkeypatch.setattr(watch_module, "_IDLE_FRAMES", 30)
    station.run(WINDOW, light=70)
    assert station.run(29, recipe="other")
    assert not station.run(1, recipe="other")
    assert station.run(1, light=70) == {"drift_brightness"}


def test_a_restart_keeps_the_baseline_and_the_alarm(station):
    station.restart()
    assert station.run(LEARN, light=70) == {"drift_brightness"}
    before = station.alarms.active()
    station.restart()
    assert station.alarms.active() == before


def test_a_restart_keeps_what_was_learnt_until_a_minute_ago(tmp_path):
    station = Station(tmp_path)
    station.run(LEARN - 5)
    for _ in range(60):
        station.step()
    station.restart()
    station.run(5)
    assert set(station.states().values()) == {"steady"}


def test_relearning_accepts_the_new_look_for_good(station):
    station.run(WINDOW, light=70)
    station.watch.relearn()
    assert not station.step()
    station.restart()
    assert not station.run(LEARN + WINDOW, light=70)
    assert station.run(WINDOW) == {"drift_brightness"}


@pytest.mark.parametrize(
    ("models", "state"),
    [
        ([{"sha256": "b", "version": 2}], "learning"),
        ([{"sha256": "b"}], "learning"),
        ([{"sha256": "b", "lessons": "1"}], "steady"),
        ([{"sha256": "b", "lessons": "1"}, {"sha256": "c", "lessons": "2"}, {}], "steady"),
        ([{"sha256": "b", "lessons": "1"}, {"sha256": "c"}], "learning"),
        ([{"sha256": "b", "lessons": "1"}, {"sha256": "c", "lessons": "1"}], "learning"),
    ],
    ids=["update", "retrained", "lesson", "lessons undone", "retrained after a lesson", "lesson carried"],
)
def test_only_a_new_model_restarts_score_and_unknowns(station, models, state):
    for model in models:
        station.run(1, model=MODEL.model_copy(update=model))
        station.restart()
    assert station.states() == {"brightness": "steady", "focus": "steady", "score": state, "unknowns": state}


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:100],
        lambda text: text.replace('{"version":1,', '{"version":2,'),
        lambda text: text.replace('"baseline":4.', '"baseline":4000.'),
    ],
    ids=["cut", "newer", "absurd"],
)
def test_a_damaged_file_is_kept_and_the_baselines_are_learnt_again(station, caplog, damage):
    file = station.folder / "drift.json"
    file.write_text(damaged := damage(file.read_text()))
    station.restart()
    assert "learnt again" in caplog.text
    assert file.with_suffix(".damaged").read_text() == damaged
    station.run(LEARN)
    assert station.run(WINDOW, light=70) == {"drift_brightness"}


def test_alarms_work_while_the_disk_fails_and_are_saved_once_it_is_back(tmp_path, caplog):
    (obstacle := tmp_path / "drift.draft").mkdir()
    station = Station(tmp_path)
    station.run(LEARN)
    assert station.run(WINDOW, light=70) == {"drift_brightness"}
    assert caplog.text.count("cannot be saved") == 1
    obstacle.rmdir()
    for _ in range(60):
        station.step()
    station.restart()
    assert station.step() == {"drift_brightness"}


def test_past_the_limit_the_view_that_ran_longest_ago_is_forgotten(tmp_path, monkeypatch):
    monkeypatch.setattr(watch_module, "_MOST_VIEWS", 2)
    station = Station(tmp_path)
    for recipe in "abac":
        station.run(LEARN, recipe=recipe)
    assert {reading.recipe for reading in station.watch.readings()} == {"a", "c"}
    assert len(json.loads((tmp_path / "drift.json").read_text())["views"]) == 2


def test_switched_off_it_neither_alarms_nor_touches_the_baselines(station):
    station.run(WINDOW, light=70)
    off = Station(station.folder, enabled=False)
    off.watch.relearn()
    assert not off.run(LEARN)
    assert not off.watch.readings()
    station.restart()
    assert station.step() == {"drift_brightness"}
