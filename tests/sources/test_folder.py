import os
import shutil
import time

import pytest

from rimsight import limits
from tests.support.waiting import wait_until


def test_files_there_at_the_start_are_taken_oldest_first(folder, encode):
    for age, name in enumerate(["b.jpg", "a.JPG", "deep/er/c.jpg"]):
        path = folder.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encode(age))
        os.utime(path, (age, age))
    folder.start()
    assert folder.wait_for(3) == [("b.jpg", encode(0)), ("a.JPG", encode(1)), ("deep/er/c.jpg", encode(2))]


def test_only_pictures_are_taken(any_folder, encode):
    folder = any_folder
    folder.start()
    (folder.path / ".hidden").mkdir()
    os.mkfifo(folder.path / "pipe.jpg")
    names = ["Thumbs.db", ".DS_Store", "._a.jpg", "notes.txt", ".hidden/a.jpg", "轮毂 é.jpg", "\udce9.jpg"]
    for name in names:
        (folder.path / name).write_bytes(encode(1))
    folder.wait_for(2)
    assert {name for name, _ in folder.settled()} == set(names[-2:])


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".bmp", ".tif"])
@pytest.mark.parametrize("habit", ["stays open", "appends", "preallocates"])
def test_a_writer_that_stalls_gives_one_whole_frame(any_folder, encode, suffix, habit):
    folder, content = any_folder, encode(1, suffix)
    path = folder.path / f"a{suffix}"
    folder.start()
    folder.settled()
    with path.open("wb", buffering=0) as stream:
        if habit == "preallocates":
            stream.truncate(len(content))
        stream.write(content[: len(content) // 2])
        if habit == "appends":
            stream.close()
        time.sleep(0.35)
        assert folder.taken() == []
        with path.open("ab") if stream.closed else stream as rest:
            rest.write(content[len(content) // 2 :])
    assert folder.wait_for(1) == [(path.name, content)]
    assert folder.source.lost_files == 0


@pytest.mark.parametrize("temporary", ["incoming/a.jpg.part", "incoming/.a.jpg", "outside.jpg"])
def test_a_file_renamed_into_place_is_taken_once(folder, encode, temporary):
    folder.start()
    folder.settled()
    (folder.home / temporary).write_bytes(encode(1))
    (folder.home / temporary).rename(folder.path / "a.jpg")
    assert folder.settled() == [("a.jpg", encode(1))]


def test_renaming_a_taken_file_or_its_folder_does_not_take_it_again(folder, encode):
    folder.start()
    (folder.path / "new").mkdir()
    (folder.path / "new/tmp.jpg").write_bytes(encode(1))
    folder.wait_for(1)
    (folder.path / "new/tmp.jpg").rename(folder.path / "new/a.jpg")
    (folder.path / "new").rename(folder.path / "batch")
    (folder.path / "batch/b.jpg").write_bytes(encode(2))
    folder.wait_for(2)
    assert folder.settled() == [("new/tmp.jpg", encode(1)), ("batch/b.jpg", encode(2))]


def test_a_reused_name_is_a_new_frame_even_with_the_same_size_and_time(any_folder, encode):
    folder, path = any_folder, any_folder.path / "a.bmp"
    folder.start()
    for count in (1, 2, 3):
        path.write_bytes(encode(count, ".bmp"))
        os.utime(path, (5, 5))
        folder.wait_for(count)
    assert folder.settled() == [("a.bmp", encode(seed, ".bmp")) for seed in (1, 2, 3)]


def test_the_same_content_written_again_is_a_new_frame(any_folder, encode):
    any_folder.start()
    for count in (1, 2, 3):
        (any_folder.path / "a.jpg").write_bytes(encode(1))
        any_folder.wait_for(count)
    assert any_folder.settled() == [("a.jpg", encode(1))] * 3


def test_copying_again_with_the_same_times_is_a_new_frame(folder, encode):
    (folder.home / "a.jpg").write_bytes(encode(1))
    folder.start()
    for count in (1, 2):
        shutil.copy2(folder.home / "a.jpg", folder.path)
        assert len(folder.settled()) == count


def test_changed_permissions_and_times_are_not_a_new_frame(any_folder, encode):
    path = any_folder.path / "a.jpg"
    path.write_bytes(encode(1))
    any_folder.start()
    any_folder.wait_for(1)
    path.chmod(0o600)
    os.utime(path, (5, 5))
    assert len(any_folder.settled()) == 1


def test_a_restart_takes_only_what_changed_meanwhile(folder, encode):
    for name in ("same.jpg", "chmod.jpg", "replaced.jpg"):
        (folder.path / name).write_bytes(encode(1))
    folder.start()
    folder.wait_for(3)
    folder.stop()
    (folder.path / "chmod.jpg").chmod(0o600)
    (folder.path / "replaced.jpg").write_bytes(encode(2))
    folder.start()
    folder.wait_for(4)
    assert folder.settled()[3:] == [("replaced.jpg", encode(2))]


@pytest.mark.parametrize("length", [0, 3000])
def test_a_file_that_stays_truncated_is_taken_once_in_the_end(any_folder, encode, length):
    any_folder.start(stall_seconds=0.3)
    (any_folder.path / "a.jpg").write_bytes(encode(1)[:length])
    any_folder.wait_for(1)
    assert any_folder.settled() == [("a.jpg", encode(1)[:length])]


def test_an_abandoned_preallocated_file_is_a_fault_although_it_decodes(folder, encode):
    folder.start(stall_seconds=0.3)
    folder.settled()
    content = encode(1, ".bmp")
    with (folder.path / "a.bmp").open("wb", buffering=0) as stream:
        stream.write(content[:3000].ljust(len(content), b"\0"))
        folder.wait_for(1)
    assert folder.settled() == [("a.bmp", "the writer stalled before the file was complete")]


def test_a_truncated_file_that_is_overwritten_still_gets_its_frame(folder, encode):
    folder.start()
    (folder.path / "a.jpg").write_bytes(encode(1)[:3000])
    (folder.path / "b.jpg").write_bytes(encode(1))
    folder.wait_for(1)
    time.sleep(0.3)
    (folder.path / "a.jpg").write_bytes(encode(2))
    assert folder.settled()[1:] == [
        ("a.jpg", "the file was replaced or deleted before it was complete"),
        ("a.jpg", encode(2)),
    ]


def test_an_oversized_file_is_a_fault_and_is_not_read(folder):
    with (folder.path / "huge.bmp").open("wb") as stream:
        stream.truncate(limits.PICTURE_BYTES + 1)
    folder.start(stall_seconds=0.2)
    assert "too large" in folder.wait_for(1)[0][1]


def test_with_a_full_spool_files_wait_and_overwrites_are_counted(folder, encode, monkeypatch):
    monkeypatch.setattr(limits, "SPOOL_BYTES", 1)
    (folder.path / "a.jpg").write_bytes(encode(1))
    folder.start()
    folder.wait_for(1)
    for seed in (2, 3):
        (folder.path / "b.jpg").write_bytes(encode(seed))
    wait_until(lambda: "files_lost" in folder.alarms.active())
    assert (len(folder.taken()), folder.source.lost_files) == (1, 1)
    folder.give_results(folder.frames())
    assert folder.wait_for(1) == [("b.jpg", encode(3))]


def test_more_files_than_can_wait_are_all_taken(folder, encode, monkeypatch):
    monkeypatch.setattr(limits, "WAITING_FILES", 5)
    folder.start()
    for number in range(300):
        (folder.path / f"{number}.jpg").write_bytes(encode(1))
    folder.wait_for(300)
    assert sorted(name for name, _ in folder.settled()) == sorted(f"{number}.jpg" for number in range(300))


def test_a_folder_that_goes_away_raises_an_alarm_and_is_resumed(folder, encode):
    (folder.path / "a.jpg").write_bytes(encode(1))
    folder.start()
    folder.wait_for(1)
    folder.path.rename(folder.home / "away")
    wait_until(lambda: "folder_missing" in folder.alarms.active())
    folder.path.mkdir()  # What an unmounted share leaves behind.
    wait_until(lambda: not folder.alarms.active())
    time.sleep(0.3)
    (folder.home / "away/b.jpg").write_bytes(encode(2))
    (folder.home / "away").rename(folder.path)
    folder.wait_for(2)
    assert folder.settled() == [("a.jpg", encode(1)), ("b.jpg", encode(2))]


def test_a_folder_that_is_deleted_and_made_again_is_watched(folder, encode):
    folder.start()
    for count in (1, 2):
        (folder.path / "a.jpg").write_bytes(encode(1))
        folder.wait_for(count)
        shutil.rmtree(folder.path)
        folder.path.mkdir()
    assert len(folder.settled()) == 2


def test_deleted_files_are_forgotten(any_folder, encode):
    any_folder.start()
    (any_folder.path / "a.jpg").write_bytes(encode(1))
    any_folder.wait_for(1)
    any_folder.settled()
    (any_folder.path / "a.jpg").unlink()
    wait_until(lambda: not any_folder.journal.spool.file_record("a.jpg"))
    assert list(any_folder.journal.spool.file_names("")) == ["marker1.jpg"]
