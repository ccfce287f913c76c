"""The commands that look after a running station, with a model of crops and one of whole frames."""

from tests.benchmarks.speed.interfaces import transposed
from tests.benchmarks.station import running_line
from tests.benchmarks.timing import seconds_to_run


def _costs(folder, model, pictures):
    folder.mkdir()
    key, signed = folder / "plant", folder / "signed.rsm"
    signing = "--key", key.with_suffix(".key"), "--release", 2, "--out", signed
    found = {"keygen": seconds_to_run("keygen", key), "sign": seconds_to_run("sign", model, *signing)}
    updates = {"trusted_keys": [key.with_suffix(".pub")]}
    with running_line(folder, model, updates=updates) as (station, broker, listener):
        config = "--config", station.folder / "station.toml"
        for number, picture in enumerate(pictures[:50]):
            station.feed([picture], f"{number}-")
        listener.wait_for_results(50)
        return found | {
            "doctor": seconds_to_run("doctor", *config),
            "bench, 200 parts": seconds_to_run("bench", *config, *pictures[:50]),
            "history --replay": seconds_to_run("history", *config, "--replay", model),
            "install": seconds_to_run("install", signed, *config),
            "model": seconds_to_run("model", *config),
            "fleet --wait 0": seconds_to_run("fleet", "--broker", broker.url, "--wait", 0),
            "rollback": seconds_to_run("rollback", *config),
        }


def commands(material, scratch, report):
    columns = {
        kind: _costs(scratch / kind, material.models[kind], material.test_pictures(kind))
        for kind in ("crops", "frames")
    }
    report.table("Seconds", transposed(columns))
