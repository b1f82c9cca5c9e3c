"""Nothing moves under a person's hands, whatever a teammate does meanwhile."""

import re

from playwright.sync_api import expect

from clustering.actions.corrections import judge_tracks, merge_clusters
from tests.browser.reviewing import expect_sizes, finished_run, key, open_dataset, press, settle
from tests.browser.test_result import NOTING_TEXT, picture, share_of
from tests.routes import traffic


def test_the_queue_keeps_its_track_and_a_key_acts_on_that_track_or_is_refused(open_page, cast):
    run = finished_run(cast, traffic([12, 12, 12])[0], k=3)
    run.memberships.update(firmness=0.9, outlier=False, outlier_score=0, event_score=0)
    doubts = list(run.memberships.order_by("track")[:5])
    for place, member in enumerate(doubts):
        run.memberships.filter(pk=member.pk).update(firmness=0.05 * place)
    page = open_dataset(open_page, cast, query="?view=queue")

    def expect_track(place):
        expect(page.locator("#detail h2")).to_have_text(f"Track of {doubts[place].track.object_id}")

    def decided():
        return [
            *run.series.corrections.filter(user=cast.owner, undone_at=None).values_list("summary", flat=True)
        ]

    # A teammate decides on the track while a cluster's name is being typed.
    key(page, "m")
    judge_tracks(cast.editor, run, run.memberships.filter(pk=doubts[0].pk), False, None)
    expect(page.locator("#detail")).to_contain_text("has just been dealt with")
    expect_track(0)
    expect(page.get_by_label("Cluster to move to")).to_be_focused()
    page.keyboard.type("oar")
    key(page, "Escape")
    key(page, "o")
    expect(page.locator("#refused")).to_contain_text("the key did nothing")
    assert decided() == []
    key(page, "j")
    expect_track(1)

    # Keys that come while the page waits for the server act afterwards, unless the track has changed by then.
    def during_an_update(start, *names):
        held = []
        page.route("**/panel?*", lambda route: held.append(route), times=1)
        with page.expect_request("**/panel?*"):
            start()
        for name in names:
            page.keyboard.press(name)
        held[0].continue_()

    expect(page.locator("#runner-up")).to_be_enabled()
    elsewhere = run.memberships.order_by("-track").values("pk")[:1]
    during_an_update(
        lambda: judge_tracks(cast.editor, run, run.memberships.filter(pk__in=elsewhere), False, None), "o"
    )
    expect_track(2)
    assert decided() == [f"Marked a track of {doubts[1].track.object_id} as outlying"]
    expect(page.locator("#runner-up")).to_be_enabled()
    during_an_update(lambda: page.keyboard.press("j"), "j", "a")
    expect(page.locator("#refused")).to_contain_text("changed after that key was pressed")
    expect_track(4)
    assert len(decided()) == 1


def test_a_page_and_its_link_stay_on_their_run_and_every_tab_offers_the_newer(open_page, cast):
    first = finished_run(cast, traffic([16, 14, 12])[0], k=3)
    page = open_page(cast.owner)
    page.add_init_script(NOTING_TEXT)
    page.goto(f"/datasets/{cast.dataset.pk}?cluster=3")
    settle(page)
    link = page.url
    assert f"run={first.pk}&series={first.series_id}" in link
    key(page, "Escape")
    shapes = finished_run(cast, by="shape", k=2)
    expect(page.get_by_role("link", name="Shape newer")).to_be_visible()
    expect(page.locator("#result h2")).to_have_text("3 clusters by route")

    # Fewer steps the result that is on the page, though another is newer, and then steps its own outcome.
    for count in (2, 1):
        press(page, "Fewer")
        expect(page.locator("#result h2")).to_have_text(re.compile(f"{count} clusters? by route"))
    assert shapes.series.runs.count() == 1

    page.goto(link)
    expect(page.locator(".facts")).to_contain_text("Tracks12")
    for tab in ("Queue", "Export"):
        page.get_by_role("link", name=tab).click()
        expect(page.get_by_role("link", name="Open the latest")).to_be_visible()
    press(page, "Open the latest", "link")
    expect(page.locator("#detail h2")).to_have_text("Export Run 4")

    # The picture of a result by shape is of its gallery.
    press(page, "Shape", "link")
    expect(page.locator(".gallery section")).to_have_count(2)
    image, words = picture(page)
    assert "2 clusters by shape" in words
    assert min(share_of(image, colour) for colour in ("#0072b2", "#e69f00")) > 0.001


def test_typed_notes_and_ticks_last_until_they_are_sent(open_page, cast):
    run = finished_run(cast, traffic([24, 14, 12])[0], k=3)
    big, middle, small = (each.cluster for each in run.shown_clusters())
    page = open_dataset(open_page, cast, query="?cluster=1")
    page.get_by_text("Name, colour and notes").click()
    page.get_by_label("Notes").fill("Seen at dawn")
    page.locator(".tracks a").first.click()
    press(page, "← Back", "link")
    expect(page.get_by_label("Notes")).to_have_value("Seen at dawn")
    press(page, "Approve")
    press(page, "Save")
    expect(page.locator(".notes")).to_have_text("Seen at dawn")

    # One of the ticked tracks leaves the list, and the edit leaves it alone.
    (gone := page.locator(".tick:visible").nth(1)).check()
    judge_tracks(cast.editor, run, run.memberships.filter(track=gone.get_attribute("value")), True, None)
    expect(page.locator(".facts")).to_contain_text("Tracks23")
    page.locator(".tick:visible").first.check()
    press(page, "Next")
    page.locator(".tick:visible").first.check()
    page.get_by_label("Cluster to move to").select_option(label=middle.name)
    press(page, "Move")
    expect_sizes(page, 21, 16, 12, 1)
    expect(page.locator("#assign")).not_to_contain_text("ticked")

    key(page, "Escape")
    expect(page.get_by_role("link", name=big.name)).to_be_focused()
    press(page, small.name, "link")
    page.get_by_text("Name, colour and notes").click()
    page.get_by_label("Notes").fill("Only on ")
    merge_clusters(cast.editor, run, [small.pk], big.pk, None)
    expect(page.locator("#detail h2")).to_have_text(f"{small} was merged")
    page.keyboard.type("weekdays")
    press(page, "Add them to that cluster's notes")
    expect(page.locator(".notes")).to_have_text("Seen at dawn Only on weekdays")
