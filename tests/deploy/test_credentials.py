import pickle
from pathlib import Path

import pytest

from rimsight.errors import ConfigError
from rimsight.settings_file import ExistingFile, SettingsTable, from_options, read_settings


class Login(SettingsTable):
    password_file: ExistingFile


@pytest.fixture
def password_file(tmp_path, monkeypatch):
    """Where a path in the settings leads, with the credentials named as systemd names them."""
    for name in (
        "etc/secrets/password",
        "etc/secrets/late",
        "etc/other/secrets/password",
        "run/secrets_password",
        "run/secrets_tls_key",
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path / "run"))
    monkeypatch.chdir(tmp_path / "etc")

    def read(path):
        Path("station.toml").write_text(f'password_file = "{path}"')
        settings = read_settings(Path("station.toml"), Login)
        # As a child process receives them.
        return str(pickle.loads(pickle.dumps(settings)).password_file.relative_to(tmp_path))

    return read


@pytest.mark.parametrize(
    ("written", "found"),
    [
        ("secrets/password", "run/secrets_password"),
        ("./secrets/password", "run/secrets_password"),
        ("{}/etc/secrets/password", "run/secrets_password"),
        ("secrets/tls/key", "run/secrets_tls_key"),
        ("secrets/late", "etc/secrets/late"),
        ("other/secrets/password", "etc/other/secrets/password"),
    ],
)
def test_only_the_stations_own_secrets_are_read_from_credentials(password_file, tmp_path, written, found):
    assert password_file(written.format(tmp_path)) == found


def test_outside_the_service_the_folder_itself_is_read(password_file, monkeypatch):
    monkeypatch.delenv("CREDENTIALS_DIRECTORY")
    assert password_file("secrets/password") == "etc/secrets/password"


def test_a_path_on_the_command_line_is_taken_as_given(password_file):
    assert from_options(Login, password_file="secrets/password").password_file == Path("secrets/password")


def test_a_missing_secret_is_named_where_it_belongs(password_file):
    with pytest.raises(ConfigError, match="etc/secrets/absent is not a file"):
        password_file("secrets/absent")
