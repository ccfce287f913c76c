"""What the real daemon tells systemd, on a real notify socket."""

import signal
import socket
import time
from contextlib import suppress
from uuid import uuid4

import pytest

from tests.support.processes import Station
from tests.support.waiting import wait_until
from tests.updates.toy import png, write_toy


class Manager:
    """systemd's end of the socket. It takes messages only from the main process, as the unit does."""

    def __init__(self, listener, station):
        self.listener, self.station, self.lines = listener, station, []

    def heard(self):
        with suppress(BlockingIOError):
            while True:
                text, [(_, _, sender)], _, _ = self.listener.recvmsg(4096, socket.CMSG_SPACE(12))
                if memoryview(sender).cast("i")[0] == self.station.process.pid:
                    self.lines += text.decode().splitlines()
        return self.lines

    def wait_for(self, line):
        """Takes all that came up to this line."""
        wait_until(lambda: line in self.heard(), explain=self.station.log)
        end = self.lines.index(line) + 1
        taken, self.lines = self.lines[:end], self.lines[end:]
        return taken

    def forget(self):
        self.heard().clear()


@pytest.fixture
def station(tmp_path):
    with Station(tmp_path, write_toy(tmp_path / "toy.rsm", on_poison="hangs"), "--json") as station:
        yield station


@pytest.fixture
def manager(station, monkeypatch):
    name = f"rimsight-{uuid4()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        listener.bind(f"\0{name}")
        monkeypatch.setenv("NOTIFY_SOCKET", f"@{name}")
        yield Manager(listener, station)


def result_of(station, name):
    (station.incoming / name).write_bytes(png("rust"))
    return wait_until(
        lambda: [line for line in station.output().splitlines() if name in line], explain=station.log
    )[0]


def test_a_life_from_ready_through_two_reloads_to_a_clean_stop(station, manager):
    station.start("before")
    assert "WATCHDOG=1" not in manager.wait_for("READY=1")
    for _ in range(2):
        manager.wait_for("WATCHDOG=1")  # while idle
    settings = station.folder / "station.toml"
    good = settings.read_text()

    def reload(text):
        settings.write_text(text)
        sent = time.monotonic_ns() // 1000
        station.process.send_signal(signal.SIGHUP)
        manager.wait_for("RELOADING=1")
        stamps = [line for line in manager.wait_for("READY=1") if line.startswith("MONOTONIC_USEC=")]
        # systemd ignores a reload that is stamped before its signal.
        assert int(stamps[0].partition("=")[2]) >= sent

    reload(good.replace("before", "refused") + "\nmistake = 1")
    assert '"before"' in result_of(station, "first.png")
    assert "mistake is not a setting" in station.log()

    reload(good.replace("before", "after"))
    assert '"after"' in result_of(station, "second.png")
    manager.forget()
    manager.wait_for("WATCHDOG=1")

    assert station.stop() == 0
    assert "STOPPING=1" in manager.heard()


def test_a_station_whose_model_does_not_load_is_never_ready(station, manager):
    station.model.write_bytes(b"no model")
    with pytest.raises(AssertionError, match="Error:"):
        station.start()
    assert station.process.returncode == 2
    assert "READY=1" not in manager.heard()


def test_the_watchdog_starves_when_an_inspection_hangs(station, manager):
    station.start(updates={"hang_seconds": 1})
    manager.wait_for("WATCHDOG=1")
    (station.incoming / "poison.png").write_bytes(png("poison"))
    station.wait_for_log("An inspection has taken over 1 s")

    def is_silent():
        manager.forget()
        time.sleep(3)  # three beats; only waiting shows that nothing comes
        return "WATCHDOG=1" not in manager.heard()

    wait_until(is_silent, explain=station.log)
    assert station.process.poll() is None
    assert not station.output()
