"""Tries a station's settings as its start would, and changes nothing, so that it may be running meanwhile."""

from rimsight.alarms import Alarms
from rimsight.sources.cameras.camera import Camera
from rimsight.station.config import StationConfig
from rimsight.station.connection import load_credentials
from rimsight.station.line.assembly import require_modbus
from rimsight.station.recipes import Recipes
from rimsight.updates.keys import read_public_key
from rimsight.updates.state import with_configured
from rimsight.updates.store import ModelStore, release_of


def load_recipes(config: StationConfig, alarms: Alarms) -> Recipes:
    """With the model that the station runs, or would at its next start: updates and lessons count."""
    store = ModelStore(config)
    with store.configured() as file:
        state = with_configured(store.read_state()[0], release_of(file))
        inspector = store.load(state.current, config.without_rules if state.lacks_lessons else None)
    return Recipes(config, lambda: inspector, alarms, was_updated=state.was_updated)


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
