"""The unit and the scripts, as their own checkers see them."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
UNIT = ROOT / "systemd/rimsight@.service"


def run(*command):
    return subprocess.run(command, capture_output=True, text=True)


def test_systemd_finds_no_mistake_in_the_unit(tmp_path):
    # It also checks that the program exists.
    here = UNIT.read_text().replace("/opt/rimsight/current", sys.prefix)
    (tmp_path / "rimsight@line1.service").write_text(here)
    verified = run("systemd-analyze", "verify", "--recursive-errors=no", tmp_path / "rimsight@line1.service")
    assert (verified.returncode, verified.stdout + verified.stderr) == (0, "")


def test_the_unit_is_exposed_by_at_most_3_of_10():
    scored = run("systemd-analyze", "security", "--offline=true", "--threshold=30", UNIT)
    assert scored.returncode == 0, scored.stdout


def test_no_hardening_breaks_numba_or_hides_a_camera():
    settings = {line.partition("=")[0] for line in UNIT.read_text().splitlines()}
    assert not settings & {"MemoryDenyWriteExecute", "PrivateDevices", "ProtectClock", "PrivateUsers"}


def test_shellcheck_finds_no_mistake_in_the_scripts():
    checked = run("shellcheck", *ROOT.glob("deploy/*.sh"), *ROOT.glob("tests/deploy/*.sh"))
    assert checked.returncode == 0, checked.stdout


@pytest.mark.parametrize("name", ["", "..", "a/b", "line 1", "línea", "a|b", "a\nb", "x" * 65])
def test_the_installer_refuses_a_name_that_no_service_can_have(name):
    refused = run(ROOT / "deploy/install.sh", "line1", name)
    assert refused.returncode == 2
    assert "cannot name a service" in refused.stderr


@pytest.mark.parametrize(
    "option", ["--arch=x", "--arch armv7l", "--extras export", "--glibc new", "--python"]
)
def test_the_bundler_refuses_a_bad_option_and_makes_nothing(tmp_path, option):
    refused = run(ROOT / "deploy/bundle.sh", tmp_path / "bundle", *option.split())
    assert refused.returncode == 2
    assert option.split()[0] in refused.stderr
    assert not list(tmp_path.iterdir())
