import os
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from rimsight import limits
from rimsight.alarms import Alarms
from rimsight.history import pictures
from rimsight.history.picture_keeper import PictureKeeper
from rimsight.history.pictures import kept_pictures
from rimsight.history.settings import PicturesConfig
from rimsight.inspection.decoding import load_samples
from rimsight.inspection.look import Look, Outcome
from rimsight.inspection.result import ModelIdentity, Result

BLOCK = 4096


@pytest.fixture(autouse=True)
def small_folders(monkeypatch):
    monkeypatch.setattr(pictures, "_RESULTS_PER_FOLDER", 4)


def outcome(seq, verdict="fail", picture=b"\xff\xd8" + bytes(BLOCK - 2), margin=None):
    model = ModelIdentity(name="m", version=1, sha256="0")
    result = Result(epoch="e", seq=seq, verdict=verdict, model=model, timing_ms={})
    return Outcome(result, [Look(result, picture, margin)])


def keep(folder, outcomes, room=1000, pass_every=1):
    """One run of a station, whose budget has room for so many pictures. Returns its alarms."""
    alarms = Alarms()
    config = PicturesConfig(budget_mb=(room * BLOCK + 1) / 1e6 if room else 0, pass_every=pass_every)
    keeper = PictureKeeper(config, folder, alarms)
    keeper.offer(outcomes)
    keeper.stop()
    keeper.run()
    return alarms.active()


def seqs(folder, kind="*"):
    return sorted(int(path.stem) for path in folder.glob(f"pictures/{kind}/*/*"))


def test_the_oldest_go_first_also_after_a_restart_with_a_stepped_clock(tmp_path):
    assert not keep(tmp_path, map(outcome, range(1, 31)), room=10)
    assert seqs(tmp_path) == list(range(21, 31))
    for path in tmp_path.rglob("*.jpg"):
        os.utime(path, (0, 1000 - int(path.stem)))
    keep(tmp_path, map(outcome, range(31, 36)), room=10)
    assert seqs(tmp_path) == list(range(26, 36))
    keep(tmp_path, [outcome(36)], room=0)
    assert not seqs(tmp_path)


def test_passes_are_sampled_and_take_a_fifth_of_a_full_budget(tmp_path):
    keep(tmp_path, [outcome(seq, "pass") for seq in range(1, 31)], room=10, pass_every=3)
    assert seqs(tmp_path) == list(range(1, 31, 3))
    keep(tmp_path, map(outcome, range(31, 61)), room=10)
    assert (seqs(tmp_path, "passes"), seqs(tmp_path, "rejects")) == ([25, 28], list(range(53, 61)))
    keep(tmp_path, [outcome(seq, "pass") for seq in range(61, 91)], room=10)
    assert (seqs(tmp_path, "passes"), seqs(tmp_path, "rejects")) == ([89, 90], list(range(53, 61)))


def test_a_frame_and_its_heat_map_come_back(tmp_path):
    frame = np.random.default_rng(0).integers(0, 4096, (16, 16, 3), np.uint16)
    part = outcome(1, picture=frame, margin=np.array([[-2.5, 0], [1, 3]], np.float32))
    keep(tmp_path, [part])
    [kept] = kept_pictures(tmp_path, part.result)
    assert np.array_equal(load_samples(kept.path).values, frame)
    assert kept.margin().tolist() == [[-2.5, 0], [1, 3]]


def test_on_a_filling_disk_pictures_go_before_results_with_an_alarm_and_a_count(tmp_path, monkeypatch):
    def leave_room_for(count):
        def usage(_):
            return SimpleNamespace(free=limits.FREE_DISK_BYTES + (count - len(seqs(tmp_path))) * BLOCK)

        monkeypatch.setattr(shutil, "disk_usage", usage)

    keep(tmp_path, map(outcome, range(1, 11)))
    leave_room_for(4)
    assert keep(tmp_path, [outcome(11)]).keys() == {"disk_low"}
    assert seqs(tmp_path) == [8, 9, 10, 11]
    leave_room_for(-1)
    alarms = keep(tmp_path, map(outcome, range(12, 15)))
    assert not seqs(tmp_path)
    assert "nearly full" in alarms["disk_low"]
    assert "not kept: 3" in alarms["pictures_skipped"]


def test_a_slow_or_failing_disk_loses_counted_pictures(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNSAVED_PICTURE_BYTES", 3 * BLOCK)
    assert "not kept: 2" in keep(tmp_path, map(outcome, range(1, 6)))["pictures_skipped"]
    assert seqs(tmp_path) == [1, 2, 3]
    (tmp_path / "pictures" / "passes").touch()
    alarms = keep(tmp_path, [outcome(6, "pass")])
    assert "pictures_failing" in alarms
    assert "not kept: 1" in alarms["pictures_skipped"]
