"""`rimsight user`, sessions and the audit log, without a server."""

from types import SimpleNamespace

import pytest

from rimsight import limits
from rimsight.web import sessions as module
from rimsight.web.audit import AuditLog
from rimsight.web.refusal import RefusalError
from rimsight.web.sessions import SESSION_SECONDS, Sessions
from tests.web.served import PASSWORD


@pytest.fixture
def user(own, rimsight):
    own.configure()

    def run(command, *arguments, password=PASSWORD):
        (own.folder / "password").write_text(f"{password}\n")
        file = ("--password-file", own.folder / "password") * (command == "add")
        return rimsight("user", command, *arguments, *file, *own.config)

    return run


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(module, "time", clock)
    return clock


def started(own):
    return Sessions(own.users, AuditLog(own.state), own.state)


def test_a_new_password_says_what_the_login_may_do_and_ends_its_sessions(own, user):
    assert "may only look" in user("add", "panel", "--view-only").err
    assert user("list").out == "anna\npanel (view only)\n"
    token = started(own).log_in("panel", PASSWORD, "here").token
    assert started(own).of_cookie(token), "a panel stays logged in through a restart"
    assert "may make changes" in user("add", "Panel").err
    assert not started(own).of_cookie(token)
    assert user("remove", "PANEL").status == 0
    assert [entry["action"] for entry in own.audit()] == ["set user", "log in", "set user", "remove user"]
    file = own.state / "users.json"
    assert (file.stat().st_mode & 0o077, PASSWORD in file.read_text()) == (0, False)


def test_a_panel_that_logs_out_stays_out_and_leaves_the_others_in(own):
    own.users.add("panel", PASSWORD, may_change=False)
    sessions = started(own)
    leaving, staying = (sessions.log_in("panel", PASSWORD, "here") for _ in range(2))
    sessions.log_out(leaving)
    for each in (sessions, started(own)):
        assert (each.of_cookie(leaving.token), each.of_cookie(staying.token)) == (None, staying)


def test_bad_names_and_passwords_are_refused(own, user):
    refused = [user("add", name) for name in ("", "a:b", "a\nb", "\udcff", "x" * 65)]
    refused += [user("add", "bo", password="short"), user("remove", "bo")]
    assert all(each.status and "Traceback" not in each.err for each in refused)
    assert (user("list").out, own.audit()) == ("anna\n", [])
    (own.state / "users.json").write_text("{")
    assert "users.json is damaged" in user("list").err


def test_a_login_that_may_change_ends_in_time_and_at_a_restart(own, clock):
    sessions = started(own)
    token = sessions.log_in("anna", PASSWORD, "here").token
    assert sessions.of_cookie(token)
    assert not any(map(sessions.of_cookie, ("é", "ff.", b"anna".hex() + ".", token[:-1])))
    assert not started(own).of_cookie(token)
    clock.now = SESSION_SECONDS
    assert not sessions.of_cookie(token)


def test_wrong_passwords_make_one_address_wait(own, clock, monkeypatch):
    monkeypatch.setattr(limits, "FAILED_LOGINS_PER_MINUTE", 2)
    sessions = started(own)
    for _ in range(limits.FAILED_LOGINS_PER_MINUTE):
        with pytest.raises(RefusalError, match="do not match"):
            sessions.log_in(PASSWORD, "anna", "here")
    with pytest.raises(RefusalError, match="Too many"):
        sessions.log_in("anna", PASSWORD, "here")
    assert sessions.log_in("anna", PASSWORD, "there")
    clock.now = 61
    assert sessions.log_in("anna", PASSWORD, "here")
    assert PASSWORD not in str(own.audit())


def test_half_a_line_spoils_no_other_entry(tmp_path):
    (tmp_path / "audit.jsonl").write_bytes(b'{"user": "an\xc3')
    log = AuditLog(tmp_path)
    log.write("anna", "here", "first", "a\nb\udcff")
    log.write("anna", "here", "second")
    assert [(each.action, each.detail) for each in log.newest(9)] == [
        ("second", ""),
        ("first", "a\nb\\udcff"),
    ]
