import signal

import pytest

from rimsight.fleet.file_server import serving
from rimsight.updates.keys import read_private_key
from rimsight.updates.report import Rates
from rimsight.updates.signed_model import sign_model
from tests.support.processes import Command, Station
from tests.support.simulated_stations import signed_stand_in
from tests.support.waiting import wait_until


def test_canary_then_waves_then_a_station_that_was_off_with_a_higher_counter(
    plant, v2, signing, tmp_path, public_key, broker
):
    plant.add(*"abcde")
    plant.switch_off("a")
    late = plant.stations["a"]
    late.state = late.state.but(counters={f"model:{public_key}": 41})
    with Command(tmp_path / "rollout", "rollout", v2, "--wave-size", 2, *signing) as rollout:
        rollout.launch().wait_for_log("Left for when they come online: a")
        assert plant.releases() == {"a": 1, "b": 2, "c": 2, "d": 2, "e": 2}
        plant.switch_on("a")
        assert rollout.process.wait(60) == 0, rollout.log()
    steps = [line.split(" (")[0] for line in rollout.log().splitlines() if line.endswith("done)")]
    assert steps[:3] == ["Canaries: b", "Next wave: c, d", "Next wave: e"]
    assert (late.release, late.orders[0].counter, late.orders[0].stations) == (2, 42, ("a",))
    assert late.orders[0].url.rpartition("/")[2] not in rollout.log()


@pytest.mark.parametrize(
    ("traits", "reason"),
    [
        ({"fate": "refused"}, "a: It refused the model"),
        ({"fate": "rolled_back"}, "a: It rolled back"),
        ({"fate": "held"}, "The canary a holds"),
        ({"fate": "dies"}, "The canary a went offline"),
        ({"since": Rates(results=100, rejects=30)}, "a rejects 30 of 100 parts"),
    ],
)
def test_a_bad_model_stops_at_the_canary(plant, v2, signing, rimsight, retained, traits, reason):
    plant.add(*"abc", **traits)
    plant.switch_off("c")
    done = rimsight("rollout", v2, *signing)
    assert done.status == 1
    assert f"Halted. {reason}" in done.err
    assert "rimsight rollback --release 2" in done.err
    assert not plant.stations["b"].orders
    assert not any(station.desired for station in retained().stations())


def test_an_old_refusal_is_not_taken_for_the_answer(plant, v2, signing, rimsight):
    plant.add("a")
    plant.add("b", fate="refused")
    assert rimsight("rollout", v2, "--canary", "b", *signing).status == 1
    plant.stations["b"].fate = "installed"
    done = rimsight("rollout", v2, *signing)
    assert done.status == 0, done.err
    assert "Canaries: b" in done.err


def test_an_idle_line_goes_on_after_the_set_time(plant, v2, signing, rimsight):
    plant.add(*"ab", fate="probation")
    done = rimsight("rollout", v2, "--probation-seconds", 0.1, *signing)
    assert done.status == 0, done.err
    assert "a, b: installed. Still on probation." in done.err


def test_a_stopped_rollout_withdraws_its_address_and_resumes(
    plant, v2, signing, rimsight, retained, tmp_path
):
    plant.add(*"ab")
    plant.switch_off("b")
    with Command(tmp_path / "rollout", "rollout", v2, *signing) as rollout:
        assert rollout.launch().wait_for_log("come online").stop(signal.SIGTERM) == 1
    assert not retained()["b"].desired
    plant.switch_on("b")
    assert rimsight("rollout", v2, *signing).status == 0
    assert [len(station.orders) for station in plant.stations.values()] == [1, 1]


def test_pointers_to_a_url_stay_until_a_halt(plant, v2, signing, rimsight, retained):
    plant.add("b")
    plant.switch_off("b")
    with serving(v2, "127.0.0.1") as served:
        done = rimsight("rollout", v2, *signing, "--url", served.url, "--canaries", 0, "--timeout", 0.3)
    assert done.status == 1
    assert retained()["b"].desired
    plant.add("a", fate="refused")
    assert "Halted" in rimsight("rollout", v2, *signing).err
    assert not retained()["b"].desired


def test_a_withdrawn_pointer_gives_back_the_rollback_that_it_displaced(
    plant, v2, signing, rimsight, tmp_path
):
    plant.add("a")
    assert rimsight("rollout", v2, *signing).status == 0
    plant.switch_off("a")
    assert "a: offline" in rimsight("rollback", "--release", 2, *signing).err
    v3 = signed_stand_in(tmp_path / "v3.rsm", read_private_key(tmp_path / "k.key"), 3)
    assert "Left for" in rimsight("rollout", v3, *signing, "--canaries", 0, "--timeout", 0.3).err
    plant.switch_on("a")
    wait_until(lambda: plant.releases() == {"a": 1})


def test_damaged_reports_do_not_stop_the_others(plant, v2, signing, rimsight, publish, public_key):
    plant.add(*"abcd")
    report = plant.stations["c"]
    report.state = report.state.but(counters={f"model:{public_key}": 2**80})
    plant.switch_off("c")
    plant.switch_on("c")
    publish("a", "a/model/state", b"\xff{")
    done = rimsight("rollout", v2, *signing)
    assert done.status == 1
    assert plant.releases() == {"a": 1, "b": 2, "c": 1, "d": 2}
    assert "a: unable. What it reports cannot be read" in done.err
    assert "counter is used up" in done.err


def test_a_viewer_cannot_roll_out(plant, v2, signing, rimsight):
    plant.add("a")
    done = rimsight("rollout", v2, *signing, "--username", "viewer")
    assert done.status == 2
    assert "refuses rimsight/a/model/desired" in done.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--url", "ftp://127.0.0.1/m"], "--url: write it as"),
        (["--url", "http://127.0.0.1/m", "--port", 1], "--host and --port"),
        (["--host", "127.0.0.1:80"], "--host: give"),
        (["--stations-file", "/dev/null"], "names no station"),
        (["--timeout", "nan"], "--timeout"),
        ([], "No station on the broker runs a model named 'hub'"),
        (["--station", "a", "--skip", "b"], "--skip b"),
        (["--station", "a", "--canary", "a"], "A canary must be online"),
    ],
)
def test_bad_input_is_named(v2, signing, rimsight, options, message):
    done = rimsight("rollout", v2, *signing, *options)
    assert done.status == 2
    assert message in done.err


def test_a_real_station_takes_a_rollout_and_a_rollback(broker, signing, rimsight, model_path, tmp_path):
    signed = tmp_path / "signed.rsm"
    sign_model(model_path, signed, read_private_key(tmp_path / "k.key"), 2, None, "1.20")
    with Station(tmp_path / "a", model_path) as station:
        station.start("a", mqtt=broker.login("a"), updates={"trusted_keys": [tmp_path / "k.pub"]})
        done = rimsight("rollout", signed, "--station", "a", "--probation-seconds", 0, *signing)
        assert done.status == 0, done.err + station.log()
        done = rimsight("rollback", "--station", "a", *signing)
        assert done.status == 0, done.err + station.log()
        assert done.err.endswith(" v1.\n")
        assert "refuses" not in station.log()
