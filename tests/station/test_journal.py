import pytest

from rimsight.errors import JournalError
from rimsight.inspection.result import Result
from rimsight.sources.file_records import FileRecord, Stamp
from rimsight.sources.frame import Frame
from tests.station.conftest import MODEL

MQTT = {"url": "mqtt://127.0.0.1:1"}


def kept(journal):
    return [seq for seq, _ in journal.results(0, 10**9, 10**9)]


def test_commits_survive_a_power_cut(backend):
    database = backend.open().database
    assert database.execute("PRAGMA journal_mode").fetchone() == ("wal",)
    assert database.execute("PRAGMA synchronous").fetchone() == (2,)


def test_epoch_seq_and_spool_outlive_a_restart(backend):
    [first] = backend.open().add(1)
    frame = Frame("a.jpg", b"picture", file="\udce9.jpg")
    backend.journal.spool.accept([frame], {})
    assert [spooled for _, spooled in backend.open().journal.spool.spooled(0, 9, 9)] == [frame]
    [second] = backend.add(1)
    assert (second.epoch, second.seq) == (first.epoch, 2)


def test_a_picture_that_kills_every_start_becomes_an_error_and_spares_its_neighbours(backend):
    backend.open().journal.spool.accept(
        [Frame(name, b"picture") for name in ("before", "deadly", "after")], {}
    )
    result = Result(verdict="fail", model=MODEL, timing_ms={"total": 1})
    faults, starts = {}, 0
    while backend.journal.spool.frame_count and starts < 9:
        journal, position, starts = backend.open().journal, 0, starts + 1
        while offered := journal.spool.spooled(position, 9, 999):
            [(position, frame)] = offered
            assert journal.spool.spooled(position, 9, 999) == []
            if frame.source == "deadly" and not frame.fault:
                break
            faults[frame.source] = frame.fault
            journal.record([(frame, result)])
    assert starts == 4
    assert [name for name, fault in faults.items() if fault is None] == ["before", "after"]
    assert "stopped 3 times" in faults["deadly"]


def test_finished_files_that_leave_no_room_for_results_raise_the_alarm(backend):
    journal = backend.open(journal={"budget_mb": 1}).journal
    journal.spool.accept([], {f"{n:0200}.jpg": FileRecord(Stamp(1, 1, 1), b"", "id") for n in range(6000)})
    backend.add(1)
    journal.maintain()
    assert "finished files" in backend.alarms.active()["journal_over_budget"]


def test_only_acknowledged_results_are_pruned(backend):
    journal = backend.open(mqtt=MQTT, journal={"budget_mb": 1}).journal
    backend.add(5000)
    journal.acknowledged = 700
    journal.maintain()
    assert kept(journal) == list(range(701, 5001))
    assert "journal_over_budget" in backend.alarms.active()

    journal.acknowledged = 5000
    journal.maintain()
    assert 1000 < len(kept(journal)) < 3000
    assert kept(journal)[-1] == 5000
    assert not backend.alarms.active()


def test_with_no_broker_set_the_oldest_results_make_room(backend):
    backend.open(journal={"budget_mb": 1}).add(5000)
    backend.journal.maintain()
    assert 1000 < len(kept(backend.journal)) < 3000


def test_a_large_excess_is_pruned_over_several_calls(backend, monkeypatch):
    monkeypatch.setattr("rimsight.station.journal._PRUNINGS_AT_ONCE", 2)
    backend.open(journal={"budget_mb": 1}).add(4000)
    backend.journal.maintain()
    assert 3500 < len(kept(backend.journal)) < 4000


def test_a_full_disk_uses_up_no_seq(backend):
    backend.open().add(1)
    backend.database.execute("PRAGMA max_page_count = 1")
    with pytest.raises(JournalError, match="full"):
        backend.add(1, labels=["x" * 100_000])
    assert not backend.journal.spool.has_room()
    backend.database.execute("PRAGMA max_page_count = 1000")
    assert backend.add(1)[0].seq == 2
    assert backend.journal.spool.has_room()
    assert not backend.alarms.active()


@pytest.mark.parametrize("offset", [0, 4096, 40_960])
def test_a_damaged_journal_is_kept_aside(backend, offset):
    [old, *_] = backend.open().add(500)
    backend.close()
    path = backend.state_dir / "journal.sqlite"
    damaged = bytearray(path.read_bytes())
    damaged[offset : offset + 20_000] = b"\xff" * 20_000
    path.write_bytes(damaged)
    [new] = backend.open().add(1)
    assert (new.seq, new.epoch != old.epoch) == (1, True)
    assert [aside.read_bytes() for aside in backend.state_dir.glob("damaged-*/journal.sqlite")] == [damaged]
    assert "journal_replaced" in backend.alarms.active()


def test_a_journal_of_a_newer_format_is_refused(backend):
    backend.open().database.execute("PRAGMA user_version = 99")
    with pytest.raises(JournalError, match="newer Rimsight"):
        backend.open()
