import json
import signal
import time

import pytest

from tests.support.broker import Listener
from tests.support.waiting import wait_until

REPLAY = "rimsight/line1/cmd/replay"


def seqs(results):
    return [result["seq"] for result in results]


def with_acl(broker, *rules):
    (broker.folder / "acl").write_text("\n".join(f"topic {rule}" for rule in rules) + "\n")
    broker.restart(f"acl_file {broker.folder}/acl")


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_a_result_goes_to_one_safe_topic_for_each_label(backend, broker, listener, protocol):
    backend.open("line 1/+", mqtt={"url": broker.url, "protocol": protocol, "prefix": "plant/qa"}).publish()
    [result] = backend.add(1, labels=["oil/grease #2", "划痕", "划痕"])
    wait_until(lambda: backend.journal.acknowledged == 1 and listener.payloads("划痕"))
    assert [topic for topic, payload in listener.messages if payload.decode() == result.to_json()] == [
        "plant/qa/line_1__/result",
        "plant/qa/line_1__/defect/oil_grease__2",
        "plant/qa/line_1__/defect/划痕",
    ]


def test_a_backlog_drains_in_order_within_the_brokers_window(backend, broker, listener):
    broker.stop()
    backend.open(mqtt={"url": broker.url}).publish().add(1500)
    wait_until(lambda: "broker" in backend.alarms.active())
    broker.start("max_inflight_messages 3")
    wait_until(lambda: len(listener.messages) > 3000)
    assert seqs(listener.payloads("result")) == list(range(1, 1501))
    assert not backend.alarms.active()


def test_a_silent_broker_is_noticed_and_nothing_is_lost(backend, broker, listener):
    backend.open(mqtt={"url": broker.url, "keepalive_seconds": 1}).publish()
    listener.wait_for_status(lambda status: status["state"] == "online")
    broker.process.send_signal(signal.SIGSTOP)
    try:
        backend.add(50)
        wait_until(lambda: "broker" in backend.alarms.active())
        assert backend.journal.acknowledged == 0
    finally:
        broker.process.send_signal(signal.SIGCONT)
    assert seqs(listener.wait_for_results(50)) == list(range(1, 51))


def test_a_result_that_the_acl_denies_is_kept_until_it_is_allowed(backend, broker, listener):
    with_acl(broker, "read #", "write rimsight/line1/status")
    backend.open(mqtt={"url": broker.url}).publish().add(3)
    assert "ACL" in wait_until(lambda: backend.alarms.active().get("broker"))
    assert backend.journal.acknowledged == 0
    broker.restart()
    assert seqs(listener.wait_for_results(3)) == [1, 2, 3]


def test_a_denied_defect_topic_is_an_alarm_and_holds_nothing_up(backend, broker):
    with_acl(broker, "read #", "write rimsight/line1/status", "write rimsight/line1/result")
    backend.open(mqtt={"url": broker.url}).publish().add(3)
    wait_until(lambda: backend.journal.acknowledged == 3)
    assert "defect/scratch" in backend.alarms.active()["topic_refused"]


def test_an_oversized_result_is_shortened_and_blocks_nothing(backend, broker, listener):
    broker.restart("max_packet_size 1500")
    backend.open(mqtt={"url": broker.url}).publish().add(1, labels=["dent"] * 50)
    backend.add(1)
    assert [len(result["defects"]) for result in listener.wait_for_results(2)] == [1, 1]
    assert "result_shortened" in backend.alarms.active()


def test_a_damaged_row_is_an_alarm_and_blocks_nothing(backend, broker, listener):
    backend.open(mqtt={"url": broker.url}).add(3)
    backend.database.execute("UPDATE results SET json = x'ff' WHERE seq = 2")
    backend.publish()
    assert seqs(listener.wait_for_results(2)) == [1, 3]
    assert "result_damaged" in backend.alarms.active()


def test_replay_resends_a_range_also_after_a_reconnection(backend, broker, listener):
    backend.open(mqtt={"url": broker.url}).publish().add(100)
    sent = listener.wait_for_results(100)
    wait_until(lambda: backend.journal.acknowledged == 100)
    broker.restart()
    with Listener(broker) as late:
        wait_until(lambda: late.payloads("health"))
        for ignored in (b"\xff", "[]", '{"from": 9, "to": 1}', '{"from": 1e99}', '{"from": 1, "epoch": "x"}'):
            late.publish(REPLAY, ignored)
        late.publish(REPLAY, json.dumps({"from": 20, "to": 70, "epoch": backend.journal.epoch}))
        late.publish(REPLAY, '{"from": 99}')
        assert late.wait_for_results(53) == sent[19:70] + sent[98:]


def test_a_retained_replay_does_not_fire(backend, broker, listener):
    listener.publish(REPLAY, '{"from": 1}', retain=True)
    backend.open(mqtt={"url": broker.url}).add(2)
    backend.journal.acknowledged = 2
    backend.publish()
    listener.wait_for_status(lambda status: status["state"] == "online")
    time.sleep(0.2)
    backend.add(1)
    assert seqs(listener.wait_for_results(1)) == [3]
