"""Runs every check of a station, and changes nothing in it."""

import os
import time
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import cv2

from rimsight.checks import broker, machine
from rimsight.checks.finding import Finding, Said, findings_of
from rimsight.checks.live_cameras import QuietAlarms, opened, patience
from rimsight.errors import CameraError
from rimsight.inspection.look import look_at
from rimsight.inspection.result import ModelIdentity
from rimsight.inspection.runtime import providers_to_try
from rimsight.sources.cameras.camera import camera_alarm
from rimsight.sources.cameras.settings import CameraConfig
from rimsight.sources.settings import FolderConfig
from rimsight.station.config import StationConfig, load_config
from rimsight.station.control import running_alarms
from rimsight.station.health import is_ready
from rimsight.station.journal_file import is_running
from rimsight.station.line.plc_classes import class_warnings
from rimsight.station.preflight import load_recipes
from rimsight.station.recipes import Recipes
from rimsight.updates.keys import read_public_key
from rimsight.updates.ownership import as_owner_of


class Doctor:
    """Each check leaves what it has learnt for those that follow."""

    def __init__(self, config_path: Path, save: Path | None = None) -> None:
        self._config_path, self._save = config_path, save
        self._config: StationConfig | None = None
        self._recipes: Recipes | None = None
        self._is_running = False
        self._alarms: dict[str, str] | None = None  # of a running station that answers

    def findings(self) -> Iterator[Finding]:
        yield from findings_of("config", self._check_config)
        config = self._config
        yield from findings_of("provider", partial(machine.check_runtime, config))
        yield from findings_of("clock", partial(machine.check_clock, config))
        if config is None:
            yield Finding(check="the rest", status="unchecked", message="It needs settings that can be read.")
            return
        yield from findings_of("station", partial(self._check_station, config))
        yield from findings_of("models", partial(self._check_models, config))
        for camera in config.cameras:
            yield from findings_of(f"camera {camera.name}", partial(self._check_camera, config, camera))
        if config.folder:
            yield from findings_of("folder", partial(_check_folder, config, config.folder))
        if config.plc:
            yield from findings_of("plc", partial(machine.check_plc, config, config.plc, self._is_running))
        yield from _broker_findings(config)
        yield from findings_of("disk room", partial(machine.check_room, config))
        yield from findings_of("disk writes", partial(machine.check_writing, config))
        yield from findings_of("journal", partial(machine.check_journal, config))

    def _check_config(self) -> Iterator[Said]:
        config = self._config = load_config(self._config_path)
        for key in (*config.updates.trusted_keys, *config.updates.revoked_keys):
            read_public_key(key)
        config.web.tls()
        with as_owner_of(config.state_dir):
            needed = (self._config_path, config.model)
            hidden = [path for path in needed if not os.access(path, os.R_OK, effective_ids=True)]
        if hidden:
            yield "fail", f"The owner of {config.state_dir} may not read {hidden[0]}. Change its permissions."
        else:
            yield "ok", f"{self._config_path} sets up the station {config.station}."

    def _check_station(self, config: StationConfig) -> Iterator[Said]:
        self._is_running = True  # until it is known, its cameras are left alone
        self._is_running = is_running(config.state_dir)
        if not self._is_running:
            yield "ok", "It is stopped."
            return
        self._alarms = running_alarms(config.state_dir)
        if self._alarms is None:
            yield "unchecked", "It is running, but does not answer. If it is starting, try again."
            return
        yield "ok", "It is running, with the settings of its last start or reload."
        cameras = {camera_alarm(camera.name) for camera in config.cameras}
        for code, message in self._alarms.items():
            if code not in cameras:
                yield "warn" if is_ready({code: message}) else "fail", f"Alarm {code}: {message}"

    def _check_models(self, config: StationConfig) -> Iterator[Said]:
        alarms = QuietAlarms()
        recipes = self._recipes = load_recipes(config, alarms)
        recipes.prepare()
        running = recipes.running
        yield (
            "ok",
            f"{_name(running.model)} runs as {running.precision} on {running.provider}."
            + f" All recipes load: {', '.join(each.name for each in config.recipes)}." * bool(config.recipes),
        )
        if running.provider == "cpu" and providers_to_try(config.provider)[0] != "cpu":
            yield (
                "warn",
                'The GPU did not start. Set provider = "cuda" to see why, or "cpu" if there is none.',
            )
        for message in (*alarms.active().values(), *class_warnings(config.plc, recipes)):
            yield "warn", message

    def _check_camera(self, config: StationConfig, settings: CameraConfig) -> Iterator[Said]:
        if self._is_running:
            unsaved = " To save a frame, stop it." * bool(self._save)
            if self._alarms is None:
                yield "unchecked", f"The running station holds it.{unsaved}"
            elif alarm := self._alarms.get(camera_alarm(settings.name)):
                yield "fail", alarm
            else:
                yield "ok", f"The running station holds it, and has no alarm for it.{unsaved}"
            return
        with opened(settings) as camera:
            try:
                pixels = camera.grab(time.monotonic() + patience(settings))
            except CameraError as error:
                if not (settings.trigger_line and camera.is_ready):
                    raise
                yield "unchecked", f"It opens, but gave no frame. {error} Send a part while this runs."
                return
        seen = f"It gives {pixels.shape[1]} x {pixels.shape[0]} pixels."
        if self._recipes is None:
            yield "unchecked", f"{seen} With no model, they were not judged."
        else:
            result = look_at(self._recipes.inspector(None, settings.name), pixels, settings.name).result
            if result.verdict != "error":
                yield "ok", f"{seen} The verdict on this frame is {result.verdict}."
            else:
                # Only the station's own settings were tried, and a recipe's may suit what is in view.
                advice = "Put a part in view, and see the frame with --save."
                yield (
                    "warn" if config.recipes else "fail",
                    f"{seen} They give an error: {result.error}. {advice}",
                )
        if self._save:
            path = self._save / f"{settings.name}.png"
            is_inside = path.resolve().is_relative_to(config.state_dir.resolve())
            content = cv2.imencode(".png", pixels if pixels.ndim == 2 else pixels[..., ::-1])[1].tobytes()
            with as_owner_of(config.state_dir) if is_inside else nullcontext():
                self._save.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
            yield "ok", f"The frame is in {path}."


def _name(model: ModelIdentity) -> str:
    return f"{model.name} v{model.version}" + ", with its lessons," * bool(model.lessons)


def _check_folder(config: StationConfig, folder: FolderConfig) -> Iterator[Said]:
    changes = os.W_OK * (folder.finished != "keep")
    with as_owner_of(config.state_dir):
        may_use = os.access(folder.path, os.R_OK | os.X_OK | changes, effective_ids=True)
        target = folder.move_to and machine.nearest_existing(folder.move_to)
        may_move = not target or os.access(target, os.W_OK | os.X_OK, effective_ids=True)
    if not folder.path.is_dir():
        yield "fail", f"{folder.path} does not exist. Make it, mount it, or correct source.path."
    elif not may_use:
        yield "fail", f"The station's user may not {'change' if changes else 'read'} {folder.path}. Allow it."
    elif not may_move:
        yield "fail", f"The station's user may not write in {folder.move_to}. Allow it."
    else:
        yield "ok", f"{folder.path} can be watched."


def _broker_findings(config: StationConfig) -> Iterator[Finding]:
    if not (mqtt := config.mqtt):
        yield Finding(check="broker", status="ok", message="None is set, so results stay in the journal.")
        return
    login = list(findings_of("broker", partial(broker.check_login, mqtt)))
    yield from login
    if any(finding.status == "fail" for finding in login):
        yield Finding(check="acl", status="unchecked", message="It needs the broker.")
        return
    yield from findings_of("acl publish", partial(broker.check_publishing, config, mqtt))
    yield from findings_of("acl commands", partial(broker.check_hearing, config, mqtt))
