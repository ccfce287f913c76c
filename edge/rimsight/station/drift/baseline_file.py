"""state_dir/drift.json, which holds the charts."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from rimsight.station.drift.view import ViewCharts
from rimsight.updates.disk import write_whole

FILE_NAME = "drift.json"
_log = logging.getLogger("rimsight")


class _Content(BaseModel):
    version: Literal[1]
    views: list[ViewCharts]


class BaselineFile:
    """Never raises: drift is still watched while the disk fails."""

    def __init__(self, state_dir: Path) -> None:
        self._path = state_dir / FILE_NAME
        self.is_failing = False

    def load(self) -> list[ViewCharts]:
        try:
            return _Content.model_validate_json(self._path.read_bytes()).views
        except FileNotFoundError:
            return []
        except (OSError, ValidationError) as error:
            cause = error if isinstance(error, OSError) else "it is damaged, or from another version"
            _log.warning(
                "%s cannot be read (%s), so the drift baselines are learnt again. Check light and focus now.",
                self._path,
                cause,
            )
        with suppress(OSError):
            self._path.replace(self._path.with_suffix(".damaged"))
        return []

    def save(self, views: Iterable[str]) -> None:
        """Takes each view's JSON, so that only those that have changed need be written out again."""
        try:
            write_whole(self._path, f'{{"version":1,"views":[{",".join(views)}]}}'.encode())
        except OSError as error:
            if not self.is_failing:
                _log.warning("The drift baselines cannot be saved: %s. Check the disk.", error)
            self.is_failing = True
        else:
            self.is_failing = False
