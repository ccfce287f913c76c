"""A real station on a port of its own, and a plain HTTP client for its page."""

import http.client
import itertools
import json
import re
from contextlib import closing
from dataclasses import dataclass
from urllib.parse import urlencode

from rimsight.web.app import route_table
from rimsight.web.users import Users
from rimsight.web.views.live import LiveView
from rimsight.web.views.review import ReviewView
from tests.support.broker import free_port
from tests.support.processes import Station
from tests.support.waiting import wait_until

PASSWORD = "pässword 1"
MARKUP = "=1\"'><img src=x class=injected>{{7*7}}"
_ROUTES = [(method, path) for method, path, *_ in route_table(LiveView, ReviewView)]
READS = [path for method, path in _ROUTES if method == "GET" and path != "/login"]
CHANGES = [path for method, path in _ROUTES if method != "GET" and path not in ("/login", "/logout")]


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()


class Client:
    def __init__(self, port, tls=None):
        self.port, self.tls, self.headers, self.token = port, tls, {}, ""

    def ask(self, method, path, body=None, headers=None):
        kind = http.client.HTTPSConnection if self.tls else http.client.HTTPConnection
        options = {"context": self.tls} if self.tls else {}
        with closing(kind("127.0.0.1", self.port, timeout=120, **options)) as connection:
            connection.request(method, path, body, self.headers | (headers or {}))
            answer = connection.getresponse()
            return Answer(answer.status, answer.headers, answer.read())

    def get(self, path, **headers):
        return self.ask("GET", path, None, {name.replace("_", "-"): text for name, text in headers.items()})

    def post(self, path, **form):
        return self.ask("POST", path, urlencode({"token": self.token, **form}))

    def log_in(self, name, password=PASSWORD):
        answer = self.post("/login", name=name, password=password)
        assert answer.status == 303, answer.text
        self.headers["Cookie"] = answer.headers["Set-Cookie"].partition(";")[0]
        self.token = re.search(r'name="token" value="(\w+)"', self.get("/setup").text)[1]
        return self

    def draw(self, **drawing):
        view = {"recipe": None, "camera": "", "width": 64, "height": 64}
        return self.post("/setup/regions", drawing=json.dumps(view | drawing))


class Served(Station):
    """A file's name, up to a ~, is its part id."""

    def __init__(self, folder, model):
        super().__init__(folder, model)
        self.port, self.state = free_port(), folder / "state"
        self.address = f"http://127.0.0.1:{self.port}"
        self.config = ("--config", folder / "station.toml")
        self.state.mkdir()
        self.users = Users(self.state)
        self._numbers = itertools.count()

    def serve(self, web=None, source=None, **tables):
        source = source or {"name_pattern": r"^(?P<part_id>.*)~"}
        return self.configure(source=source, web={"port": self.port, **(web or {})}, **tables).resume()

    def resume(self):
        return self.restart().wait_for_log("The page is at")

    def client(self, tls=None):
        return Client(self.port, tls)

    def inspect(self, content, part_id="part"):
        seq = self.last_seq() + 1
        (self.incoming / f"{part_id}~{next(self._numbers)}.png").write_bytes(content)
        return self.results(seq)[seq - 1]

    def wait_for_picture(self, result, client=None):
        client = client or self.client()
        wait_until(lambda: client.get(f"/parts/{result['seq']}/original").status == 200)
        return result

    def audit(self):
        file = self.state / "audit.jsonl"
        return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []
