"""Which model, regions and rules judge each camera's view of each variant of a part."""

import threading
from collections.abc import Callable
from contextlib import suppress
from difflib import get_close_matches
from itertools import product
from pathlib import Path

from rimsight.alarms import Alarms
from rimsight.errors import ConfigError
from rimsight.inspection.inspector import Inspector
from rimsight.inspection.judging import camera_levels
from rimsight.inspection.settings import InspectionSettings, ViewSettings
from rimsight.station.config import StationConfig
from rimsight.station.drawings import Drawing, Drawings
from rimsight.vision.levels import Levels

_Key = tuple[str | None, str]


def camera_names(config: StationConfig) -> list[str]:
    """A watched folder is one camera with no name."""
    return [camera.name for camera in config.cameras] or [""]


def view_in_words(recipe: str | None, camera: str) -> str:
    """Empty for the station's own settings."""
    return ", ".join(f"{kind} {name}" for kind, name in (("recipe", recipe), ("camera", camera)) if name)


def _about(key: _Key, text: object) -> str:
    return f"For {view_in_words(*key) or 'the station'}: {text}"


def _alarm_code(key: _Key) -> str:
    return f"recipe_{key[0] or ''}_{key[1]}"


def fit(model: Inspector, settings: InspectionSettings) -> tuple[Inspector, ConfigError | None]:
    """Leaves out rules that do not fit, and says why. Rules only waive, so no bad part passes."""
    try:
        return model.with_settings(settings), None
    except ConfigError as error:
        return model.with_settings(settings.model_copy(update={"rules": ()})), error


def view_settings(
    config: StationConfig, recipe: str | None, camera: str, drawn: Drawings | None = None
) -> ViewSettings:
    """Key by key, the more particular setting wins. With no `model`, the station's own runs."""
    drawn = drawn or Drawings.read(config.state_dir)
    layers: list[ViewSettings] = [each for each in config.cameras if each.name == camera]
    layers.append(drawn.settings(None, camera))
    for each in config.recipes:
        if each.name == recipe:
            layers += [each, each.cameras.get(camera, ViewSettings()), drawn.settings(recipe, camera)]
    model, inspection = None, config.inspection
    for layer in layers:
        given = {key: getattr(layer.inspection, key) for key in layer.inspection.model_fields_set}
        model, inspection = layer.model or model, inspection.model_copy(update=given)
    return ViewSettings.model_construct(model=model, inspection=inspection)


class Recipes:
    """Threads may share it. All models are loaded at the start, so a change of recipe takes no time."""

    def __init__(
        self,
        config: StationConfig,
        running: Callable[[], Inspector],
        alarms: Alarms,
        was_updated: bool = False,
    ) -> None:
        """Raises a RimsightError for a model that cannot run, or for settings that do not fit it.

        Those that an update made unfit raise an alarm instead, or a restart would keep the line down.
        """
        self._config, self._running, self._alarms = config, running, alarms
        self._names: dict[str | int, str] = {}
        for recipe in config.recipes:
            self._names |= dict.fromkeys((recipe.name.casefold(), recipe.number or 0), recipe.name)
        cameras = camera_names(config)
        self._first_camera = cameras[0]
        self._keys = list(product((None, *(each.name for each in config.recipes)), cameras))
        self.drawings = Drawings.read(config.state_dir)
        self._views = self._views_with(self.drawings)
        self._undrawn = self._views_with(Drawings(self.drawings.folder, {}))
        files: set[Path] = {view.model for view in self._views.values() if view.model}
        self._models = {path: Inspector.load(path, config.provider, config.threads) for path in files}
        self._lock, self._drawing = threading.Lock(), threading.Lock()
        self._ready: dict[_Key, tuple[Inspector, ViewSettings, Inspector]] = {}
        self._is_strict = True
        for (recipe_name, camera), view in self._views.items():
            if view.model or not was_updated:
                self.inspector(recipe_name, camera)
        self._is_strict = False

    @property
    def running(self) -> Inspector:
        return self._running()

    def named(self, wanted: str | int | None) -> str | None:
        """A recipe's name, from its name or its number. None is the station's own settings."""
        if isinstance(wanted, str):
            wanted = wanted.strip().casefold()
            wanted = int(wanted) if wanted not in self._names and wanted.isdecimal() else wanted
        if not wanted:
            return None
        if wanted not in self._names:
            names = [recipe.name for recipe in self._config.recipes]
            hint = "".join(f"; did you mean {name}?" for name in get_close_matches(str(wanted), names, n=1))
            raise ConfigError(f"the station has no recipe {wanted!r}{hint}")
        return self._names[wanted]

    def inspector(self, recipe: str | None, camera: str = "") -> Inspector:
        """Raises ConfigError if an update brought a model that these settings do not fit."""
        key = recipe, camera
        base, view = self._in_force(key)
        if not view.model and view.inspection == self._config.inspection:
            self._ready.pop(key, None)
            self._alarms.clear(_alarm_code(key))
            return base
        with self._lock:
            source, settings, ready = self._ready.get(key, (None, None, base))
            if source is not base or settings != view:
                ready = self._fitted(base, view, key)
                self._ready[key] = base, view, ready
        return ready

    def settings(self, recipe: str | None, camera: str) -> ViewSettings | None:
        """As a Result names them: the only camera has no name there."""
        key = recipe, self.camera(camera)
        return self._in_force(key)[1] if key in self._views else None

    def all_settings(self) -> list[ViewSettings]:
        return [self._in_force(key)[1] for key in self._keys]

    def levels(self, recipe: str | None, camera: str) -> Levels:
        """How that view reads 16-bit pictures, or the station if it has no such view any more."""
        view = self.settings(recipe, camera)
        if view is None:
            return self.running.levels
        return camera_levels(view.inspection, self.model_of(view).manifest.levels)

    def model_of(self, view: ViewSettings) -> Inspector:
        return self._models[view.model] if view.model else self._running()

    def camera(self, name: str) -> str:
        return name or self._first_camera

    def redraw(self, drawing: Drawing) -> None:
        """It holds from the next part. If a view that it reaches cannot use it, raises ConfigError."""
        with self._drawing:
            if (drawn_on := (drawing.recipe, drawing.camera)) not in self._views:
                raise ConfigError("The station no longer has that recipe or camera.")
            with self.drawings.changed_by(drawing) as drawings:
                views = self._views_with(drawings)
                for key, view in views.items():
                    model = self.model_of(view)
                    if view != self._views[key] and (key == drawn_on or model.manifest.detector):
                        try:
                            fit(model, view.inspection)
                        except ConfigError as error:
                            raise ConfigError(_about(key, error)) from None
            self.drawings, self._views = drawings, views

    def prepare(self) -> None:
        """After a swap, this also lets go of the model that was replaced."""
        for recipe, camera in self._views:
            with suppress(ConfigError):
                self.inspector(recipe, camera)

    def _views_with(self, drawings: Drawings) -> dict[_Key, ViewSettings]:
        return {key: view_settings(self._config, *key, drawings) for key in self._keys}

    def _in_force(self, key: _Key) -> tuple[Inspector, ViewSettings]:
        """Drawings rest under a model with no regions, which passes no part in any case."""
        view = self._views[key]
        model = self.model_of(view)
        return model, view if model.manifest.detector else self._undrawn[key]

    def _fitted(self, base: Inspector, view: ViewSettings, key: _Key) -> Inspector:
        try:
            ready, unfit_rule = fit(base, view.inspection)
        except ConfigError as error:
            message = _about(key, error)
            if view != self._undrawn[key]:
                message += f" To clear all drawn regions, remove {self.drawings.file} and restart."
            if not self._is_strict:
                self._alarms.set(_alarm_code(key), f"{message} Until this is mended, each part is an error.")
            raise ConfigError(message) from None
        if unfit_rule is None:
            self._alarms.clear(_alarm_code(key))
        elif self._is_strict:
            raise ConfigError(_about(key, unfit_rule))
        else:
            self._alarms.set(
                _alarm_code(key), _about(key, f"No rule applies, since the model has changed. {unfit_rule}")
            )
        return ready
