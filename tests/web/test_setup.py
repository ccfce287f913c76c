"""Regions, the model's commands and drift, through a real station."""

import re
import shutil

import cv2
import numpy as np
import pytest

from rimsight.alarms import Alarms
from rimsight.errors import ConfigError
from rimsight.inspection.inspector import Inspector
from rimsight.station.config import load_config
from rimsight.station.drawings import Drawing, Drawings
from rimsight.station.recipes import Recipes
from tests.support.broker import Broker, Listener
from tests.support.waiting import wait_until
from tests.updates.rig import TOPICS, Engineer
from tests.updates.server import Server
from tests.updates.toy import frame, png

_SPOT = ((16, 16), (48, 16), (48, 48), (16, 48))
_CORNER = ((0, 0), (12, 0), (12, 12), (0, 12))


def recipes_of(station):
    model = Inspector.load(station.model, "cpu", 1)
    return Recipes(load_config(station.config[1]), lambda: model, Alarms())


def drawing(recipe=None, camera="", **shapes):
    return Drawing(recipe=recipe, camera=camera, width=64, height=64, **shapes)


def verdict(recipes, recipe=None, camera=""):
    return recipes.inspector(recipe, camera).examine(png("rust"), "").result.verdict


def test_a_drawing_holds_for_its_camera_and_for_recipes_without_their_own(own):
    cameras = [{"kind": "pylon", "name": name, "serial": name} for name in ("top", "side")]
    recipes = recipes_of(
        own.configure(
            source=cameras,
            trigger={"kind": "mqtt"},
            mqtt={"url": "mqtt://127.0.0.1"},
            recipes=[{"name": "a"}, {"name": "b"}],
        )
    )
    recipes.redraw(drawing(None, "top", ignore=(_SPOT, _SPOT)))
    recipes.redraw(drawing("b", "top", ignore=(_CORNER,)))
    for each in (recipes, recipes_of(own)):
        assert [verdict(each, name, "top") for name in (None, "a", "b")] == ["pass", "pass", "fail"]
        assert verdict(each, None, "side") == "fail"
    recipes.redraw(drawing(None, "top"))
    assert verdict(recipes, "a", "top") == verdict(recipes_of(own), "a", "top") == "fail"


def test_a_drawing_that_would_keep_the_station_from_starting_is_refused(own):
    cv2.imwrite(str(own.folder / "wide.png"), np.full((64, 128), 255, np.uint8))
    wide = {"name": "wide", "inspection": {"roi": "wide.png"}}
    recipes = recipes_of(own.configure(source={"name_pattern": "(?P<recipe>.*)~"}, recipes=[wide]))
    with pytest.raises(ConfigError, match=r"For recipe wide: .* differ in size"):
        recipes.redraw(drawing(ignore=(_SPOT,)))
    assert verdict(recipes) == verdict(recipes_of(own)) == "fail"


def test_drawings_rest_under_a_crop_model_and_hold_again_after_it(own, inspector):
    recipes = recipes_of(own.configure())
    recipes.redraw(drawing(ignore=(_SPOT,)))
    running = [inspector]
    later = Recipes(load_config(own.config[1]), lambda: running[-1], Alarms())
    assert verdict(later) == "fail"
    with pytest.raises(ConfigError, match="whole frames"):
        later.redraw(drawing(ignore=(_CORNER,)))
    running.append(recipes.running)
    assert verdict(later) == "pass"


def test_a_drawing_whose_mask_is_lost_says_how_to_go_on_until_it_is_cleared(own):
    first = recipes_of(own.configure())
    first.redraw(drawing(ignore=(_SPOT,)))
    next(own.state.glob("regions/*.png")).unlink()
    with pytest.raises(ConfigError, match=r"remove .*drawings\.json"):
        recipes_of(own)
    alarms = Alarms()
    recipes = Recipes(load_config(own.config[1]), lambda: first.running, alarms, was_updated=True)
    recipes.prepare()
    assert "drawings.json" in alarms.active()["recipe__"]
    recipes.redraw(drawing())
    assert (verdict(recipes), alarms.active()) == ("fail", {})


def test_damaged_drawings_are_not_passed_over(own):
    recipes_of(own.configure()).redraw(drawing(roi=(_SPOT,)))
    (own.state / "regions" / "drawings.json").write_text("{")
    with pytest.raises(ConfigError, match="damaged"):
        Drawings.read(own.state)


@pytest.mark.slow
def test_a_drawing_changes_verdicts_is_replayed_and_outlasts_a_backup(own, rimsight, tmp_path):
    anna = own.serve().client().log_in("anna")
    assert own.wait_for_picture(own.inspect(png("rust")))["verdict"] == "fail"
    assert anna.draw(roi=[_CORNER]).status == 303
    assert own.inspect(png("rust"))["verdict"] == "pass"
    assert own.inspect(cv2.imencode(".png", frame("good")[:48])[1].tobytes())["verdict"] == "error"
    replay = rimsight("history", "--verdict", "fail", "--replay", own.model, *own.config)
    assert re.search(r"fail\b.*\bpass", replay.out), replay
    assert rimsight("backup", "--out", tmp_path / "backup.zip", *own.config).status == 0
    assert own.stop() == 0
    shutil.rmtree(own.state)
    assert rimsight("restore", tmp_path / "backup.zip", "--keep-settings", *own.config).status == 0
    assert verdict(recipes_of(own)) == "pass"
    assert own.users.named("anna")
    assert own.audit()[-1]["action"] == "draw regions"


@pytest.fixture
def listener(tmp_path):
    with Broker(tmp_path / "broker") as broker, Listener(broker) as listener:
        listener.mqtt = {"url": broker.url}
        yield listener


def test_a_drift_alarm_reaches_the_page_metrics_and_mqtt_until_it_is_accepted(own, listener):
    own.serve(mqtt=listener.mqtt, drift={"learn_frames": 100, "window_frames": 20})
    for first, count, light in ((0, 120, 1.0), (120, 60, 0.8)):
        for seed in range(first, first + count):
            cv2.imwrite(str(own.incoming / f"{seed:03}.png"), (frame("good", seed) * light).astype(np.uint8))
        own.results(first + count)
    assert listener.wait_for_status(lambda status: "drift_brightness" in status["alarms"])["ready"]
    anna = own.client().log_in("anna")
    wait_until(lambda: "Drift brightness" in anna.get("/").text)
    assert "drifting" in anna.get("/setup").text
    assert 'rimsight_alarm{code="drift_brightness",station="line1"} 1' in anna.get("/metrics").text
    assert anna.post("/setup/drift").status == 303
    listener.wait_for_status(lambda status: not status["alarms"])
    wait_until(lambda: "Drift brightness" not in anna.get("/").text)


@pytest.mark.slow
def test_hold_approve_and_roll_back(own, listener, toy, tmp_path):
    def press(action):
        button = rf'name="model" value="(\w+)">\s*<button name="action" value="{action}"'
        model = wait_until(lambda: re.search(button, anna.get("/setup").text), explain=own.log)[1]
        assert anna.post("/setup/model", action=action, model=model).status == 303
        assert own.audit()[-1]["action"] == action
        return model

    with Server() as server:
        engineer = Engineer(tmp_path / "engineer", server)
        own.serve(mqtt=listener.mqtt, updates={"trusted_keys": [engineer.public_file]})
        anna = own.client().log_in("anna")
        for seed in range(3):
            own.wait_for_picture(own.inspect(png("rust", seed)))
        press("hold updates")
        listener.publish(f"{TOPICS}/desired", engineer.pointer(engineer.sign(toy(is_blind=True))))
        press("approve update")
        wait_until(lambda: "v2: held" in anna.get("/setup").text)
        assert own.inspect(png("rust"))["model"]["version"] == 1
        press("allow updates")
        listener.wait_for_status(lambda status: status["model"]["version"] == 2)
        assert own.inspect(png("rust"))["verdict"] == "pass"
        blind = press("roll back")
        assert anna.post("/setup/model", action="roll back", model=blind).status == 409
        assert own.inspect(png("rust"))["verdict"] == "fail"
