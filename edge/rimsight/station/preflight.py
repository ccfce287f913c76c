"""Tries a station's settings as its start would, and changes nothing, so that it may be running meanwhile."""

from rimsight.alarms import Alarms
from rimsight.model.archive import open_model
from rimsight.sources.cameras.camera import Camera
from rimsight.station.config import StationConfig
from rimsight.station.connection import load_credentials
from rimsight.station.line.assembly import require_modbus
from rimsight.station.recipes import Recipes
from rimsight.updates.keys import read_public_key
from rimsight.updates.state import Slot
from rimsight.updates.statements import ReleaseId
from rimsight.updates.store import ModelStore


def load_recipes(config: StationConfig, alarms: Alarms) -> Recipes:
    """With the model that the station runs, or would at its next start: updates and lessons count."""
    store = ModelStore(config)
    state = store.read_state()[0]
    with open_model(config.model) as file:
        slot = Slot(
            model=ReleaseId(name=file.manifest.name, release=file.manifest.version, sha256=file.sha256)
        )
    if state and state.configured == slot.model.sha256:
        slot = state.current
    lacks_lessons = state is not None and slot.lessons != state.lessons
    inspector = store.load(slot, config.without_rules if lacks_lessons else None)
    return Recipes(config, lambda: inspector, alarms, was_updated=bool(slot.key or lacks_lessons))


def check_start(config: StationConfig) -> None:
    """Raises the RimsightError that the start would."""
    if config.mqtt:
        load_credentials(config.mqtt)
    for key in (*config.updates.trusted_keys, *config.updates.revoked_keys):
        read_public_key(key)
    config.web.tls()
    require_modbus(config)
    for camera in config.cameras:
        Camera(camera, Alarms())
    load_recipes(config, Alarms())
