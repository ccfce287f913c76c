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
from rimsight.inspection.settings import InspectionSettings, ViewSettings
from rimsight.station.config import StationConfig
from rimsight.station.drawings import Drawing, Drawings

_Key = tuple[str | None, str]


def _place(recipe: str | None, camera: str) -> str:
    return ", ".join(f"{kind} {name}" for kind, name in (("recipe", recipe), ("camera", camera)) if name)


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
        cameras = [camera.name for camera in config.cameras] or [""]
        self._first_camera = cameras[0]
        self._keys = list(product((None, *(each.name for each in config.recipes)), cameras))
        self.drawings = Drawings.read(config.state_dir)
        self._views = self._views_with(self.drawings)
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
        view = self._views[recipe, camera]
        base = self.model_of(view)
        if not view.model and view.inspection == self._config.inspection:
            return base
        with self._lock:
            source, settings, ready = self._ready.get((recipe, camera), (None, None, base))
            if source is not base or settings != view:
                ready = self._fitted(base, view.inspection, recipe, camera)
                self._ready[recipe, camera] = base, view, ready
        return ready

    def settings(self, recipe: str | None, camera: str) -> ViewSettings | None:
        """As a Result names them: the only camera has no name there."""
        return self._views.get((recipe, self.camera(camera)))

    def model_of(self, view: ViewSettings) -> Inspector:
        return self._models[view.model] if view.model else self._running()

    def camera(self, name: str) -> str:
        return name or self._first_camera

    def redraw(self, drawing: Drawing) -> None:
        """It holds from the next part. If a view that it reaches cannot use it, raises ConfigError."""
        with self._drawing:
            if (drawing.recipe, drawing.camera) not in self._views:
                raise ConfigError("The station no longer has that recipe or camera.")
            with self.drawings.changed_by(drawing) as drawings:
                views = self._views_with(drawings)
                for key, view in views.items():
                    if view != self._views[key]:
                        self._check(view, *key)
            self.drawings, self._views = drawings, views

    def _check(self, view: ViewSettings, recipe: str | None, camera: str) -> None:
        try:
            self.model_of(view).with_settings(view.inspection.model_copy(update={"rules": ()}))
        except ConfigError as error:
            raise ConfigError(f"For {_place(recipe, camera) or 'the station'}: {error}") from None

    def _views_with(self, drawings: Drawings) -> dict[_Key, ViewSettings]:
        return {key: view_settings(self._config, *key, drawings) for key in self._keys}

    def prepare(self) -> None:
        """After a swap, this also lets go of the model that was replaced."""
        for recipe, camera in self._views:
            with suppress(ConfigError):
                self.inspector(recipe, camera)

    def _fitted(
        self, base: Inspector, settings: InspectionSettings, recipe: str | None, camera: str
    ) -> Inspector:
        place, alarm = _place(recipe, camera), f"recipe_{recipe or ''}_{camera}"
        try:
            ready = base.with_settings(settings)
        except ConfigError as error:
            if self._is_strict:
                raise ConfigError(f"For {place or 'the station'}: {error}") from None
            self._alarms.set(alarm, f"For {place}, no rule applies, since the model has changed. {error}")
            # Rules only waive, so without them no bad part passes.
            return base.with_settings(settings.model_copy(update={"rules": ()}))
        self._alarms.clear(alarm)
        return ready
