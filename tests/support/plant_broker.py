"""Mosquitto as deploy/ sets it up. Only its port and the folders of its files differ."""

import shutil
import subprocess
from pathlib import Path

from tests.support.broker import Broker, find_program

DEPLOY = Path(__file__).parents[2] / "deploy"
PASSWORD = "for tests"


class PlantBroker(Broker):
    def __init__(self, folder, stations):
        super().__init__(folder)
        self.url = f"mqtts://127.0.0.1:{self.port}"
        self.ca_file, self.password_file = folder / "broker.crt", folder / "password"
        self.password_file.write_text(PASSWORD)
        shutil.copy(DEPLOY / "mosquitto.acl", folder)
        users = ("engineer", "viewer", *stations)
        (folder / "passwords").write_text("".join(f"{user}:{PASSWORD}\n" for user in users))
        subprocess.run([find_program("mosquitto_passwd"), "-U", folder / "passwords"], check=True)
        certificate = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=broker "
            "-addext subjectAltName=IP:127.0.0.1 -keyout broker.key -out broker.crt"
        )
        subprocess.run(certificate.split(), cwd=folder, check=True, capture_output=True)

    def base_settings(self):
        settings = (DEPLOY / "mosquitto.conf").read_text()
        for folder in ("/etc/mosquitto", "/var/lib/mosquitto"):
            settings = settings.replace(folder, str(self.folder))
        return settings.replace("listener 8883", f"listener {self.port} 127.0.0.1")

    def login(self, user):
        """As an [mqtt] table."""
        return {
            "url": self.url,
            "username": user,
            "password_file": self.password_file,
            "ca_file": self.ca_file,
        }

    def options(self, user="engineer"):
        files = ["--password-file", self.password_file, "--ca-file", self.ca_file]
        return ["--broker", self.url, "--username", user, *files]
