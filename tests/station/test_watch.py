import signal

from rimsight.station.subscriber import Gap, ResultFilter
from tests.support.processes import Command
from tests.support.waiting import wait_until

TOPIC = "rimsight/line1/result"


def test_watch_drops_repeats_reports_gaps_and_outlives_the_broker(backend, broker, listener, tmp_path):
    results = backend.open().add(5)
    with Command(tmp_path / "watch", "watch", "--broker", broker.url) as watch:
        watch.launch().wait_for_log("Watching")
        broker.restart()
        wait_until(lambda: watch.log().count("Watching") == 2 and listener.is_connected())
        listener.publish(TOPIC, "not a result")
        for seq in (1, 1, 4, 2, 4, 5):
            listener.publish(TOPIC, results[seq - 1].to_json())
        wait_until(lambda: watch.output().count("scratch") >= 4)
        assert watch.stop(signal.SIGINT) == 0
    assert [line.split()[1] for line in watch.output().splitlines()] == ["SEQ", "1", "4", "2", "5"]
    assert watch.log().count("Gap") == 1
    assert "line1 seq 2 to 3" in watch.log()
    assert "not a Result" in watch.log()


def test_watch_with_no_broker_says_so(broker, tmp_path):
    broker.stop()
    with Command(tmp_path / "watch", "watch", "--broker", broker.url) as watch:
        assert watch.launch().process.wait(60) == 2
    assert f"Cannot reach the broker at {broker.url}" in watch.log()


def test_gaps_are_counted_for_each_station_and_epoch(backend):
    [result] = backend.open().add(1)
    results, events = ResultFilter(), []
    for number, (station, epoch, seq) in enumerate(
        [("a", "x", 7), ("b", "y", 50), ("a", "x", 8), ("a", "z", 3)]
    ):
        copy = result.model_copy(update={"id": str(number), "station": station, "epoch": epoch, "seq": seq})
        events += results.read(TOPIC, copy.to_json().encode())
    assert [event for event in events if isinstance(event, Gap)] == [Gap("a", 1, 2)]
