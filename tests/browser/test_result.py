"""Finding one's way in a result: its list, the search box, the timeline, and what can be shown to others."""

import re

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser.reviewing import (
    assert_accessible,
    download,
    expect_sizes,
    finished_run,
    key,
    names_in,
    open_dataset,
    press,
    settle,
)
from tests.browser.test_clustering import CLUSTERS_DRAWN, pixels_of
from tests.routes import traffic, weekend_and_monday
from tests.waiting import wait_for

# A picture's words, noted as they are drawn.
NOTING_TEXT = """
window.written = [];
const { fillText } = CanvasRenderingContext2D.prototype;
CanvasRenderingContext2D.prototype.fillText = function (text, ...place) {
  if (!this.canvas.isConnected) written.push(text);
  fillText.call(this, text, ...place);
};"""
LONG_NAME = "The early boats that take the long way round by the lighthouse"


def picture(page):
    page.evaluate("written.length = 0")
    image = cv2.imread(download(page, "Picture"), cv2.IMREAD_COLOR_RGB).astype(int)
    return image, " ".join(page.evaluate("written"))


def share_of(image, colour):
    return (np.abs(image - list(bytes.fromhex(colour[1:]))).max(axis=2) < 8).mean()


def serve_tiles(page, works=True):
    black = cv2.imencode(".png", np.zeros((256, 256, 3), np.uint8))[1].tobytes()

    def answer(route):
        is_served = works or route.request.url.endswith("/0/0/0.png")
        body, headers = black * is_served, {"Access-Control-Allow-Origin": "*"}
        route.fulfill(status=200 if is_served else 500, body=body, headers=headers)

    page.route("https://tiles.invalid/**", answer)


def test_the_list_is_searched_sorted_grouped_and_edited_in_bulk_and_the_box_finds_anything(open_page, cast):
    run = finished_run(cast, traffic([15, 14, 13, 12], prefix="367000150")[0], k=4)
    clusters = [each.cluster for each in run.shown_clusters()]
    page = open_dataset(open_page, cast)
    expect(page.get_by_role("button", name="Cluster", exact=True)).to_be_hidden()
    assert page.locator(".legend li").first.bounding_box()["y"] < 220

    edge = page.locator("#resizer").bounding_box()
    page.mouse.move(edge["x"] + 2, 400)
    page.mouse.down()
    page.mouse.move(edge["x"] + 102, 400)
    page.mouse.up()
    page.reload()
    assert page.locator("#panel").bounding_box()["width"] == pytest.approx(480, abs=3)
    page.locator("#resizer").dblclick()

    page.get_by_label("Order").select_option("By name")
    expect(page.locator(".legend .title a")).to_have_text(sorted(names_in(run), key=str.casefold))
    page.get_by_label("Order").select_option("Busiest first")
    page.get_by_label("Groups").select_option("By origin")
    expect(page.locator(".card-group h3").first).to_contain_text(f"From {clusters[0].origin}")
    page.get_by_label("Groups").select_option("No groups")
    settle(page)
    page.get_by_label(f"Tick {clusters[1]}", exact=True).check()
    page.get_by_label("Find in the list").fill("4")
    expect_sizes(page, 12)
    page.get_by_label(f"Tick {clusters[3]}", exact=True).check()
    expect(page.locator(".bulk-bar")).to_contain_text("2 ticked")
    assert_accessible(page)
    page.keyboard.press("Enter")
    key(page, "a")
    assert run.series.corrections.count() == 2
    page.get_by_label("Find in the list").fill("")
    expect(page.locator(".legend li:has(.approved) .figure")).to_have_text(["14", "12"])
    for cluster in clusters[2:]:
        page.get_by_label(f"Tick {cluster}", exact=True).check()
    press(page, "Merge")
    expect_sizes(page, 25, 15, 14)
    expect(page.locator(".legend .title a").first).to_have_text(clusters[2].name)

    key(page, "/")
    page.keyboard.type("150-20")
    key(page, "Enter")
    expect(page.locator("#detail h2")).to_have_text("367000150-20")
    expect(page.locator(".trips li")).to_contain_text([clusters[1].name])
    assert_accessible(page)
    place = next(filter(None, (each.origin_place for each in clusters[:2])))
    page.get_by_role("combobox", name="Search objects").fill(place.name.upper())
    page.get_by_role("group", name="Places").get_by_role("option", name=place.name).first.click()
    expect(page.locator("#detail h3").first).to_contain_text(re.compile("Leaving|Arriving"))
    page.get_by_role("combobox", name="Search objects").fill(clusters[0].name)
    page.get_by_role("group", name="Clusters").get_by_role("option").first.click()
    expect(page.locator(".facts")).to_contain_text("Tracks")

    # No id is cut short, and on a phone neither is an upload's name or a run's settings.
    assert (
        page.locator(".tracks a").evaluate_all("(all) => all.map((a) => a.scrollWidth <= a.clientWidth)")[:14]
        == [True] * 14
    )
    page.set_viewport_size({"width": 390, "height": 800})
    press(page, "Data", "link")
    assert page.get_by_role("link", name="tracks.csv").evaluate("(a) => a.scrollWidth <= a.clientWidth")
    page.get_by_role("link", name="Runs").click()
    assert page.locator(".runs td.words").bounding_box()["width"] > 100
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    expect(page.get_by_role("link", name="Rename or delete")).to_be_in_viewport(ratio=1)
    page.goto(f"/datasets/{cast.dataset.pk}/geography")
    assert min(each.bounding_box()["width"] for each in page.locator(".field").all()) > 150
    page.locator(".place", has=page.get_by_label(f"Name of {place}", exact=True)).get_by_role("link").click()
    expect(page.locator("#detail h2")).to_have_text(place.name)


def test_the_timeline_filters_and_plays_and_the_result_goes_on_a_slide_in_a_report_and_home(open_page, cast):
    run = finished_run(cast, weekend_and_monday())
    run.series.clusters.filter(number=1).update(name=LONG_NAME)
    page = open_page(cast.owner, map=True)
    page.add_init_script(NOTING_TEXT)
    serve_tiles(page)
    page.goto(f"/datasets/{cast.dataset.pk}")
    page.wait_for_selector(CLUSTERS_DRAWN)
    expect(page.locator(".maplibregl-ctrl-attrib")).to_contain_text("OpenStreetMap")

    bars = page.locator(".bars").bounding_box()
    page.mouse.move(bars["x"] + 0.8 * bars["width"], bars["y"] + 20)
    page.mouse.down()
    page.mouse.move(bars["x"] + bars["width"] + 5, bars["y"] + 20)
    page.mouse.up()
    expect(page.locator(".legend .size")).to_have_text(["60 of 72", "0 of 13"])
    press(page, "Play")
    expect(page.locator(".clock")).to_contain_text(re.compile(r"Mon.* 3 Jun.* 14:\d\d · \d\d moving"))
    press(page, "Stop")

    image, words = picture(page)
    assert image.shape == (1440, 2560, 3)
    for part in ("Crossings", LONG_NAME, "Filtered: From 3 Jun 2024", "OpenStreetMap"):
        assert part in words
    # The black tiles are drawn grey.
    assert (share_of(image, "#0072b2") > 0.001, share_of(image, "#737373") > 0.4) == (True, True)
    page.locator(".bars").press("Delete")
    expect(page.locator(".legend .size")).to_have_text(["72", "13"])

    press(page, "Export", "link")
    report = download(page, "Report as HTML", "link").read_text()
    page.route("**/*", lambda route: route.abort())
    asked = []
    (alone := page.context.new_page()).on("request", asked.append)
    alone.set_content(report)
    expect(alone.get_by_role("rowheader")).to_have_text([LONG_NAME, names_in(run)[1], "stray"])
    assert (asked, alone.pdf()[:4]) == ([], b"%PDF")
    assert_accessible(alone)

    alone.goto("/")
    expect(alone.locator(".datasets li")).to_contain_text(
        re.compile(r"85 tracks ·\s+2 clusters by route\s+Updated .* ago")
    )
    wait_for(lambda: alone.locator(".datasets img").evaluate("(image) => image.naturalWidth"))
    expect(alone.get_by_role("link", name="1 to review, 1 with events")).to_be_visible()


@pytest.mark.slow
def test_routes_are_drawn_when_the_tiles_fail(open_page, cast):
    finished_run(cast, traffic([12, 10, 8])[0], k=3)
    serve_tiles(page := open_page(cast.owner, map=True), works=False)
    page.goto(f"/datasets/{cast.dataset.pk}")
    page.wait_for_selector(CLUSTERS_DRAWN)
    expect(page.locator(".maplibregl-ctrl-attrib")).to_contain_text("Natural Earth")
    assert len(pixels_of(page, "#0072b2")) > 200
