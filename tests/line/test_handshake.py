import random
import time

import pytest

from rimsight.inspection.result import Defect, Result
from rimsight.station.line.handshake import Condition, Handshake
from rimsight.station.line.trigger import Code, trigger_from_mqtt
from tests.station.conftest import MODEL
from tests.support.plc import CLEAR_MISSED, RESULT_ACKNOWLEDGE, TRIGGER, Outputs, request


def result(verdict, *labels, **defect):
    defects = [Defect(label=each, basis="seen", confidence=1, box=(0, 0, 1, 1), **defect) for each in labels]
    return Result(verdict=verdict, defects=defects, score=0.5, model=MODEL, timing_ms={})


class Rig:
    def __init__(self, monkeypatch):
        self.now, self.triggers = 0.0, []
        monkeypatch.setattr(time, "monotonic", lambda: self.now)
        self.handshake = Handshake(
            self._trigger, lambda: Condition(True, False, 0), 1000, ["Oil Stain", "rust"]
        )

    def _trigger(self, trigger):
        self.triggers.append(trigger)
        return len(self.triggers)

    def pulse(self, bit, part_id="", recipe=0):
        self.handshake.write(0, request(bit, part_id, recipe))
        self.handshake.write(0, [0])

    def read(self):
        return Outputs.of(self.handshake.outputs())


@pytest.fixture
def rig(monkeypatch):
    return Rig(monkeypatch)


def test_one_cycle_goes_as_the_timing_diagram_shows(rig):
    assert rig.read().bits == {"ready"}
    for _ in range(3):  # a PLC writes its outputs at every scan
        rig.handshake.write(0, request(TRIGGER, "Ä-771", 7))
    [trigger] = rig.triggers
    assert (trigger.part_id, trigger.recipe, rig.read().bits) == ("Ä-771", 7, {"busy"})
    trigger.asker.note_durable()
    assert rig.read().bits == {"busy", "acknowledge"}
    rig.handshake.write(0, request(0, "next"))
    assert trigger.asker.take(result("fail", "rust", "moss"), Code.NONE) is None
    assert rig.read() == Outputs({"ready", "valid", "fail"}, 0, 1, 0, 2, 2, 500, 0, 7, "Ä-771")
    rig.pulse(RESULT_ACKNOWLEDGE)
    assert (rig.read().bits, rig.read().defect_class) == ({"ready"}, 0)


@pytest.mark.parametrize(
    ("answer", "code", "bits", "defect_class"),
    [
        (result("pass", "rust", waived=True), Code.NONE, {"pass"}, 0),
        (result("fail", "oil_stain"), Code.NONE, {"fail"}, 1),
        (result("fail", "unknown"), Code.NONE, {"fail"}, 65535),
        (result("not_judged"), Code.NOT_JUDGED, {"fail", "error"}, 0),
        (result("error"), Code.CAMERA, {"fail", "error"}, 0),
    ],
)
def test_only_a_pass_is_a_pass(rig, answer, code, bits, defect_class):
    rig.pulse(TRIGGER)
    rig.triggers[0].asker.take(answer, code)
    outputs = rig.read()
    assert (outputs.bits - {"ready", "valid"}, outputs.code, outputs.defect_class) == (
        bits,
        code,
        defect_class,
    )


def test_at_the_deadline_the_plc_gets_an_error_that_a_late_pass_cannot_replace(rig):
    rig.pulse(TRIGGER)
    assert rig.triggers[0].asker.why_not() is None
    rig.now = 1.0
    assert rig.triggers[0].asker.why_not().code == Code.LATE
    assert (rig.read().code, rig.read().bits) == (Code.LATE, {"ready", "valid", "fail", "error"})
    assert rig.triggers[0].asker.take(result("pass"), Code.NONE).code == Code.LATE
    assert "pass" not in rig.read().bits


def test_a_trigger_while_busy_is_missed_and_neither_part_passes(rig):
    rig.pulse(TRIGGER, "first")
    rig.pulse(TRIGGER, "second")
    first, second = rig.triggers
    assert first.asker.take(result("pass"), Code.NONE).code == second.fault.code == Code.MISSED
    outputs = rig.read()
    assert (outputs.part_id, outputs.missed, outputs.code) == ("second", 1, Code.MISSED)
    assert outputs.bits == {"ready", "valid", "fail", "error", "missed"}
    rig.pulse(CLEAR_MISSED)
    assert "missed" not in rig.read().bits


@pytest.mark.parametrize("seed", range(20))
def test_whatever_the_order_of_events_a_pass_belongs_to_the_latest_trigger(rig, seed):
    rng, open_triggers, accepted, passes_seen = random.Random(seed), [], set(), 0
    for step in range(400):
        event = rng.choice(["trigger", "answer", "answer", "acknowledge", "wait"])
        if event == "trigger":
            rig.pulse(TRIGGER, f"part {step}")
            open_triggers.append(rig.triggers[-1])
        elif event == "answer" and open_triggers:
            trigger, verdict = open_triggers.pop(0), rng.choice(["pass", "fail"])
            if trigger.asker.take(result(verdict), Code.NONE) is None and verdict == "pass":
                assert rig.now < trigger.at + 1
                accepted.add(trigger.part_id)
        elif event == "acknowledge":
            rig.pulse(RESULT_ACKNOWLEDGE)
        else:
            rig.now += rng.uniform(0, 0.7)
        outputs = rig.read()
        if "pass" in outputs.bits:
            passes_seen += 1
            assert outputs.part_id == rig.triggers[-1].part_id
            assert outputs.part_id in accepted
        if rig.triggers and rig.now >= rig.triggers[-1].at + 1:
            assert "busy" not in outputs.bits
    assert passes_seen


@pytest.mark.parametrize(
    ("payload", "part_id", "recipe"),
    [
        (b"", None, None),
        (b'{"part_id": 771, "recipe": 2}', "771", 2),
        (b'{"recipe": "hub"}', None, "hub"),
        (b'\xef\xbb\xbf{"part_id": "A-1   "}\0\0', "A-1", None),
    ],
)
def test_an_mqtt_trigger_is_read(payload, part_id, recipe):
    trigger = trigger_from_mqtt(payload)
    assert (trigger.part_id, trigger.recipe, trigger.fault) == (part_id, recipe, None)


@pytest.mark.parametrize(
    "payload",
    [b"A-771", b"\xff", b'{"recipie": "hub"}', b"[" * 10**6, b'{"recipe": true}', b" " * 5000 + b"{}"],
)
def test_an_mqtt_trigger_that_cannot_be_read_is_a_fault(payload):
    assert "write it as" in trigger_from_mqtt(payload).fault.cause


@pytest.mark.parametrize(
    ("payload", "part_id"),
    [
        (b'{"part_id": "A-1", "recipie": "hub"}', "A-1"),
        (b'{"part_id": 771, "recipe": true}', "771"),
        (b'{"part_id": ["A-1"]}', None),
    ],
)
def test_a_faulty_mqtt_trigger_keeps_a_part_id_that_can_be_read(payload, part_id):
    trigger = trigger_from_mqtt(payload)
    assert (trigger.part_id, trigger.recipe, trigger.fault.code) == (part_id, None, Code.TRIGGER)
