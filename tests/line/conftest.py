import pytest

from tests.station.conftest import broker, listener  # noqa: F401
from tests.support.processes import Station


@pytest.fixture
def station(tmp_path, toy):
    with Station(tmp_path / "station", toy()) as station:
        yield station
