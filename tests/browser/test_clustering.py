import gzip
import json

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from clustering.actions.runs import start_run
from clustering.engine.settings import Settings
from clustering.models import Cluster
from tests.browser.reviewing import PIXELS, open_dataset
from tests.routes import as_csv, traffic
from tests.site_fixtures import PASSWORD
from tests.waiting import wait_for
from tests.working import queue_upload

CLUSTERS_DRAWN = '#map[data-drawn^="/runs"]'


def pixels_of(page, colour, within=12):
    """The rows and columns of the map's pixels that have a colour."""
    image = cv2.imdecode(np.frombuffer(page.locator("#map").screenshot(), np.uint8), cv2.IMREAD_COLOR_RGB)
    return np.argwhere(np.abs(image.astype(int) - list(bytes.fromhex(colour[1:]))).max(axis=2) < within)


def queue_run(cast, **settings):
    queue_upload(cast, as_csv(traffic([12, 10, 8])[0]))
    return start_run(cast.owner, cast.dataset, Settings(**settings))


def test_sign_in_upload_watch_the_jobs_and_see_routes_in_their_clusters_colours(open_page, cast):
    cast.owner.set_password(PASSWORD)
    cast.owner.save()
    page, frames = open_page(map=True), []
    page.on(
        "websocket",
        lambda socket: socket.on("framereceived", lambda text: frames.append(json.loads(text)["html"])),
    )
    page.goto("/")
    page.get_by_label("Username").fill(cast.owner.username)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    content = gzip.compress(as_csv(traffic([20, 16, 12])[0]))
    page.set_input_files(
        "[type=file]", {"name": "june.csv.gz", "mimeType": "application/gzip", "buffer": content}
    )
    page.wait_for_selector("#map[data-drawn*=preview]")
    page.get_by_role("button", name="Import", exact=True).click()
    page.wait_for_url(lambda url: "preview" not in url)
    expect(page.locator("#summary")).to_contain_text("48 tracks")
    page.get_by_role("spinbutton", name="Number of clusters").fill("3")
    page.get_by_role("button", name="Cluster", exact=True).click()

    page.wait_for_selector(CLUSTERS_DRAWN)
    assert any('data-state="running"' in html and "<polyline" in html for html in frames)
    expect(page.locator(".legend .figure")).to_have_text(["20", "16", "12"])
    clusters = Cluster.objects.filter(series__dataset__project=cast.project).order_by("number")
    drawn = [pixels_of(page, cluster.colour) for cluster in clusters]
    assert [len(pixels) > 200 for pixels in drawn] == [True] * 3
    box = page.locator("#map").bounding_box()
    assert (np.ptp(np.vstack(drawn), axis=0) / [box["height"], box["width"]]).max() > 0.8, (
        "not fitted to the data"
    )

    page.get_by_label(f"Show {clusters[0]}", exact=True).uncheck()
    wait_for(lambda: len(pixels_of(page, clusters[0].colour)) == 0)
    page.get_by_role("button", name="Fewer").click()
    expect(page.get_by_role("heading", name="2 clusters by route")).to_be_visible()


@pytest.mark.slow
def test_a_job_can_be_cancelled_and_retried_and_a_failure_says_why(open_page, cast):
    page = open_dataset(open_page, cast)
    queue_run(cast, k=3, method="paper")
    page.locator(".job[data-state=running]", has_text="Clustering").get_by_role(
        "button", name="Cancel"
    ).click()
    expect(page.locator(".job[data-state=cancelled]")).to_be_visible()
    page.get_by_role("button", name="Retry").click()
    expect(page.get_by_role("heading", name="3 clusters by route")).to_be_visible()

    page.get_by_role("button", name="New run").click()
    page.get_by_role("spinbutton", name="Number of clusters").fill("31")
    page.get_by_role("button", name="Cluster", exact=True).click()
    expect(page.locator(".job[data-state=failed]")).to_contain_text("there are only 30 tracks")
    expect(page.get_by_role("heading", name="3 clusters by route")).to_be_visible()


@pytest.mark.slow
def test_the_offline_world_has_its_seas_and_continents(open_page, cast):
    page = open_dataset(open_page, cast, map=True, land=True)
    page.wait_for_selector("#map[data-drawn]")
    seas, lands = [(-40, 42), (-140, 42), (18, 35), (51, 42)], [(10, 20), (90, 50), (-100, 40)]
    pixels = np.array(page.evaluate(PIXELS, seas + lands), int)

    def is_land():
        picture = cv2.imdecode(np.frombuffer(page.screenshot(), np.uint8), cv2.IMREAD_COLOR_RGB)
        return (picture[pixels[:, 1], pixels[:, 0], 0] > 240).tolist()

    wait_for(lambda: is_land() == [False] * 4 + [True] * 3, 60)
