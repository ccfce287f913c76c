import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.deploy.machine import PACKAGES, Machine
from tests.updates.toy import write_toy

DEPLOY = Path(__file__).parents[2] / "deploy"


@pytest.fixture(scope="session")
def machine(made_once, tmp_path_factory):
    """Rimsight installed for the station 007, and a broker that wants passwords."""
    if os.geteuid() or not shutil.which("debootstrap"):
        pytest.skip("booting a system of its own needs root and debootstrap")
    debootstrap = ["debootstrap", "--variant=minbase", f"--include={PACKAGES}", "bookworm"]
    debian = made_once("debian", lambda folder: subprocess.run([*debootstrap, folder], check=True))
    machine = Machine(tmp_path_factory.mktemp("machine") / "root")
    subprocess.run(["cp", "--archive", debian, machine.root], check=True)
    bundle = [DEPLOY / "bundle.sh", machine / "/srv/bundle", "--python", "3.11", "--extras", "plc,pylon"]
    subprocess.run(bundle, env={**os.environ, "PYTHON": sys.executable}, check=True)
    write_toy(machine / "/srv/toy.rsm").chmod(0o644)
    (machine / "/etc/mosquitto/conf.d/test.conf").write_text("password_file /etc/mosquitto/passwords\n")
    (machine / "/etc/mosquitto/passwords").touch()
    with machine.booted():
        machine.run("""
            for login in 'viewer viewer' '007 first' 'no second'; do
                mosquitto_passwd -b /etc/mosquitto/passwords $login
            done
            systemctl restart mosquitto
            /srv/bundle/install.sh 007
            cd /etc/rimsight/007
            cp /srv/toy.rsm hub.rsm
            echo first > secrets/mqtt-password
            sed -i 's/^# username = .*/username = "007"/; s/^# password_file/password_file/' station.toml
            cp station.toml /srv/good.toml""")
        yield machine
    shutil.rmtree(machine.root)


@pytest.fixture
def running(machine):
    """The same, with 007 started on its good settings."""
    machine.run("""
        /srv/bundle/install.sh
        cp /srv/good.toml /etc/rimsight/007/station.toml
        rm -rf /run/systemd/system/rimsight@007.service.d
        systemctl enable rimsight@007
        systemctl restart rimsight@007""")
    return machine
