import re

import numpy as np
from playwright.sync_api import expect

from tests.browser.reviewing import (
    assert_accessible,
    drag_around,
    finished_run,
    key,
    open_dataset,
    pixels_on_map,
    press,
)
from tests.routes import weekend_and_monday


def test_an_analyst_finds_the_traffic_the_events_and_the_flows_in_an_area(open_page, cast):
    finished_run(cast, tracks := weekend_and_monday())
    page = open_dataset(open_page, cast, map=True)
    page.wait_for_selector("#map[data-drawn]")

    press(page, "Traffic", "link")
    press(page, "Tracks ↓")
    expect(page.locator(".clusters td:nth-child(2)")).to_have_text(["13", "72"])
    assert_accessible(page)
    press(page, "Two periods", "link")
    expect(page.locator(".clusters td:last-child")).to_have_text(["Quieter", "Busier"])
    press(page, "Across a line", "link")
    press(page, "Draw a line")
    pixels = pixels_on_map(page, tracks[0])
    across = (pixels[-3] - pixels[-8])[::-1] * [1, -1]
    page.mouse.move(*pixels[-5] - across / 2)
    page.mouse.down()
    page.mouse.move(*pixels[-5] + across / 2)
    page.mouse.up()
    expect(page.locator("#detail h2")).to_have_text("13 crossings")

    press(page, "Events", "link")
    expect(page.locator(".events li")).to_contain_text(
        [re.compile(r"\d+ m off the route for \d+ min, from 14:\d\d CEST")]
    )
    assert_accessible(page)
    press(page, "stray", "link")
    expect(page.locator("#why")).to_contain_text("from the centreline of")
    key(page, "d")
    key(page, "Escape")
    expect(page.locator("#detail h2")).to_have_text("0 events")

    press(page, "Lasso")
    drag_around(page, np.vstack([pixels_on_map(page, tracks[i])[len(tracks[i]) // 2 :] for i in range(12)]))
    page.get_by_text("Save this outline").click()
    page.get_by_label("Name of the area").fill("East end")
    press(page, "Save")
    key(page, "Escape")
    press(page, "New run")
    page.get_by_text("Only a part", exact=True).click()
    page.get_by_label("Within").fill("East end")
    press(page, "Cluster")
    expect(page.locator("#run-strip")).to_contain_text("within East end")
    assert cast.dataset.tracks.exclude(whole=None).count() == 13
