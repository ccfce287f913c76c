"""The installed unit under a real systemd."""

import pytest

from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow
SETTINGS = "/etc/rimsight/007/station.toml"


def test_it_logs_in_with_a_secret_that_its_user_cannot_read(running):
    result = running.inspect("007")
    assert (result["station"], result["verdict"]) == ("007", "fail")
    assert running.run("systemd-analyze verify rimsight@007.service 2>&1") == ""
    assert running.run("find /var/cache/rimsight/007/numba -name '*.nbi'")
    running.run(f"rimsight model --config {SETTINGS}")
    refused = running.attempt(f"runuser -u rimsight -- rimsight model --config {SETTINGS}")
    assert "run the command with sudo" in refused.stderr


def test_the_sandbox_lets_a_station_do_its_work_and_no_more(running):
    (running / "/srv/probe.py").write_text("""
import errno, os, socket
def outcome(path):
    try:
        open(path, "wb").close()
    except OSError as error:
        return errno.errorcode[error.errno]
socket.create_server(("127.0.0.1", 502))
socket.if_nameindex()
os.nice(10)
os.sched_setaffinity(0, os.sched_getaffinity(0))
assert outcome("/srv/open/file") == "EROFS"
assert outcome("/dev/unplugged-usb") != "EPERM"
assert outcome("/dev/unplugged-other") == "EPERM"
""")
    running.run("""
        install -d -m 777 /srv/open
        mknod -m 666 /dev/unplugged-other c 60 0
        mknod -m 666 /dev/unplugged-usb c 189 8191
        grep -q usb_device /proc/devices || ln -sf null /dev/unplugged-usb
        mkdir -p /etc/rimsight/probe/secrets /run/systemd/system/rimsight@probe.service.d
        printf '%s\n' [Service] Type=oneshot Restart=no ExecStart= 'ExecStart=python3 /srv/probe.py' \
            > /run/systemd/system/rimsight@probe.service.d/probe.conf
        systemctl daemon-reload
        systemctl start rimsight@probe""")


def test_a_drop_in_opens_a_watched_folder_elsewhere(running):
    running.run(f"""
        install -d -g rimsight -m 2770 /srv/camera
        mkdir /run/systemd/system/rimsight@007.service.d
        printf '[Service]\nReadWritePaths=-/srv/camera\n' > /run/systemd/system/rimsight@007.service.d/a.conf
        sed -i 's|^path = .*|path = "/srv/camera"\\nfinished = "delete"|' {SETTINGS}
        systemctl daemon-reload
        systemctl restart rimsight@007""")
    assert running.inspect("007", "/srv/camera")["verdict"] == "fail"
    wait_until(lambda: not running.run("ls /srv/camera"))


def test_a_reload_takes_good_settings_and_outlives_bad_ones(running):
    process = running.show("007", "MainPID")
    running.run(f"""
        sed -i 's/^station = .*/station = "renamed"/; s|secrets/mqtt-password|secrets/late|' {SETTINGS}
        echo first > /etc/rimsight/007/secrets/late
        systemctl reload rimsight@007""")
    wait_until(lambda: "a reload reads no new secrets" in running.log(), explain=running.log)
    wait_until(lambda: running.show("007", "ActiveState") == "active")
    assert running.inspect("007")["station"] == "007"

    running.run(f"sed -i 's|secrets/late|secrets/mqtt-password|' {SETTINGS}; systemctl reload rimsight@007")
    wait_until(lambda: "Station renamed is running" in running.log(), explain=running.log)
    assert running.inspect("007")["station"] == "renamed"
    assert (running.show("007", "MainPID"), running.show("007", "ActiveState")) == (process, "active")


@pytest.mark.parametrize(("signal", "reason"), [("STOP", "watchdog"), ("KILL", "signal")])
def test_a_frozen_or_killed_station_comes_back(running, signal, reason):
    before, process = running.inspect("007"), running.show("007", "MainPID")
    running.run(f"kill -{signal} {process}")
    running.wait_for_restart("007", process)
    assert f"Failed with result '{reason}'" in running.log()
    after = running.inspect("007")
    assert (after["epoch"], after["seq"]) == (before["epoch"], before["seq"] + 1)


def test_restarts_go_on_until_the_settings_are_mended(running):
    assert running.attempt(f"echo mistake >> {SETTINGS}; systemctl restart rimsight@007").returncode
    for _ in range(6):  # more than systemd allows by default
        running.attempt("systemctl restart rimsight@007")
    running.run(f"cp /srv/good.toml {SETTINGS}")
    running.wait_for_restart("007", "0")


def test_a_stop_is_clean(running):
    running.run("systemctl stop rimsight@007")
    assert [running.show("007", name) for name in ("Result", "ExecMainStatus")] == ["success", "0"]
    assert not running.attempt("pgrep --uid rimsight").stdout
