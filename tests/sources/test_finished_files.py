import errno
import os
from pathlib import Path

import pytest

from rimsight.sources.file_records import FileRecord, digest_of, stamp_of
from rimsight.sources.finished_files import CLAIM_PREFIX, clear_away
from tests.support.waiting import wait_until


def record_of(path):
    return FileRecord(stamp_of(path.stat()), digest_of(path.read_bytes()), "id")


def test_by_default_a_finished_file_stays(folder, encode):
    (folder.path / "a.jpg").write_bytes(encode(1))
    folder.start()
    folder.wait_for(1)
    folder.give_results(frames := folder.frames())
    folder.source.finished(frames)
    assert folder.settled() == []
    assert (folder.path / "a.jpg").read_bytes() == encode(1)


def test_a_file_is_deleted_only_once_it_has_a_result(any_folder, encode):
    folder, path = any_folder, any_folder.path / "a.jpg"
    path.write_bytes(encode(1))
    folder.start(finished="delete")
    folder.wait_for(1)
    folder.settled()
    assert path.exists()
    folder.give_results(folder.frames())
    wait_until(lambda: not path.exists())
    assert folder.settled() == []


def test_a_claim_left_by_a_kill_is_finished_without_a_second_frame(folder, encode):
    (folder.path / "sub").mkdir()
    (folder.path / "sub/a.jpg").write_bytes(encode(1))
    folder.start()
    folder.wait_for(1)
    folder.give_results(folder.frames())
    folder.stop()
    (folder.path / "sub/a.jpg").rename(folder.path / f"sub/{CLAIM_PREFIX}a.jpg")
    folder.start(finished="move", move_to=folder.home / "done")
    wait_until((folder.home / "done/sub/a.jpg").exists)
    assert folder.settled() == []
    assert list((folder.path / "sub").iterdir()) == []


def test_a_move_that_fails_raises_an_alarm_and_keeps_the_file(folder, encode):
    (folder.home / "done").write_text("in the way")
    (folder.path / "a.jpg").write_bytes(encode(1))
    folder.start(finished="move", move_to=folder.home / "done")
    folder.wait_for(1)
    folder.give_results(folder.frames())
    wait_until(lambda: "finished_files" in folder.alarms.active())
    assert folder.settled() == []
    assert (folder.path / "a.jpg").read_bytes() == encode(1)


def test_a_newer_file_of_the_same_name_size_and_time_is_not_deleted(tmp_path):
    path = tmp_path / "a.jpg"
    path.write_bytes(b"old")
    record = record_of(path)
    path.write_bytes(b"new")
    os.utime(path, ns=(0, record.stamp.modified_ns))
    assert not clear_away(path, record, None)
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [("a.jpg", b"new")]


@pytest.mark.parametrize("same_disk", [True, False])
def test_a_move_replaces_nothing(tmp_path, monkeypatch, same_disk):
    def refuse(*_):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    if not same_disk:
        monkeypatch.setattr(Path, "hardlink_to", refuse)
    path = tmp_path / "a.jpg"
    for content in (b"1", b"2", b"3"):
        path.write_bytes(content)
        assert clear_away(path, record_of(path), tmp_path / "done/a.jpg")
    assert (tmp_path / "done/a.jpg").read_bytes() == b"1"
    assert sorted(file.read_bytes() for file in tmp_path.rglob("*.jpg")) == [b"1", b"2", b"3"]
