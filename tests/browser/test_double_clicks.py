import re
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from django.db import transaction
from django.db.models import Q
from playwright.sync_api import expect

from clustering.actions.accounts import first_account_link, password_reset_link
from clustering.actions.previews import preview_files
from clustering.actions.projects import create_project
from clustering.actions.runs import start_run
from clustering.actions.teams import invite
from clustering.engine.settings import Settings
from clustering.jobs.locks import job_lock
from clustering.jobs.notices import notify_of_failure
from clustering.models import Job
from clustering.models.jobs import UNFINISHED
from tests.browser.reviewing import finished_run, settle
from tests.routes import as_csv, traffic
from tests.site_fixtures import PASSWORD
from tests.views.access_rules import RULES
from tests.views.objects import small_file
from tests.waiting import wait_for
from tests.working import queue_upload

# Uploads start by themselves, and the test site has no open sign-up.
NO_BUTTON = {"/projects/ID/uploads", "/datasets/ID/uploads", "/sign-up"}


class Clicker:
    """Opens each page in a new tab, and notes every change that any of them sends."""

    def __init__(self, context, awaited):
        self.context, self.awaited, self.sent, self.pressed = context, awaited, [], []
        context.on("request", lambda each: each.method == "POST" and self.sent.append(each.url))

    def __call__(self, address, button, fields=(), first_press=()):
        page = self.context.new_page()
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(address)
        if page.locator("#detail").count():
            settle(page)
        page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
        for step in first_press:
            page.locator(step).click()
        for selector, value in dict(fields).items():
            field = page.locator(selector).first
            # Unsaved notes show only once there are some.
            field.evaluate("(each) => each.closest('.unsaved-notes') && (each.value = '?')")
            is_list = field.evaluate("(each) => each.matches('select')")
            field.select_option(value) if is_list else field.fill(value)
        with self.context.expect_event("response", lambda each: each.request.method == "POST") as first:
            page.get_by_role("button", name=re.compile(f"^{button}")).first.dblclick(delay=60)
        assert first.value.status < 400, button
        self.pressed.append(first.value.url)
        wait_for(lambda: not Job.objects.filter(self.awaited, state__in=UNFINISHED).exists())
        # Long enough for a request that was held back to follow.
        page.wait_for_timeout(200)
        page.close()
        assert self.sent == self.pressed, button


def datasets_buttons(twice, cast):
    home, run = f"/datasets/{cast.dataset.pk}", finished_run(cast, traffic([12, 12, 12])[0], k=3)
    one, other, third = (each.cluster for each in run.cluster_summaries())
    cluster, track = f"{home}?cluster={one.number}", f"{home}?track={run.memberships.first().track_id}"
    run.events.create(
        track=run.memberships.first().track,
        kind="halt",
        score=2,
        amount=5,
        lat=0,
        lon=0,
        stretch="LINESTRING(0 0, 1 1)",
    )
    twice(track, "Confirm")
    twice(f"{home}?lasso=4,52,4.1,52,4.1,52.1", "Save$", {"#area-name": "Bay"})
    for button in ("Save", "Delete", "Rename"):
        twice(f"{home}/geography", button)
    twice(track, "Outlier O")
    twice(home, "Undo")
    twice(f"{home}?view=history", "Redo ?:")
    twice(track, "Belongs here")
    twice(track, "Move$", {"#move-into": "new"})
    twice(cluster, "Approve")
    twice(cluster, "Save$", {"#name": "Northbound"})
    twice(cluster, "Split$")
    twice(f"{home}?cluster={other.number}", "Merge$", {"#merge-into": str(one.pk)})
    twice(f"{home}?cluster={other.number}", "Add them", {"#notes": "Late"})
    twice(home, "Approve", first_press=[f"#pick-{third.number}"])
    twice(home, "Merge", first_press=[f"#pick-{each.number}" for each in (one, third)])
    assert run.series.corrections.count() == 10
    upload = queue_upload(cast, as_csv(traffic([2], prefix="late")[0])).upload
    wait_for(lambda: upload.refresh_from_db() or upload.imported)
    twice(home, "Place them")
    twice(home, "More$")
    twice(home, "Fewer$")
    twice(home, "Cluster$", first_press=["#new-run"])
    assert run.series.runs.count() == 4
    twice(f"{home}/results", "Pin")
    twice(f"{home}/results", "Unpin")

    twice(f"{home}/schedules", "Add schedule")
    assert cast.dataset.schedules.count() == 1
    for button in ("Run now", "Pause", "Resume", "Save", "Delete"):
        twice(f"{home}/schedules", button)

    for button in ("Discard", "Import$"):
        preview_files(cast.owner, cast.dataset, [small_file()])
        twice(f"{home}/preview", button)
    twice(f"{home}/files", "Apply and rebuild")
    twice(f"/uploads/{upload.pk}/preview", "Import again")
    twice(f"/uploads/{upload.pk}", "Rename")
    twice(f"/uploads/{upload.pk}", "Remove for good")

    with ExitStack() as held:
        # With its lock held here, no worker can start the job.
        with transaction.atomic():
            job = start_run(cast.owner, cast.dataset, Settings(k=2))
            held.enter_context(job_lock(job.pk))
        twice.awaited &= ~Q(pk=job.pk)
        for button in ("Cancel", "Retry", "Cancel"):
            twice(home, button)
    notify_of_failure(job, "A reason")
    twice("/notices", "Mark all as read")
    for subject in (f"/runs/{run.pk}", home):
        twice(f"{subject}/manage", "Rename")
        twice(f"{subject}/manage", "Delete for good")


def teams_buttons(twice, cast):
    team = f"/projects/{cast.project.pk}/team"
    twice(team, "Make a link")
    twice(team, "Withdraw")
    twice(team, f"Save the role of {cast.viewer}", {f"[aria-label='Role of {cast.viewer}']": "editor"})
    twice(team, f"Remove {cast.viewer}")
    twice(f"/projects/{cast.project.pk}/manage", "Rename")
    twice(f"/projects/{cast.project.pk}/manage", "Delete for good")
    twice("/", "Create", {".new-project input": "Another"})
    theirs = create_project(cast.stranger, "Theirs")
    twice(urlsplit(invite(cast.stranger, theirs, "viewer").link).path, "Join")
    twice(f"/projects/{theirs.pk}/team", "Leave")


def accounts_buttons(twice, cast):
    new = {"[name=new_password1]": PASSWORD, "[name=new_password2]": PASSWORD}
    twice("/account", "Make a token", {"[name=name]": "Trying"})
    assert cast.owner.api_tokens.count() == 1
    twice("/account", "Revoke")
    twice("/account", "Save the address", {"[type=email]": "ada@example.org", "[type=password]": "wrong"})
    twice("/account?key=stale", "Confirm the address")
    twice("/account", "Change the password", {"[name=old_password]": "wrong"} | new)
    twice("/", "Sign out")
    # Mismatched, because other tests need a site that has no operator yet.
    mistaken = {"[name=username]": "ada", "[name=password1]": "a", "[name=password2]": "b"}
    twice(urlsplit(first_account_link()).path, "Make the account", mistaken)
    twice(urlsplit(password_reset_link(cast.editor)).path, "Set the password", new)
    twice.context.clear_cookies()
    twice("/password/forgot", "Mail me a link", {"[name=email]": "nobody@example.org"})
    twice("/sign-in", "Sign in", {"[name=username]": cast.editor.username, "[name=password]": PASSWORD})


@pytest.mark.slow
def test_a_double_click_on_any_button_sends_its_change_once(open_page, cast):
    twice = Clicker(open_page(cast.owner).context, Q(dataset=cast.dataset.pk))
    for press in (datasets_buttons, teams_buttons, accounts_buttons):
        press(twice, cast)
    changes = {path for method, path in RULES if method in ("POST", "ANY") and not path.startswith("/api")}
    missed = {
        path
        for path in changes
        if not any(re.fullmatch(path.replace("ID", "[^/]+"), urlsplit(url).path) for url in twice.sent)
    }
    assert missed == NO_BUTTON | {"/healthz"}


def test_a_second_enter_sends_nothing_more(open_page, cast):
    page = open_page(cast.owner)
    page.goto("/account")
    page.get_by_label("What a new token is for").fill("Trying")
    page.evaluate(
        "() => { const { form } = document.activeElement; form.requestSubmit(); form.requestSubmit(); }"
    )
    expect(page.get_by_label("The new token")).to_be_visible()
    assert cast.owner.api_tokens.count() == 1
