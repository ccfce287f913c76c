import hashlib
import json
import os
import shutil
import sqlite3
import tempfile
import zipfile
from contextlib import closing
from itertools import count
from pathlib import Path

import cv2
import numpy as np
import pytest

from rimsight.alarms import Alarms
from rimsight.backup import saving
from rimsight.backup.restoring import restore_backup
from rimsight.errors import JournalError
from rimsight.history.search import Search, open_history
from rimsight.station.config import load_config
from rimsight.updates.keeper import Keeper
from rimsight.updates.store import ModelStore
from tests.history.toy_station import ToyStation
from tests.support.big_journal import write_format_1


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def results(state_dir):
    with open_history(state_dir / "journal.sqlite") as history:
        return list(history.in_order(Search()))


def put(path, content="x"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)


def test_a_file_with_a_wide_space_in_its_name_is_saved_too(toy, tmp_path):
    name = "hub\u3000v2.rsm"
    shutil.copy("toy.rsm", name)
    toy.toml.write_text(toy.toml.read_text().replace("toy.rsm", name), encoding="utf-8")
    saving.write_backup(toy.toml, tmp_path / "b.zip")
    restore_backup(tmp_path / "b.zip", tmp_path / "new" / "station.toml")
    assert (tmp_path / "new" / name).read_bytes() == Path(name).read_bytes()


def test_a_dead_pc_is_replaced_from_a_running_stations_backup(toy, rimsight, tmp_path):
    put(toy.folder / "secrets" / "password", "hunter2")
    (toy.folder / "masks").mkdir()
    cv2.imwrite("masks/roi.png", np.full((64, 64), 255, np.uint8))
    mqtt = {"url": "mqtt://127.0.0.1:1", "username": "line1", "password_file": "secrets/password"}
    stored = toy.configure(inspection={"roi": "masks/roi.png"}, mqtt=mqtt).judge("rust", "good")
    keeper = Keeper(load_config(toy.toml), Alarms())
    keeper.commit(keeper.state.but(hold=True))
    put(toy.state_dir / "later" / "feature.json")
    put(toy.state_dir / "lessons" / "half" / "pending")
    with toy.journal() as journal, closing(sqlite3.connect(toy.state_dir / "users.db")) as users:
        users.executescript("PRAGMA journal_mode = WAL; CREATE TABLE users AS SELECT 'ada'")
        stored += journal.record_parts(stored[:1], lambda result: result)
        journal.note_triggers(stored[:1])
        assert rimsight("backup", "--out", tmp_path / "b.zip").status == 0
        assert "is running" in rimsight("restore", tmp_path / "b.zip").err
    assert (tmp_path / "b.zip").stat().st_mode & 0o777 == 0o600

    new = tmp_path / "new"
    restored = rimsight("restore", tmp_path / "b.zip", "--config", new / "station.toml")
    assert f"Put these back: {new}/secrets/password" in restored.err
    files = contents(new)
    assert not any(b"hunter2" in content or "half" in name for name, content in files.items())
    for name, content in contents(toy.folder).items():
        if name.endswith((".png", ".rsm", ".toml", ".json")):
            assert files[name] == content
    with closing(sqlite3.connect(new / "state" / "users.db")) as users:
        assert users.execute("SELECT * FROM users").fetchall() == [("ada",)]
    assert results(new / "state") == stored
    put(new / "secrets" / "password")
    toy.toml, toy.state_dir = new / "station.toml", new / "state"
    assert ModelStore(load_config(toy.toml)).read_state()[0].hold
    [later] = toy.judge("moss")
    assert (later.seq, later.epoch != stored[0].epoch) == (4, True)
    with toy.journal() as journal:
        assert not journal.open_triggers()


def test_a_verdict_that_is_overruled_during_the_backup_is_saved_as_it_ended(toy, tmp_path, monkeypatch):
    [passed] = toy.judge("good")
    snapshot, early = saving._snapshot, tmp_path / "early.sqlite"

    def too_late(result):
        snapshot(toy.state_dir / "journal.sqlite", early)
        return result.model_copy(update={"verdict": "error"})

    monkeypatch.setattr(saving, "_snapshot", lambda _, copy: shutil.copy(early, copy))
    with toy.journal() as journal:
        journal.record_parts([passed], too_late)
        saving.write_backup(toy.toml, tmp_path / "b.zip")
    restore_backup(tmp_path / "b.zip", toy.toml)
    assert [result.verdict for result in results(toy.state_dir)] == ["pass", "error"]


def test_restore_keeps_what_it_replaces(toy, rimsight, tmp_path):
    first = toy.judge("rust")
    rimsight("backup", "--out", tmp_path / "b.zip", "--no-pictures")
    second = toy.configure(threads=2).judge("moss")
    assert rimsight("restore", tmp_path / "b.zip").status == 0
    [old] = toy.state_dir.glob("replaced-*")
    assert (results(toy.state_dir), results(old)) == (first, first + second)
    assert ((toy.state_dir / "pictures").exists(), (old / "pictures").exists()) == (False, True)
    assert "threads" in (toy.folder / old.name / "station.toml").read_text()
    assert "threads" not in toy.toml.read_text()
    toy.configure(threads=2)
    rimsight("restore", tmp_path / "b.zip", "--keep-settings")
    assert "threads" in toy.toml.read_text()
    toy.configure(station="line2")
    assert "is for line2" in rimsight("restore", tmp_path / "b.zip").err


def test_a_file_outside_the_settings_folder_is_not_written_there(toy, rimsight, tmp_path):
    model = Path(shutil.copy("toy.rsm", tmp_path))
    toy.configure(model=model)
    rimsight("backup", "--out", tmp_path / "b.zip")
    content = model.read_bytes()
    model.unlink()
    assert f"to {model}" in rimsight("restore", tmp_path / "b.zip").err
    assert not model.exists()
    assert (toy.folder / "restored-0-toy.rsm").read_bytes() == content


def repacked(path, name=None, listed=True, named=None, **changes):
    with zipfile.ZipFile(path) as archive:
        members = {each: archive.read(each) for each in archive.namelist()}
    manifest = json.loads(members["backup.json"]) | changes
    if name:
        members[name] = b"x"
    if name and listed:
        entry = {"size": 1, "sha256": hashlib.sha256(b"x").hexdigest(), "named": named}
        manifest["members"][name] = {**entry, "modified_ns": 0, "is_private": False}
    with zipfile.ZipFile(path, "w") as archive:
        for each, content in {**members, "backup.json": json.dumps(manifest)}.items():
            archive.writestr(each, content)


def flipped(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


SPOILERS = {
    "cut": lambda path: path.write_bytes(path.read_bytes()[:-100]),
    "flipped": flipped,
    "newer": lambda path: repacked(path, format=2),
    "unlisted": lambda path: repacked(path, "state/x", listed=False),
    "altered": lambda path: repacked(path, "state/journal.sqlite", listed=False),
    "no database": lambda path: repacked(path, "state/journal.sqlite"),
    "climbing": lambda path: repacked(path, "state/../../x"),
    "absolute": lambda path: repacked(path, f"state/{path.parent}/x"),
    "the lock": lambda path: repacked(path, "state/lock"),
    "inside a file": lambda path: repacked(path, "state/journal.sqlite/x"),
    "not in the settings": lambda path: repacked(path, "files/9", named="other.txt"),
}


@pytest.mark.parametrize("spoil", SPOILERS.values(), ids=SPOILERS)
def test_a_bad_backup_changes_nothing(toy, rimsight, tmp_path, spoil):
    toy.judge("rust")
    saving.write_backup(toy.toml, tmp_path / "b.zip")
    spoil(tmp_path / "b.zip")
    before = contents(tmp_path)
    assert rimsight("restore", tmp_path / "b.zip").status == 2
    assert contents(tmp_path) == before


def dies_at(step, work):
    """Whether a child that does the work was ended, with no clean-up, before its rename of that number."""
    if not (child := os.fork()):
        steps = count()

        def deadly(move):
            return lambda *paths: os._exit(9) if next(steps) == step else move(*paths)

        os.rename, os.replace, os.fsync = deadly(os.rename), deadly(os.replace), lambda _: None
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, 9)
    return status == 9


def test_a_restore_that_is_killed_at_any_step_loses_nothing(toy, tmp_path):
    first = toy.judge("rust")
    saving.write_backup(toy.toml, tmp_path / "b.zip")
    both = first + toy.configure(threads=2).judge("moss")
    for step in count():
        folder = shutil.copytree(toy.folder, tmp_path / str(step))
        toy.toml, toy.state_dir = folder / "station.toml", folder / "state"
        if not dies_at(step, lambda: restore_backup(tmp_path / "b.zip", toy.toml)):
            break
        if step:
            with pytest.raises(JournalError, match="interrupted"), toy.journal():
                pass
        restore_backup(tmp_path / "b.zip", toy.toml)
        [old] = toy.state_dir.glob("replaced-*")
        assert (results(toy.state_dir), results(old)) == (first, both)
        assert len(list((old / "pictures").rglob("*.heat.png"))) == 2
        assert "threads" in (folder / old.name / "station.toml").read_text()
    assert step > 5


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_leaves_no_file_of_its_own_in_a_services_state(toy, rimsight, tmp_path):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        station = ToyStation(Path(folder), toy.models)
        for path in (write_format_1(station.state_dir, 10), station.state_dir):
            os.chown(path, 4321, 4321)
        cv2.imwrite("good.png", np.random.default_rng(0).normal(100, 3, (64, 64, 3)).astype(np.uint8))
        for command in (
            ["doctor"],
            ["backup", "--out", tmp_path / "b.zip"],
            ["history", "--csv", station.state_dir / "all.csv"],
            ["bench", "good.png", "--count", 2],
            ["restore", tmp_path / "b.zip"],
            ["history"],
        ):
            finished = rimsight(*command, "--config", station.toml)
            assert finished.status == 0, finished
            assert {path.lstat().st_uid for path in station.state_dir.rglob("*")} == {4321}, command
