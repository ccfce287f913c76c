"""Who may read and who may change. The routes come from the page's own table, so none is forgotten."""

import base64
import ssl
import subprocess
from urllib.parse import urlencode

import pytest

from rimsight.station.web_settings import WebConfig
from tests.updates.toy import png
from tests.web.served import CHANGES, PASSWORD, READS

_FIRST_PART = [path.replace("{seq}", "1") for path in READS]


def stored(station):
    files = [path for path in station.state.rglob("*") if path.is_file()]
    by_itself = ("journal", "pictures", "drift")
    return {p: p.read_bytes() for p in files if not str(p.relative_to(station.state)).startswith(by_itself)}


def test_no_change_without_a_login_that_may_change_and_its_token(shared, anna):
    stranger, panel, again = shared.client(), shared.client().log_in("panel"), shared.client().log_in("anna")
    before = stored(shared)
    attempts = [
        (stranger, anna.token, "need a login"),
        (panel, panel.token, "may look, but not change"),
        (anna, "", "earlier login"),
        (anna, "é", "earlier login"),
        (anna, again.token, "earlier login"),
    ]
    assert "/setup/regions" in CHANGES
    for path in CHANGES:
        for client, token, reason in attempts:
            answer = client.post(path, token=token)
            assert (answer.status, reason in answer.text) == (403, True), path
        assert anna.get(path).status == 405
    assert stored(shared) == before


def test_a_change_is_logged_and_is_refused_if_it_cannot_be(shared, anna):
    model = shared.results()[0]["model"]["sha256"]
    changes = {
        "accept drift": lambda: anna.post("/setup/drift"),
        "draw regions": anna.draw,
        "hold updates": lambda: anna.post("/setup/model", action="hold updates", model=model),
        "allow updates": lambda: anna.post("/setup/model", action="allow updates", model=model),
    }
    log = shared.state / "audit.jsonl"
    aside = log.rename(shared.folder / "audit")
    log.mkdir()
    try:
        before = stored(shared)
        assert {change().status for change in changes.values()} == {503}
        assert anna.draw(ignore=[[(0, 0), (9, 0), (9, 9)]]).status == 503
        assert stored(shared) == before
    finally:
        log.rmdir()
        aside.rename(log)
    for action, change in changes.items():
        assert change().status == 303
        entry = shared.audit()[-1]
        assert (entry["user"], entry["client"], entry["action"]) == ("anna", "127.0.0.1", action)
    assert "Audit log" in anna.get("/setup").text
    assert "Audit log" not in shared.client().get("/setup").text


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "localhost.rebound.example"},
        {"Host": "[::"},
        {"Host": ""},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_foreign_requests_are_refused_even_with_a_login(shared, anna, headers):
    entries, form = shared.audit(), urlencode({"token": anna.token, "name": "anna", "password": PASSWORD})
    assert {anna.ask("GET", path, None, headers).status for path in _FIRST_PART} == {403}
    assert {anna.ask("POST", path, form, headers).status for path in (*CHANGES, "/login", "/logout")} == {403}
    assert shared.audit() == entries


def test_another_site_may_link_but_not_post(anna):
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    answer = anna.ask("GET", "/", None, link)
    assert answer.status == 200
    assert "frame-ancestors 'none'" in answer.headers["Content-Security-Policy"]
    assert anna.ask("POST", "/setup/drift", f"token={anna.token}", link).status == 403


def test_a_login_leads_only_to_the_station_and_a_logout_ends_it(shared):
    client = shared.client()
    for wanted, reached in (("/history?since=1h", "/history?since=1h"), ("//other.example", "/")):
        answer = client.post("/login", name=" Panel", password=PASSWORD, next=wanted)
        assert answer.headers["Location"] == reached
    assert "HttpOnly" in answer.headers["Set-Cookie"]
    client.log_in("anna").post("/logout")
    assert client.post("/setup/drift").status == 403


def test_off_loopback_needs_a_certificate():
    with pytest.raises(ValueError, match="needs TLS"):
        WebConfig(bind="0.0.0.0")
    assert not WebConfig(hosts=["proxy.example"]).is_local


def test_off_loopback_everything_needs_tls_and_a_login(own):
    cert, key = own.folder / "page.crt", own.folder / "page.key"
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=page -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *request.split(), "-out", cert, "-keyout", key], check=True)
    own.serve(web={"bind": "0.0.0.0", "hosts": ["Line1.example"], "cert_file": cert, "key_file": key})
    tls = ssl.create_default_context(cafile=cert)
    stranger, anna = own.client(tls), own.client(tls).log_in("anna")
    own.wait_for_picture(own.inspect(png("rust")), anna)
    with pytest.raises(ConnectionError):
        own.client().get("/login")
    for path in _FIRST_PART:
        answer = stranger.get(path)
        assert (answer.status, answer.headers.get("Location", "")[:7]) in ((303, "/login?"), (401, "")), path
        assert anna.get(path).status not in (401, 403, 500), path
    assert anna.get("/", Host="line1.example:8443").status == 200
    assert anna.get("/", Host="other.example").status == 403

    def basic(password, path="/metrics"):
        login = base64.b64encode(f"anna:{password}".encode()).decode()
        return stranger.get(path, Authorization=f"Basic {login}").status

    assert [basic(PASSWORD), basic(PASSWORD, "/history"), basic("wrong")] == [200, 303, 401]
    assert {stranger.get("/healthz", Authorization=odd).status for odd in ("Basic", "Basic é", "x y")} == {
        401
    }
    own.users.remove("anna")
    assert (basic(PASSWORD), anna.get("/").status) == (401, 303)
    assert PASSWORD not in own.log() + str(own.audit())
