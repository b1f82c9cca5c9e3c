import re

import pytest
from playwright.sync_api import expect

from tests.browser.reviewing import assert_accessible, finished_run, press
from tests.routes import as_csv, traffic
from tests.waiting import wait_for
from tests.working import queue_upload


@pytest.mark.slow
def test_a_schedule_is_made_in_the_browsers_zone_and_its_notice_leads_to_what_changed(open_page, cast):
    finished_run(cast, traffic([12, 12, 12])[0])
    upload = queue_upload(cast, as_csv(traffic([0, 0, 0, 12], prefix="late")[0]))
    page = open_page(cast.owner, timezone_id="Asia/Tokyo")
    page.goto(f"/datasets/{cast.dataset.pk}/schedules")
    page.get_by_label("Cron", exact=True).check()
    page.get_by_label("Cron expression").fill("0 25 * * *")
    page.get_by_role("button", name="Add schedule").click()
    expect(page.get_by_role("alert")).to_have_text("The cron expression has a bad hour.")
    page.get_by_label("Weekly").check()
    page.get_by_label("Time", exact=True).fill("06:30")
    page.get_by_role("button", name="Add schedule").click()
    expect(page.locator(".schedule h2")).to_have_text("Mondays at 06:30 Asia/Tokyo")
    expect(page.locator(".schedule li")).to_contain_text(["06:30 JST"] * 3)
    assert_accessible(page)

    wait_for(lambda: upload.refresh_from_db() or not upload.is_unfinished)
    page.get_by_role("button", name="Run now").click()
    expect(page.locator(".schedule dl")).to_contain_text("48 tracks in 4 clusters.")
    page.get_by_role("link", name="Notices").click()
    expect(page.locator(".unread")).to_contain_text("“Mondays at 06:30”: 1 new cluster.")
    press(page, "Crossings", "link")
    expect(page.locator(".changes li")).to_have_text([re.compile(r"new\s+.+ → .+\s+0 → 12")])
    expect(page.locator(".trend li")).to_have_count(5)
    assert_accessible(page)
