"""install.sh and the playbook, on a machine with a real systemd and no network."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from tests.deploy.conftest import DEPLOY

pytestmark = pytest.mark.slow
SETTINGS = "/etc/rimsight/007/station.toml"


def what_runs(machine):
    return machine.show("007", "MainPID"), machine.run("readlink /opt/rimsight/current")


def test_a_second_run_changes_nothing(running):
    before = what_runs(running)
    assert running.run("/srv/bundle/install.sh 007") == ""
    assert what_runs(running) == before
    running.run(f"cmp /srv/good.toml {SETTINGS}")


def test_a_damaged_or_incomplete_folder_leaves_the_old_version_running(running):
    before, versions = what_runs(running), running.run("ls /opt/rimsight/versions")
    installer = running.changed_bundle("next", "rm wheels/numba-*")
    assert "could not be installed" in running.attempt(installer).stderr
    assert (
        "damaged or incomplete"
        in running.attempt(f"truncate -s 9 /srv/next/wheels/scipy*; {installer}").stderr
    )
    assert (what_runs(running), running.run("ls /opt/rimsight/versions")) == (before, versions)


def test_an_upgrade_waits_for_good_settings_and_keeps_the_journal(running):
    before, result = what_runs(running), running.inspect("007")
    installer = running.changed_bundle("next", "echo '# next' >> rimsight@.service")
    assert "refuses the settings of 007" in running.attempt(f"echo a=1 >> {SETTINGS}; {installer}").stderr
    assert what_runs(running) == before

    assert "Restarted 007" in running.run(f"cp /srv/good.toml {SETTINGS}; {installer}")
    process, version = what_runs(running)
    assert version != before[1]
    assert version in running.run(f"cat /proc/{process}/cmdline")
    after = running.inspect("007")
    assert (after["epoch"], after["seq"]) == (result["epoch"], result["seq"] + 1)


def test_a_version_that_does_not_start_is_taken_back(running):
    version = what_runs(running)[1]
    installer = running.changed_bundle("next", "sed -i 's/ run --config/ walk --config/' rimsight@.service")
    assert "the old one is back" in running.attempt(installer).stderr
    assert what_runs(running)[1] == version
    assert running.inspect("007")["verdict"] == "fail"


def test_uninstalling_keeps_the_data_for_the_next_install(running):
    before = running.inspect("007")
    running.run("/opt/rimsight/current/install.sh --uninstall")
    assert not running.attempt("pgrep --uid rimsight").stdout
    assert running.run("find /opt /usr/local /etc/systemd /etc/udev /var/cache -name '*rimsight*'") == ""
    assert running.run("/srv/bundle/install.sh --uninstall") == ""
    running.run(f"/srv/bundle/install.sh 007; cmp /srv/good.toml {SETTINGS}; systemctl start rimsight@007")
    after = running.inspect("007")
    assert (after["epoch"], after["seq"]) == (before["epoch"], before["seq"] + 1)


def test_the_playbook_changes_only_what_differs(running):
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--only-binary=:all:", "--python-version=3.11"]
    subprocess.run([*pip, "--target", running / "/srv/ansible", "ansible-core"], check=True)
    shutil.copytree(DEPLOY / "ansible", running / "/srv/playbook")

    def play(*stations, url="mqtt://127.0.0.1:1883"):
        host = {
            "ansible_connection": "local",
            "rimsight_bundle": "/srv/bundle",
            "rimsight_model": "/srv/toy.rsm",
            "rimsight_mqtt_url": url,
            "rimsight_stations": stations,
        }
        (running / "/srv/inventory.json").write_text(json.dumps({"rimsight": {"hosts": {"pc": host}}}))
        command = "python3 -m ansible playbook -v --diff -i /srv/inventory.json /srv/playbook/stations.yml"
        return running.attempt(f"PYTHONPATH=/srv/ansible {command} 2>&1").stdout

    def changes(output):
        assert re.search(r"failed=0 .*rescued=0", output), output
        assert "second" not in output.replace("seconds", "")
        return int(re.search(r"changed=(\d+) ", output)[1])

    stations = [{"name": "no", "secrets": {"mqtt-password": "second"}}, {"name": "010"}]
    assert changes(play(*stations)) > 0
    assert running.inspect("no")["station"] == "no"
    assert changes(play(*stations)) == 0

    process, other = running.show("no", "MainPID"), running.show("010", "MainPID")
    assert "write it as mqtt://" in play(*stations, url="broker")
    assert "in quotes" in play({"name": 8})
    assert running.show("no", "MainPID") == process
    stations[0]["secrets"]["spare"] = "second"
    assert changes(play(*stations)) == 2
    assert (running.show("no", "MainPID") != process, running.show("010", "MainPID")) == (True, other)
    running.run("systemctl disable --now rimsight@no rimsight@010")
