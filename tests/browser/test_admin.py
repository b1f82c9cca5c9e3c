import pytest
from playwright.sync_api import expect

from clustering.models import User

ACCOUNTS = "/admin/clustering/user/"


@pytest.fixture
def page(open_page, cast):
    operator = User.objects.create_superuser(f"operator-{cast.owner.pk}")
    yield open_page(operator)
    # Other tests need a site that has no operator yet.
    operator.delete()


def test_the_admins_scripts_run_under_the_content_security_policy(page, cast):
    page.goto(f"/admin/clustering/project/{cast.project.pk}/change/")
    page.get_by_text("Add another Member").click()
    page.locator("#members-3 .select2-selection").click()
    page.keyboard.type(cast.stranger.username)
    page.get_by_role("option", name=cast.stranger.username).click()
    page.locator("#id_members-3-role").select_option("viewer")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("was changed successfully")).to_be_visible()
    assert cast.project.members.get(user=cast.stranger).role == "viewer"


def test_an_only_owner_cannot_be_deactivated_and_a_deactivated_account_gets_no_reset_link(page, cast):
    for user, answer in ((cast.owner, "another owner first"), (cast.viewer, "was changed successfully")):
        page.goto(f"{ACCOUNTS}{user.pk}/change/")
        page.get_by_label("Active").uncheck()
        page.get_by_role("button", name="Save", exact=True).click()
        expect(page.get_by_text(answer)).to_be_visible()

    # The cast's names end alike.
    page.goto(f"{ACCOUNTS}?q={cast.owner.username.removeprefix('owner')}")
    for user in (cast.owner, cast.viewer):
        page.get_by_role("row").filter(has_text=user.username).get_by_role("checkbox").check()
    page.locator("select[name=action]").select_option("make_reset_link")
    page.locator(".actions button").click()
    expect(page.locator(".messagelist li")).to_contain_text(
        [f"{cast.viewer} is deactivated", f"For {cast.owner}, to use once"]
    )
    expect(page.locator(".messagelist code")).to_have_count(1)
