"""The demo's tour, as a person walks it in a browser."""

import io
import zipfile

from playwright.sync_api import expect

from tests.support.browser import chromium, log_in, panel
from tests.support.demo import running_demo


def test_hubs_go_by_a_description_names_a_type_and_one_confirmation_teaches_another(
    tmp_path, frame_model_path
):
    with (
        running_demo(tmp_path, frame_model_path, pause=0.3) as demo,
        chromium() as browser,
        panel(browser, demo.url) as page,
    ):
        page.goto("/")
        expect(page.locator(".verdict.pass")).to_contain_text("HUB-")
        expect(page.locator(".stage image")).to_be_visible()
        expect(page.locator("#rejects img").first).to_be_visible()
        expect(page.locator(".links")).to_contain_text("connected")

        page.goto(demo.wait_for(r"description alone: (\S+)")[1])
        expect(page.locator(".defect-card", has_text="described")).to_contain_text("Decided by")
        expect(page.locator(".heat")).to_be_visible()
        page.get_by_label("Heat map").uncheck()
        expect(page.locator(".heat")).to_be_hidden()

        demo.wait_for("Your turn")
        page.get_by_role("link", name="Review").click()
        group = page.locator(".group", has_text="Unknown").first
        expect(group.get_by_role("button", name="Confirm")).to_be_disabled()
        log_in(page, demo.user, demo.password)
        group.get_by_label("The defect's name").fill("Paint chip")
        group.get_by_role("button", name="Confirm").click()
        expect(page.locator("main")).to_contain_text("no reject would pass")
        expect(page.locator("tr", has_text="unknown").first).to_contain_text("paint chip")
        page.get_by_role("button", name="Apply").click()
        expect(page.locator("main")).to_contain_text("Done.")

        page.goto(demo.wait_for(r"as you taught: (\S+)")[1])
        expect(page.locator(".defect-card", has_text="paint chip").first).to_contain_text("seen")
        page.get_by_role("link", name="History").click()
        page.locator("[name=label]").select_option("paint_chip")
        page.get_by_role("button", name="Search").click()
        page.wait_for_url("**label=paint_chip**")
        expect(page.locator(".results tbody tr").first).to_contain_text("paint chip")
        with zipfile.ZipFile(io.BytesIO(page.request.get("/review/lessons.zip").body())) as export:
            assert {name.rpartition("/")[0] for name in export.namelist()} == {"DATA/paint_chip", ""}
