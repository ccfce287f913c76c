import shutil

import pytest

from rimsight.updates import trial
from rimsight.web.users import Users
from tests.updates.rig import Engineer, in_this_process
from tests.updates.toy import png
from tests.web.served import MARKUP, PASSWORD, Served
from tests.web.teaching_desk import Desk


@pytest.fixture(scope="session")
def users_file(tmp_path_factory):
    """Made once, since a hash is slow on purpose."""
    folder = tmp_path_factory.mktemp("users")
    Users(folder).add("anna", PASSWORD, may_change=True)
    return folder / "users.json"


@pytest.fixture(scope="session")
def shared(tmp_path_factory, toy, users_file):
    """Its name is markup, as is the part id of its first result, a reject. Tests leave it ready."""
    with Served(tmp_path_factory.mktemp("page"), toy()) as station:
        shutil.copy(users_file, station.state)
        station.users.add("panel", PASSWORD, may_change=False)
        station.serve(name=MARKUP).wait_for_picture(station.inspect(png("rust"), MARKUP))
        yield station


@pytest.fixture(scope="session")
def anna(shared):
    return shared.client().log_in("anna")


@pytest.fixture
def own(tmp_path, toy, users_file):
    """A station that is not started yet."""
    with Served(tmp_path / "own", toy()) as station:
        shutil.copy(users_file, station.state)
        yield station


@pytest.fixture
def desk(tmp_path, toy, monkeypatch):
    monkeypatch.setattr(trial, "in_own_process", in_this_process)
    with Desk(tmp_path / "station", toy()) as desk:
        yield desk.start()


@pytest.fixture
def engineer(tmp_path):
    return Engineer(tmp_path / "engineer", None)
