import csv
import json
import re

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from clustering.models import Dataset, Member, Project, StoredSnapshot
from clustering.tracks.simulation import simulated_patterns, turned_at_random
from tests.browser.reviewing import (
    assert_accessible,
    cluster_again,
    download,
    drag_around,
    expect_sizes,
    finished_run,
    key,
    names_in,
    open_dataset,
    pixels_on_map,
    press,
    settle,
)
from tests.routes import traffic
from tests.waiting import wait_for

MARKUP = "<b>x</b><img src=x>"


def plotted(page, colour):
    """The page's pixels at which the feature plot shows a colour at nearly full strength."""
    canvas = page.locator("#plot canvas")
    image = cv2.imdecode(np.frombuffer(canvas.screenshot(), np.uint8), cv2.IMREAD_COLOR_RGB)
    found = np.argwhere(np.abs(image.astype(int) - list(bytes.fromhex(colour[1:]))).max(axis=2) < 55)
    box = canvas.bounding_box()
    return found[:, ::-1] + [box["x"], box["y"]]


def test_exploring_by_map_cards_plot_and_filter(open_page, cast):
    tracks = traffic([24, 12, 10], prefix=MARKUP)[0]
    names = names_in(finished_run(cast, tracks, k=3))
    page = open_dataset(open_page, cast, map=True)
    page.wait_for_selector("#map[data-drawn]")
    expect(page.locator(".legend li").first).to_contain_text("52% of tracks · 24 a day")
    assert_accessible(page)

    # Hovering names a track, as text, and a click says why it is where it is.
    page.mouse.move(*(place := pixels_on_map(page, tracks[30])[-5]))
    expect(page.locator(".tooltip")).to_have_text(re.compile(rf"{MARKUP}-\d+{names[1]}"))
    page.mouse.click(*place)
    page.wait_for_selector("#why[data-state=ready]")
    expect(page.locator("#detail h2")).to_contain_text(f"Track of {MARKUP}-")
    expect(page.locator(".similar td .swatched")).to_have_text([names[1]] * 5)
    page.get_by_text("What the engine compared").click()
    expect(page.locator("#why")).to_contain_text(re.compile(f"Runner-up: ({names[0]}|{names[2]})"))
    assert page.locator(".matches line").count() >= 3
    assert sum(int(text[:-1]) for text in page.locator(".pulls .figure").all_inner_texts()) > 80
    assert_accessible(page)
    key(page, "Escape")

    # A lasso on the map shows in the plot, and one in the plot on the map.
    press(page, "Feature plot")
    first, third = (wait_for(lambda c=colour: plotted(page, c).tolist()) for colour in ("#0072b2", "#009e73"))
    drag_around(page, np.array(third), margin=4)
    expect(page.locator("#detail h2")).to_have_text("10 tracks selected")
    assert page.locator(".shares li").all_inner_texts() == ["r2\n10"]
    press(page, "Lasso")
    drag_around(page, np.vstack([pixels_on_map(page, tracks[i])[-3:] for i in range(24)]))
    expect(page.locator("#detail h2")).to_have_text("24 tracks selected")
    assert (len(plotted(page, "#0072b2")) >= len(first), len(plotted(page, "#009e73"))) == (True, 0)
    assert_accessible(page)

    # An opened card survives a reload, and its tracks can be sorted, paged and searched.
    key(page, "Escape")
    press(page, f"Only {names[1]}")
    assert [box.is_checked() for box in page.locator(".eye").all()] == [False, True, False]
    press(page, "Show all")
    press(page, names[0], "link")
    page.reload()
    expect(
        page.get_by_role("img", name=re.compile("Speed, km.h: the median goes from (2[89]|3[01]) to"))
    ).to_be_visible()
    expect(
        page.get_by_role("img", name="By hour of the day, Europe/Amsterdam: most at 14:00, with 24")
    ).to_be_visible()
    press(page, "Object")
    press(page, "Next")
    expect(page.locator(".tracks a")).to_have_text([f"{MARKUP}-{n}" for n in (6, 7, 8, 9)])
    page.get_by_label("Search the tracks").fill("-2")
    expect(page.locator(".tracks a")).to_have_text([f"{MARKUP}-{n}" for n in (2, 20, 21, 22, 23)])
    assert page.locator("b, img[src=x]").count() == 0

    # A filter narrows the page, and can limit a new run.
    press(page, "Clusters", "link")
    for value in ("r1", "r2"):
        page.locator("#filter summary").click()
        page.get_by_label("Value").fill(value)
        page.get_by_label("From, Europe/Amsterdam").fill("2024-06-01T14:05")
        page.get_by_label("Only tracks that cross the map").set_checked(value == "r1")
        press(page, "Apply")
        if value == "r1":
            press(page, "In an area")
    expect(page.locator(".legend .size")).to_have_text(["12 of 12", "10 of 10", "0 of 24"])
    press(page, "New run")
    expect(page.get_by_label("Only the 22 tracks that pass the filter")).to_be_checked()
    page.get_by_role("spinbutton", name="Number of clusters").fill("2")
    press(page, "Cluster")
    expect_sizes(page, 12, 10)
    expect(page.locator("#run-strip")).to_contain_text("limited to: from 2024-06-01 14:05; route is r1 or r2")

    # That result keeps its filter, though the page no longer has it.
    while page.locator(".chip").count():
        page.locator(".chip").first.click()
        settle(page)
    cluster_again(page)
    expect(page.locator("#run-strip")).to_contain_text("Run 3 by route, limited to: from")

    # A further filter narrows that one. The timeline takes each key, even during an update.
    page.locator(".bars").press("ArrowRight")
    page.wait_for_url("**until=**")
    page.locator(".bars").press("ArrowRight")
    page.locator(".bars").press("ArrowRight")
    expect(page.locator(".chip").first).to_contain_text(re.compile("14:0[4-9]"))
    settle(page)
    cluster_again(page)
    expect(page.locator("#run-strip")).to_contain_text(re.compile("Run 4 .* until .*; route is r1 or r2"))


@pytest.mark.slow
def test_two_people_correct_a_run_and_export_it(open_page, cast):
    names = names_in(finished_run(cast, traffic([14, 12, 10])[0], k=3))
    Member.objects.filter(user=cast.viewer).update(role="editor")
    ours = open_dataset(open_page, cast, query="?cluster=1")
    theirs = open_dataset(open_page, cast, cast.viewer, "?cluster=1")
    for page in (ours, theirs):
        page.get_by_text("Name, colour and notes").click()
    theirs.get_by_label("Notes").fill("Their notes")
    ours.get_by_role("textbox", name="Name", exact=True).fill(MARKUP)
    ours.get_by_label("Colour").fill("#112233")
    ours.get_by_label("Notes").fill("Our notes")
    press(ours, "Save")
    press(ours, "Approve")

    # They see our edit arrive. Theirs is refused once, and what they typed is still there.
    expect(theirs.get_by_role("button", name="✓ Approved")).to_be_visible()
    expect(theirs.locator("#detail h2")).to_have_text(MARKUP)
    press(theirs, "Save")
    expect(theirs.locator("#refused")).to_contain_text("your edit was not saved. Notes: “Our notes”")
    press(theirs, "Save")
    expect(ours.locator(".notes")).to_have_text("Their notes")
    expect(ours.locator("#detail h2")).to_have_text(MARKUP)
    theirs.close()

    for section in ("Name, colour and notes", "Merge or split"):
        ours.get_by_text(section).click()
    assert_accessible(ours)
    press(ours, "Clusters", "link")
    press(ours, names[2], "link")
    ours.get_by_text("Merge or split").click()
    ours.get_by_label("Merge into").select_option(label=names[1])
    press(ours, "Merge")
    expect(ours.locator(".facts")).to_contain_text("Tracks22")
    ours.get_by_text("Merge or split").click()
    press(ours, "Split")
    expect_sizes(ours, 14, 12, 10)
    expect(ours.get_by_role("link", name="Cluster 4")).to_be_visible()

    press(ours, MARKUP, "link")
    for ship in (0, 1):
        ours.get_by_label(f"Tick ship-{ship}", exact=True).check()
    ours.get_by_label("Cluster to move to").select_option(label="A new cluster")
    press(ours, "Move")
    ours.get_by_label("Tick ship-2", exact=True).check()
    press(ours, "Mark as outliers")
    expect_sizes(ours, 12, 11, 10, 2, 1)
    key(ours, "z")
    key(ours, "Control+z")
    expect_sizes(ours, 14, 12, 10)
    key(ours, "y")
    expect_sizes(ours, 12, 12, 10, 2)
    press(ours, "History", "link")
    expect(ours.locator(".history .what")).to_have_text(
        [
            "Marked a track of ship-2 as outlying",
            "Moved 2 tracks to the new Cluster 5",
            f"Split Cluster 4 from {names[1]}",
            f"Merged {names[2]} into {names[1]}",
            f"Edited the notes of {MARKUP}",
            f"Approved {MARKUP}",
            f"Renamed {names[0]} to {MARKUP}; Recoloured {names[0]}; Edited the notes of {names[0]}",
        ]
    )
    expect(ours.locator(".history li").nth(4)).to_contain_text(cast.viewer.username)
    assert_accessible(ours)

    press(ours, "Export", "link")
    assert_accessible(ours)
    rows = {row["object_id"]: row for row in csv.DictReader(download(ours, "CSV").read_text().splitlines())}
    assert [(rows[ship]["cluster"], rows[ship]["machine_cluster"]) for ship in ("ship-0", "ship-35")] == [
        ("5", "1"),
        ("4", "3"),
    ]
    ours.get_by_label("Representatives").check()
    assert len(json.loads(download(ours, "GeoJSON").read_text())["features"]) == 4
    assert json.loads(download(ours, "Settings as JSON").read_text())["run"]["k"] == 3

    press(ours, "Clusters", "link")
    press(ours, "Fewer")
    expect(ours.locator("#result")).to_contain_text("3 corrections to the run's own 2 clusters")


@pytest.mark.slow
def test_the_gallery_the_queue_by_keyboard_the_runs_and_deleting(open_page, cast):
    tracks = turned_at_random(simulated_patterns(per_pattern=8))
    first = finished_run(cast, tracks, by="shape", k=3)
    run = finished_run(cast, by="shape", k=6)
    run.memberships.update(firmness=0.9, outlier=False, outlier_score=0)
    doubts = list(run.memberships.order_by("track")[:4])
    for place, member in enumerate(doubts):
        run.memberships.filter(pk=member.pk).update(
            firmness=0.05 * place, outlier=place == 0, outlier_score=2 * (place == 0)
        )
    # Whatever writes memberships has to see to the snapshot.
    StoredSnapshot.objects.filter(run=run).delete()
    page = open_dataset(open_page, cast)
    page.emulate_media(color_scheme="dark")
    expect(page.locator(".gallery section")).to_have_count(6)
    expect(page.locator(".gallery .representative")).to_have_count(6)
    assert_accessible(page)

    press(page, "Queue 4", "link")
    for name in "jjk":
        key(page, name)
    expect(page.locator("#detail")).to_contain_text("2 of 4 to look at")
    expect(page.locator(".figures a:first-child[aria-current]")).to_have_count(6)
    key(page, "o")
    expect(page.locator("#runner-up")).to_be_enabled()
    assert_accessible(page)
    key(page, "r")
    for name in ("m", "ArrowDown", "Enter", "a"):
        key(page, name)
    expect(page.locator("#detail h2")).to_have_text("Nothing left to look at")
    decided = [run.memberships.get(pk=member.pk) for member in doubts]
    assert [(each.outlier, each.cluster_id == each.machine_cluster_id) for each in decided] == [
        (False, True),
        (True, True),
        (False, False),
        (False, False),
    ]
    assert decided[3].cluster.number == run.series.clusters.count()

    page.get_by_role("link", name="Runs").click()
    expect(page.locator(".runs td.words")).to_contain_text(["Shape, k = 6", "Shape, k = 3"])
    expect(page.locator(".stages polyline")).to_have_count(3)
    flows = page.locator(".flow path title").all_text_contents()
    cells = page.locator(".matrix td[style]").all_inner_texts()
    members = run.memberships.filter(outlier=False)
    shared = first.memberships.filter(outlier=False, track__in=members.values("track"))
    now = dict(members.values_list("track", "cohort__cluster"))
    pairs = [(cluster, now[track]) for track, cluster in shared.values_list("track", "cohort__cluster")]
    changed = {cluster for pair in pairs if pair[0] != pair[1] for cluster in pair}
    assert sum(int(text.split()[0]) for text in flows) == sum(cluster in changed for cluster, _ in pairs) > 0
    assert sum(int(text or 0) for text in cells) == members.count()
    assert_accessible(page)

    def delete(what_goes):
        page.get_by_text(re.compile("^Delete this")).click()
        expect(page.locator(".bullets li")).to_contain_text(what_goes)
        assert_accessible(page)
        page.get_by_role("button", name="Delete for good").click()

    page.get_by_role("link", name="Rename or delete Run 1").click()
    page.get_by_label("Name of this run").fill("Coarse")
    page.get_by_role("button", name="Rename").click()
    page.get_by_role("link", name="Rename or delete Run 2").click()
    delete(["48 track assignments"])
    expect(page.locator(".runs th a")).to_have_text(["Coarse"])
    page.goto(f"/datasets/{cast.dataset.pk}")
    expect(page.locator("#result")).to_have_attribute("data-source", f"/runs/{first.pk}")
    press(page, "Data", "link")
    page.locator("#summary").get_by_role("link", name="Rename or delete").click()
    delete(["1 uploaded file", "48 tracks", "1 run"])
    page.get_by_role("link", name="Rename or delete Harbour watch").click()
    assert not Dataset.objects.filter(pk=cast.dataset.pk).exists()
    delete([])
    expect(page.get_by_role("heading", name="Projects")).to_be_visible()
    assert not Project.objects.filter(pk=cast.project.pk).exists()


@pytest.mark.slow
def test_a_double_click_on_the_map_zooms_in_on_that_place(open_page, cast):
    tracks = traffic([12, 12, 12])[0]
    finished_run(cast, tracks, k=3)
    page = open_dataset(open_page, cast, map=True)
    page.wait_for_selector("#map[data-drawn]")
    box = page.locator("#map").bounding_box()
    empty, before = (box["x"] + 20, box["y"] + box["height"] / 2), pixels_on_map(page, tracks[0])
    page.mouse.dblclick(*empty)
    assert pixels_on_map(page, tracks[0]) - empty == pytest.approx(2 * (before - empty), abs=3)
