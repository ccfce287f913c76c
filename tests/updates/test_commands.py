"""The commands, on a stopped station."""

import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from rimsight.updates.signed_model import verify_model
from tests.updates.rig import Engineer, Rig, write_examples


def test_keygen_and_sign_with_a_passphrase(rimsight, toy, tmp_path):
    protected = ["--passphrase-file", tmp_path / "words"]
    (tmp_path / "words").write_text("x" * 1024)
    assert "1,023 bytes" in rimsight("keygen", tmp_path / "k", *protected).err
    (tmp_path / "words").write_text("open sesame\n")
    assert rimsight("keygen", tmp_path / "k", *protected).status == 0
    assert (tmp_path / "k.key").stat().st_mode & 0o777 == 0o600
    assert "never overwritten" in rimsight("keygen", tmp_path / "k").err
    sign = ["sign", toy(), "--key", tmp_path / "k.key", "--out", tmp_path / "v7.rsm", "--release", 7]
    assert "--passphrase-file" in rimsight(*sign).err
    assert "never overwritten" in rimsight(*sign, *protected, "--out", tmp_path / "k.key").err
    assert "printable" in rimsight(*sign, *protected, "--name", "\udcff").err
    assert rimsight(*sign, *protected).status == 0
    assert str(verify_model(tmp_path / "v7.rsm", None).id) == "toy v7"


def test_hold_install_teach_and_rollback(rig, rimsight, v2, tmp_path):
    config = ["--config", rig.toml]
    rimsight("hold", *config)
    assert rimsight("install", v2, *config).status == 1
    assert "will run toy v2" in rimsight("hold", "--off", *config).err
    assert (
        "New class: ink."
        in rimsight("teach", "--examples", write_examples(tmp_path / "own", "ink"), *config).err
    )
    for _ in range(3):
        assert json.loads(rimsight("model", "--json", *config).out)["running"]["release"] == 2
    assert "will run toy v1, with 1 lesson." in rimsight("rollback", *config).err
    assert rimsight("install", v2, *config).status == 2
    assert rig.start().name_for("ink") == "ink"


def test_installing_while_stopped_is_no_way_round_shadow_mode(rig, rimsight, v2):
    finished = rimsight("install", v2, "--config", rig.configure(shadow_frames=5).toml)
    assert (finished.status, "Waiting for 5 frames" in finished.err) == (1, True)
    assert rimsight("approve", "--config", rig.toml).status == 0


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_leaves_only_files_of_the_stations_user(rig, rimsight, server, tmp_path):
    rig.teach()  # so that nothing is left to import as another user
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o755)
        engineer = Engineer(folder / "engineer", server)
        other = Rig(folder / "station", Path(shutil.copy(rig.model, folder)), engineer)
        os.chown(other.state_dir, 12345, 12345)
        for command in (
            ["install", engineer.sign(rig.model)],
            ["teach", "--examples", write_examples(tmp_path / "own", "ink")],
        ):
            assert rimsight(*command, "--config", other.toml).status == 0
        assert ({path.stat().st_uid for path in other.state_dir.rglob("*")}, os.geteuid()) == ({12345}, 0)
