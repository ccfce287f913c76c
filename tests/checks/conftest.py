import pytest

from tests.history.toy_station import ToyStation, toy_models


@pytest.fixture
def toy(tmp_path, made_once, monkeypatch):
    """In the current folder, so that commands find it without --config."""
    station = ToyStation(tmp_path / "station", toy_models(made_once))
    monkeypatch.chdir(station.folder)
    return station
