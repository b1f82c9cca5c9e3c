"""What the review's browser tests do again and again."""

import numpy as np
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from clustering.actions.runs import start_run
from clustering.engine.settings import Settings
from tests.routes import as_csv
from tests.waiting import wait_for
from tests.working import queue_upload

# Pixels of places, worked out from the view that MapLibre reports.
PIXELS = """places => {
  const element = document.getElementById("map"), box = element.getBoundingClientRect();
  const { map } = element._fullLayout.map._subplot;
  return places.map((place) => map.project(place)).map(({ x, y }) => [x + box.left, y + box.top]);
}"""


def finished_run(cast, tracks=None, **settings):
    if tracks:
        queue_upload(cast, as_csv(tracks))
    job = start_run(cast.owner, cast.dataset, Settings(**settings))
    wait_for(lambda: job.refresh_from_db() or not job.is_unfinished)
    assert job.state == "done", job.message
    return job.run


def open_dataset(open_page, cast, user=None, query="", **options):
    page = open_page(user or cast.owner, **options)
    page.goto(f"/datasets/{cast.dataset.pk}{query}")
    settle(page)
    return page


def names_in(run):
    return [each.cluster.name for each in run.shown_clusters()]


def settle(page):
    page.wait_for_selector("body:not([aria-busy]) #detail[aria-busy=false]", state="attached")


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()
    settle(page)


def cluster_again(page):
    press(page, "New run")
    press(page, "Cluster")


def download(page, name, role="button"):
    with page.expect_download() as started:
        press(page, name, role)
    return started.value.path()


def key(page, name):
    page.keyboard.press(name)
    settle(page)


def expect_sizes(page, *sizes):
    expect(page.locator(".legend .figure")).to_have_text([str(size) for size in sizes])


def pixels_on_map(page, samples):
    return np.array(page.evaluate(PIXELS, samples[["lon", "lat"]].tolist()))


def drag_around(page, pixels, margin=12):
    (left, top), (right, bottom) = pixels.min(axis=0) - margin, pixels.max(axis=0) + margin
    page.mouse.move(left, top)
    page.mouse.down()
    for corner in ((right, top), (right, bottom), (left, bottom)):
        page.mouse.move(*corner)
    page.mouse.up()
    settle(page)


def assert_accessible(page):
    violations = Axe().run(page).response["violations"]
    serious = [each for each in violations if each["impact"] in ("serious", "critical")]
    assert [(each["id"], [node["html"][:150] for node in each["nodes"][:3]]) for each in serious] == []
