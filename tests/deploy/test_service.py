"""The installed unit under a real systemd."""

import pytest

from rimsight.station.line.handshake import OUTPUT_START, Control, State
from tests.support.waiting import wait_until
from tests.updates.toy import png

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
        mkdir -p /etc/rimsight/probe/secrets""")
    running.drop_in("probe", "Type=oneshot", "Restart=no", "ExecStart=", "ExecStart=python3 /srv/probe.py")
    running.run("systemctl start rimsight@probe")


@pytest.mark.parametrize(
    ("folder", "lines"),
    [
        ("/srv/camera", ["ReadWritePaths=-/srv/camera"]),
        ("/home/camera/pictures", ["ProtectHome=tmpfs", "BindPaths=/home/camera/pictures"]),
    ],
)
def test_a_drop_in_opens_a_watched_folder_elsewhere(running, folder, lines):
    running.drop_in("007", *lines)
    running.run(f"""
        install -d -g rimsight -m 2770 {folder}
        sed -i 's|^path = .*|path = "{folder}"\\nfinished = "delete"|' {SETTINGS}
        systemctl restart rimsight@007""")
    assert running.inspect("007", folder)["verdict"] == "fail"
    wait_until(lambda: not running.run(f"ls {folder}"))


def test_a_plc_on_port_502_triggers_an_emulated_camera(running):
    running.run("/srv/bundle/install.sh plc; cd /etc/rimsight/plc; cp /srv/toy.rsm .; mkdir frames")
    (running / "/etc/rimsight/plc/frames/part.png").write_bytes(png("rust"))
    (running / "/etc/rimsight/plc/station.toml").write_text("""
        station = "plc"
        model = "toy.rsm"
        state_dir = "/var/lib/rimsight/plc"
        trigger = {kind = "plc", deadline_ms = 60000}
        plc = {bind = "127.0.0.1", allowed_clients = ["127.0.0.1"]}
        [source]
        kind = "pylon"
        pixel_format = "RGB8Packed"
        [source.features]
        TestImageSelector = "Off"
        ImageFileMode = "On"
        ImageFilename = "/etc/rimsight/plc/frames"
        Width = 64
        Height = 64""")
    running.drop_in("plc", "Environment=PYLON_CAMEMU=1")
    running.run("systemctl start rimsight@plc")

    def plc(request):
        client = "from pymodbus.client import ModbusTcpClient as C; c = C('127.0.0.1'); c.connect()"
        return running.run(f'/opt/rimsight/current/bin/python -c "{client}; print(c.{request})"')

    def state():
        return State(int(plc(f"read_holding_registers({OUTPUT_START}).registers[0]")))

    wait_until(lambda: State.READY in state(), explain=running.log)
    plc(f"write_register(0, {Control.TRIGGER.value})")
    wait_until(lambda: State.RESULT_VALID in state(), explain=running.log)
    assert state() & (State.PASS | State.FAIL | State.ERROR) == State.FAIL
    plc(f"write_register(0, {Control.RESULT_ACKNOWLEDGE.value})")
    running.run("systemctl stop rimsight@plc")
    assert running.show("plc", "Result") == "success"


def test_a_signed_model_is_tried_and_installed_inside_the_sandbox(running):
    running.run(f"""
        cd /root
        rimsight keygen plant
        rimsight sign /srv/toy.rsm --key plant.key --release 2 --out toy-2.rsm
        cp plant.pub /etc/rimsight/007/secrets
        printf '\\n[updates]\\ntrusted_keys = ["secrets/plant.pub"]\\n' >> {SETTINGS}
        systemctl restart rimsight@007
        rimsight install toy-2.rsm --config {SETTINGS}""")
    assert running.inspect("007")["model"]["version"] == 2
    running.run(f"rimsight rollback --config {SETTINGS}")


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
