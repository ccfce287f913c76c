"""What a person sees in Chromium."""

import shutil
import signal

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium, log_in, panel
from tests.updates.toy import frame, png
from tests.web.served import MARKUP, PASSWORD


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def test_no_pass_is_shown_by_a_station_that_is_frozen_not_ready_gone_or_just_back(browser, own):
    own.serve().inspect(png("good"))
    with panel(browser, own.address) as page:
        page.goto("/")
        verdict, passed, lost = (page.locator(each) for each in (".verdict", ".verdict.pass", ".lost"))
        expect(passed).to_be_visible()

        own.process.send_signal(signal.SIGSTOP)
        expect(lost).to_be_visible()
        expect(passed).to_be_hidden()
        own.process.send_signal(signal.SIGCONT)
        expect(passed).to_be_visible()
        expect(lost).to_be_hidden()

        shutil.rmtree(own.incoming)
        expect(page.locator(".alarms")).to_contain_text("Folder missing")
        expect(verdict).to_contain_text("Not ready")
        assert own.client().get("/healthz").status == 503
        own.incoming.mkdir()
        expect(passed).to_be_visible()

        assert own.stop() == 0
        expect(lost).to_be_visible()
        expect(passed).to_be_hidden()
        own.resume()
        expect(lost).to_be_hidden()
        expect(verdict).to_contain_text("Waiting for the first part")
        own.inspect(png("rust"))
        expect(page.locator(".verdict.fail")).to_be_visible()
        expect(page.locator("#rejects img")).to_be_visible()


def test_markup_stays_text_and_a_crowded_part_fits_a_phone(browser, shared):
    crowd = cv2.imencode(".png", np.tile(frame("rust")[12:52, 12:52, ::-1], (10, 20, 1)))[1].tobytes()
    result = shared.wait_for_picture(shared.inspect(crowd, MARKUP + "W" * 60))
    assert len(result["defects"]) == 200
    with panel(browser, shared.address, viewport={"width": 390, "height": 844}) as page:
        for path in ("/", "/history", f"/history?label={MARKUP}&part_id={MARKUP}", f"/parts/{result['seq']}"):
            page.goto(path)
            expect(page.locator("main")).to_contain_text(MARKUP if "?" not in path else "No results match")
            assert page.locator(".injected").count() == 0, path
            assert page.evaluate("document.documentElement.scrollWidth") == 390, path
        assert page.locator(".marks .box").count() == 200
        assert page.locator(".marks text").count() == len({defect["label"] for defect in result["defects"]})


def test_a_box_that_is_dragged_over_a_defect_is_ignored_until_it_is_cleared(browser, shared):
    shared.inspect(png("rust"))
    with panel(browser, shared.address) as page:
        page.goto("/setup")
        log_in(page, "anna", PASSWORD)
        area = page.locator("#canvas image").bounding_box()

        def move_to(share):
            page.mouse.move(area["x"] + share * area["width"], area["y"] + share * area["height"])

        def verdict_once_saved():
            with page.expect_navigation():
                page.get_by_role("button", name="Save").click()
            return shared.inspect(png("rust"))["verdict"]

        move_to(0.1)
        page.mouse.down()
        page.mouse.up()  # a stray tap, which must not become all that is inspected
        page.get_by_label("Ignore").check()
        move_to(0.25)
        page.mouse.down()
        move_to(0.75)
        page.mouse.up()
        assert verdict_once_saved() == "pass"
        expect(page.locator("#shapes polygon")).to_have_attribute("points", "16,16 48,16 48,48 16,48")
        page.get_by_role("button", name="Clear").click()
        assert verdict_once_saved() == "fail"
