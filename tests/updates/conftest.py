import pytest

from rimsight.updates import trial
from tests.updates.rig import Engineer, Rig, in_this_process
from tests.updates.server import Server


@pytest.fixture
def server():
    with Server() as server:
        yield server


@pytest.fixture
def engineer(tmp_path, server):
    return Engineer(tmp_path / "engineer", server)


@pytest.fixture
def stranger(tmp_path, server):
    return Engineer(tmp_path / "stranger", server)


@pytest.fixture
def v2(engineer, toy):
    return engineer.sign(toy(), 2)


@pytest.fixture
def real_rig(tmp_path, toy, engineer):
    """Its trials have a process of their own."""
    return Rig(tmp_path / "station", toy(), engineer).start()


@pytest.fixture
def rig(real_rig, monkeypatch):
    monkeypatch.setattr(trial, "in_own_process", in_this_process)
    return real_rig
