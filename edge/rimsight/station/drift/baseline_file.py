"""state_dir/drift.json, which holds the charts."""

import logging
from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel, ValidationError

from rimsight.station.drift.view import ViewCharts
from rimsight.updates.disk import write_whole

FILE_NAME = "drift.json"
_VERSION = 1
_log = logging.getLogger("rimsight")


class _Versioned(BaseModel):
    version: int


class _Content(_Versioned):
    views: list[ViewCharts]


def load(path: Path) -> list[ViewCharts]:
    """A file that is damaged, or of another version, is put aside. Raises OSError."""
    try:
        content = _Content.model_validate_json(path.read_bytes())
        if content.version == _VERSION:
            return content.views
    except FileNotFoundError:
        return []
    except ValidationError:
        pass
    aside = path.replace(path.with_suffix(".damaged"))
    _log.warning("The drift baselines cannot be read, so they are learnt again. The file is now %s.", aside)
    return []


def save(path: Path, views: Iterable[str]) -> None:
    """Takes each view's JSON. Raises OSError."""
    write_whole(path, f'{{"version":{_VERSION},"views":[{",".join(views)}]}}'.encode())
