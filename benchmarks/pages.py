"""Times a site's pages on one file, alone and in a crowd: `python -m benchmarks.pages TRACKS.csv K`."""

import random
import re
import shutil
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from itertools import count

from playwright.sync_api import sync_playwright
from websockets.sync.client import connect

from benchmarks.live import running_site
from benchmarks.measuring import percentile_95, repeated, show, timed

REQUESTS = 20
PEOPLE = 20
# Seconds that a person looks at an answer before the next click.
PAUSE = (1, 5)


def clicks(site, dataset, run):
    """What a person may do, and the requests that the page then makes."""
    clusters = site.api("GET", f"/runs/{run}/clusters")["items"]
    number = max(clusters, key=lambda cluster: cluster["size"])["number"]
    track = site.api("GET", f"/runs/{run}/tracks")["items"][0]
    west, south, east, north = site.request("GET", f"/runs/{run}/routes").json()["bounds"]
    # A worker computes these when they are first asked for; benchmarks.jobs times that.
    site.wait_for_insight(f"/runs/{run}/plot")
    site.wait_for_insight(f"/runs/{run}/panel?track={track['id']}")
    # The middle third of the map, where tracks are dense.
    x, y, x2, y2 = (
        (2 * west + east) / 3,
        (2 * south + north) / 3,
        (west + 2 * east) / 3,
        (south + 2 * north) / 3,
    )
    ring = ",".join(map(str, [x, y, x2, y, x2, y2, x, y2]))
    page, result = f"/datasets/{dataset}", f"/runs/{run}"

    def opened(query):
        return [f"{result}/panel?{query}", f"{result}/highlight?{query}"]

    def filtered(query):
        return [f"{page}?{query}", f"{result}/routes?{query}"]

    return {
        "Open the dataset": [page, f"{result}/routes", f"{result}/timeline"],
        "Group the list": [f"{result}/cards?group=family"],
        "Search": [f"{result}/search?q={track['object_id']}", f"{result}/search?q=nowhere"],
        "Open an object": opened(f"object={track['object_id']}"),
        "Play": [
            f"{result}/movements?start={datetime.fromisoformat(track['start']).timestamp()}&seconds=9000"
        ],
        "Zoom in": [f"{result}/routes?viewport={ring}"],
        "Open the largest cluster": opened(f"cluster={number}"),
        "Sort it": [f"{result}/panel?cluster={number}&sort=-length&page=9"],
        "Search it": opened(f"cluster={number}&q=12"),
        "Open a track": opened(f"track={track['id']}"),
        "Open the outliers": opened("cluster=0"),
        "Lasso": opened(f"lasso={ring}"),
        "Filter by time": filtered(f"since={track['start'][:10]}"),
        "Filter by area": filtered(f"area={x},{y},{x2},{y2}"),
        "Filter by attribute": filtered("attribute=operator&value=3"),
        "Table of clusters": [f"{result}/panel?view=table", f"{result}/panel?view=matrix"],
        "Across a line": [f"{result}/panel?view=line&gate={x},{y},{x2},{y2}"],
        "Two periods": opened("view=periods"),
        "Events": opened("view=events"),
        "Queue": opened("view=queue"),
        "What changed": opened("view=changes"),
        "History": [f"{result}/panel?view=history"],
        "Feature plot": [f"{result}/plot"],
        "Gallery": [f"{result}/gallery"],
        "Runs": [f"{page}/results"],
        "Other pages": ["/", f"{page}/files", f"{page}/schedules", f"{page}/routes"],
        "API lists": [f"/api/v1{result}/clusters", f"/api/v1{result}/tracks"],
    }


def show_requests(title, seconds):
    print(
        f"{title:62}{1000 * statistics.median(seconds):5.0f} ms, 95%{1000 * percentile_95(seconds):5.0f} ms"
    )


def time_requests(site, paths_of):
    for title, paths in paths_of.items():
        for path in paths:
            seconds = repeated(lambda: site.request("GET", path), REQUESTS)  # noqa: B023
            last = path.partition("?")[0].rpartition("/")[2]
            show_requests(f"{title}: {last if last.isalpha() else 'page'}", seconds)


def time_preview(site, file):
    page = f"/datasets/{site.new_dataset()}"
    site.send(f"{page}/uploads", file)
    time_requests(site, {"Preview": [f"{page}/preview", f"{page}/preview/routes"]})
    files = re.search(r'name="files" value="(.*?)"', site.request("GET", f"{page}/preview").text)[1]
    site.request("POST", f"{page}/preview/discard", data={"files": files})


def time_edits(site, run):
    clusters = sorted(site.api("GET", f"/runs/{run}/clusters")["items"], key=lambda cluster: cluster["size"])
    middling, largest = clusters[len(clusters) // 2], clusters[-1]
    tracks = [track["id"] for track in site.api("GET", f"/runs/{run}/tracks")["items"]]
    names = count()
    seconds = repeated(
        lambda: site.api("PATCH", f"/clusters/{largest['id']}", name=str(next(names))), REQUESTS
    )
    show_requests("Rename a cluster", seconds)
    edits = {
        "Mark a track": ("mark", {"tracks": tracks[:1], "outlier": True}),
        f"Move {len(tracks)} tracks": ("move", {"tracks": tracks, "into": largest["id"]}),
        f"Merge {middling['size']:,} tracks": (
            "merge",
            {"clusters": [middling["id"]], "into": largest["id"]},
        ),
        f"Merge {largest['size']:,} tracks": ("merge", {"clusters": [largest["id"]], "into": middling["id"]}),
    }
    for title, (call, body) in edits.items():
        doing, undoing = [], []
        for _ in range(REQUESTS):
            elapsed, correction = timed(lambda: site.api("POST", f"/runs/{run}/{call}", **body))  # noqa: B023
            doing.append(elapsed)
            undoing.append(timed(site.api, "POST", f"/corrections/{correction['id']}/undo")[0])
        show_requests(title, doing)
        show_requests("  and undo that", undoing)


def time_browser(site, dataset, k):
    with sync_playwright() as playwright:
        arguments = [
            "--enable-unsafe-swiftshader",
            "--disable-background-networking",
            "--disable-component-update",
        ]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=arguments)

        def new_page():
            context = browser.new_context(base_url=site.address, viewport={"width": 1440, "height": 900})
            context.add_cookies(
                [{"name": n, "value": v, "url": site.address} for n, v in site.cookies.items()]
            )
            context.set_default_timeout(600_000)
            return context.new_page()

        def until_painted(page, selector):
            page.wait_for_selector(selector)
            page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

        def open_map(page):
            page.goto(f"/datasets/{dataset}", wait_until="commit")
            until_painted(page, "#map[data-drawn]")

        def cluster(page):
            before = page.locator("#result").get_attribute("data-run")
            page.get_by_role("button", name="Cluster", exact=True).click()
            page.wait_for_selector(f"#result:not([data-run='{before}'])")
            until_painted(page, f"#map[data-drawn]:not([data-drawn*='{before}'])")

        first, again, clustered = [], [], []
        for _ in range(3):
            page = new_page()
            first.append(timed(open_map, page)[0])
            again.append(timed(open_map, page)[0])
            page.get_by_role("button", name="New run").click()
            page.get_by_role("spinbutton", name="Number of clusters").fill(str(k))
            clustered.append(timed(cluster, page)[0])
            page.context.close()
        show("Browser: map drawn, with an empty cache", first)
        show("Browser: map drawn again", again)
        show("Browser: from pressing Cluster to the new map", clustered)


def time_crowd(site, dataset, paths_of):
    """People click at random, each with the progress socket open, while runs follow one another."""
    seconds, errors, runs = [], [], []
    headers = {"Cookie": site.cookie_header}
    progress = f"{site.address.replace('http', 'ws')}/datasets/{dataset}/progress"
    is_running = True

    def browse(person):
        choices, session = random.Random(person), site.new_session()
        with connect(progress, origin=site.address, additional_headers=headers, max_queue=None, proxy=None):
            while is_running:
                time.sleep(choices.uniform(*PAUSE))
                for path in choices.choice(list(paths_of.values())):
                    try:
                        seconds.append(timed(site.request, "GET", path, session)[0])
                    except (RuntimeError, OSError) as error:
                        errors.append(error)

    with ThreadPoolExecutor(PEOPLE) as pool:
        people = [pool.submit(browse, person) for person in range(PEOPLE)]
        try:
            while sum(runs) < 45:
                runs.append(timed(site.job, f"/datasets/{dataset}/runs")[0])
        finally:
            is_running = False
    errors += filter(None, (person.exception() for person in people))
    show_requests(f"{PEOPLE} people during a run: {len(seconds)} requests, {len(errors)} errors", seconds)
    show("  the run meanwhile", runs, str(errors[0]) if errors else "")


def main(file, k):
    with running_site() as site:
        site.settle()
        site.upload(dataset := site.new_dataset(), file)
        run = site.job(f"/datasets/{dataset}/runs", k=int(k) + 1)["run_id"]
        run = site.job(f"/runs/{run}/regroup", k=int(k))["run_id"]
        paths_of = clicks(site, dataset, run)
        time_requests(site, paths_of)
        time_preview(site, file)
        time_edits(site, run)
        time_crowd(site, dataset, paths_of)
        time_browser(site, dataset, k)


if __name__ == "__main__":
    main(*sys.argv[1:])
