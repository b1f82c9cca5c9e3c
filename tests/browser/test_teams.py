import pytest
from playwright.sync_api import expect

from clustering.actions.schedules import create_schedule
from clustering.actions.teams import remove_member, set_role
from clustering.models import Member
from clustering.models.schedules import ScheduleConfig
from tests.browser.reviewing import open_dataset
from tests.site_fixtures import PASSWORD
from tests.views.visitors import link_in


def test_an_owner_invites_someone_changes_their_role_and_removes_them(open_page, cast):
    owner, guest, name = open_page(cast.owner), open_page(), f"guest-{cast.owner.pk}"
    owner.goto("/")
    owner.get_by_role("link", name="Team of Harbour watch").click()
    owner.get_by_role("button", name="Make a link").click()
    expect(links := owner.get_by_label("The invitation's link")).to_have_count(1)
    owner.get_by_role("button", name="Make a link").click()
    expect(links).to_have_count(2)
    guest.goto(link_in(links.first.input_value()))
    guest.get_by_label("Username").fill(name)
    guest.get_by_label("Password", exact=True).fill(PASSWORD)
    guest.get_by_label("Password confirmation").fill(PASSWORD)
    guest.get_by_role("button", name="Make an account and join").click()
    expect(guest.get_by_role("heading", name="Harbour watch")).to_be_visible()

    guest.goto(f"/datasets/{cast.dataset.pk}")
    (team := guest.context.new_page()).goto(f"/projects/{cast.project.pk}/team")
    (schedules := guest.context.new_page()).goto(f"/datasets/{cast.dataset.pk}/schedules")
    expect(schedules.get_by_role("heading", name="Schedules")).to_be_visible()
    owner.reload()
    owner.get_by_label(f"Role of {name}").select_option("editor")
    owner.get_by_role("button", name=f"Save the role of {name}").click()
    expect(owner.get_by_text(f"Gave {name} the role editor")).to_be_visible()
    expect(guest.get_by_role("button", name="Cluster", exact=True)).to_be_visible()
    owner.on("dialog", lambda dialog: dialog.accept())
    owner.get_by_role("button", name=f"Remove {name}").click()
    expect(owner.get_by_text(f"Removed {name}")).to_be_visible()
    for tab in (team, schedules):
        tab.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    for tab in (guest, team, schedules):
        expect(tab.get_by_role("heading", name="Nothing here")).to_be_visible()


@pytest.mark.slow
def test_a_new_token_can_be_tried_in_the_api_docs_with_no_internet(open_page, cast):
    page = open_page(cast.viewer)
    page.goto("/account")
    page.get_by_label("What a new token is for").fill("Trying")
    page.get_by_role("button", name="Make a token").click()
    token = page.get_by_label("The new token").input_value()
    page.get_by_role("link", name="See the API's calls").click()
    page.get_by_role("button", name="Authorize", exact=True).click()
    page.locator(".auth-container input").fill(token)
    page.locator(".auth-container .authorize").click()
    page.locator(".auth-container .btn-done").click()
    page.locator(".opblock-summary-control").first.click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text("Harbour watch")


def test_schedules_that_stay_in_view_go_when_their_reader_is_removed(open_page, cast):
    create_schedule(cast.owner, cast.dataset, ScheduleConfig())
    page = open_page(cast.viewer)
    page.clock.install()
    page.goto(f"/datasets/{cast.dataset.pk}/schedules")
    expect(page.locator(".schedule")).to_contain_text("It has not run yet.")
    remove_member(cast.owner, Member.objects.get(user=cast.viewer))
    page.clock.fast_forward(10_000)
    expect(page.get_by_role("heading", name="Nothing here")).to_be_visible()


def test_a_page_follows_a_demotion_a_removal_with_no_socket_and_a_sign_out_elsewhere(open_page, cast):
    page = open_dataset(open_page, cast, cast.editor)
    member = Member.objects.get(user=cast.editor)
    set_role(cast.owner, member, "viewer")
    expect(page.get_by_text("Drop files to add tracks")).to_have_count(0)
    expect(page.get_by_role("button", name="Cluster", exact=True)).to_have_count(0)

    page.route_web_socket("**/progress", lambda socket: socket.close())
    page.reload()
    expect(page.locator("#offline")).to_be_visible()
    remove_member(cast.owner, member)
    expect(page.get_by_role("heading", name="Nothing here")).to_be_visible()

    cast.editor.set_password(PASSWORD)
    cast.editor.save()
    first = open_page(cast.editor)
    second, third = first.context.new_page(), first.context.new_page()
    for tab, address in ((first, "/"), (second, "/"), (third, "/account")):
        tab.goto(address)
    for tab in (first, second):
        tab.get_by_role("button", name="Sign out").click()
        expect(tab.get_by_role("button", name="Sign in")).to_be_visible()
    second.get_by_label("Username").fill(cast.editor.username)
    second.get_by_label("Password").fill(PASSWORD)
    second.get_by_role("button", name="Sign in").click()
    expect(second.get_by_role("heading", name="Projects")).to_be_visible()
    third.get_by_role("button", name="Sign out").click()
    expect(third.locator(".card")).to_be_visible()
    expect(third.locator("body")).not_to_contain_text("CSRF")
