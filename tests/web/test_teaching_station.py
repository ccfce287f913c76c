"""Teaching a running station over HTTP, with trials in processes of their own."""

import re

import pytest

from tests.support.waiting import wait_until
from tests.updates.toy import png


@pytest.mark.slow
def test_every_part_gets_the_old_or_the_new_verdict_while_the_station_learns(own):
    anna = own.serve().client().log_in("anna")
    marked = own.wait_for_picture(own.inspect(png("ink")))

    def inspect_until(text):
        for kind in ("ink", "rust", "good"):
            own.inspect(png(kind), kind)
        return text in (page := anna.get("/review/lesson").text) and page

    anna.post("/review/name", member=f"{marked['seq']}:0:{marked['id']}", good=1)
    page = wait_until(lambda: inspect_until("would pass"), explain=own.log)
    anna.post("/review/apply", proposal=re.search(r'name="proposal" value="(\w+)"', page)[1], accept="on")
    wait_until(lambda: inspect_until("Done."), explain=own.log)
    inspect_until("")

    results = own.results()[1:]
    assert [result["part_id"] for result in results] == ["ink", "rust", "good"] * (len(results) // 3)
    assert {(each["part_id"], bool(each["model"]["lessons"]), each["verdict"]) for each in results} == {
        ("ink", False, "fail"),
        ("ink", True, "pass"),
        *(("rust", is_taught, "fail") for is_taught in (False, True)),
        *(("good", is_taught, "pass") for is_taught in (False, True)),
    }
    assert own.audit()[-1]["action"] == "teach"
