"""A real Mosquitto on a free loopback port, and a client that records what it delivers."""

import getpass
import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion

from tests.support.waiting import wait_until


def find_program(name):
    program = shutil.which(name, path=os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"]))
    if not program:
        raise FileNotFoundError(f"{name} is missing. Install the mosquitto package, or run `make test`.")
    return program


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Broker:
    """Keeps its port and its sessions when it is stopped and started again."""

    def __init__(self, folder: Path):
        folder.mkdir(parents=True)
        self.folder = folder
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.process = None

    def base_settings(self):
        return (
            f"persistence true\npersistence_location {self.folder}/\n"
            "max_queued_messages 1000000\nset_tcp_nodelay true\nallow_anonymous true\n"
            f"listener {self.port} 127.0.0.1"
        )

    def start(self, settings=""):
        config = self.folder / "mosquitto.conf"
        config.write_text(f"user {getpass.getuser()}\n{self.base_settings()}\n{settings}\n")
        log = self.folder / "mosquitto.log"
        with log.open("a") as stream:
            self.process = subprocess.Popen([find_program("mosquitto"), "-c", config], stderr=stream)
        wait_until(self._listens, 20, log.read_text)
        return self

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait()
            self.process = None

    def restart(self, settings=""):
        self.stop()
        self.start(settings)

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


class Listener:
    """Shares no code with the product. Its session persists, so it misses nothing over a broker restart."""

    def __init__(self, broker: Broker, topic="#"):
        self.messages = []
        self._topic, self._subscribed = topic, False
        client = paho.Client(
            CallbackAPIVersion.VERSION2, f"listener{os.urandom(4).hex()}", clean_session=False
        )
        client.on_message = lambda _c, _u, message: self.messages.append((message.topic, message.payload))
        client.on_subscribe = lambda *_: setattr(self, "_subscribed", True)
        client.reconnect_delay_set(0.1, 0.2)
        client.connect("127.0.0.1", broker.port)
        client.subscribe(topic, qos=1)
        client.loop_start()
        self._client = client
        wait_until(lambda: self._subscribed)

    def payloads(self, leaf):
        return [json.loads(payload) for topic, payload in self.messages[:] if topic.endswith(f"/{leaf}")]

    def results(self):
        """Each result once, in the order of first arrival."""
        return list({result["id"]: result for result in self.payloads("result")}.values())

    def wait_for_results(self, count):
        wait_until(
            lambda: len(self.results()) >= count, explain=lambda: f"{len(self.results())} results came."
        )
        return self.results()

    def wait_for_status(self, condition):
        """Waits until the newest status meets the condition."""
        return wait_until(
            lambda: next(filter(condition, self.payloads("status")[-1:]), None),
            explain=lambda: self.payloads("status")[-1:],
        )

    def unsubscribe(self):
        self._client.unsubscribe(self._topic)

    def is_connected(self):
        return self._client.is_connected()

    def publish(self, topic, payload, retain=False):
        self._client.publish(topic, payload, qos=1, retain=retain).wait_for_publish(20)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._client.disconnect()
        self._client.loop_stop()
