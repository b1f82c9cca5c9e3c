import re

from playwright.sync_api import expect

from clustering.models import User
from tests.site_fixtures import PASSWORD
from tests.views.visitors import link_in
from tests.waiting import wait_for


def test_a_reset_mail_that_the_server_refused_can_be_asked_for_again_at_once(open_page, cast, mail_server):
    account = User.objects.filter(pk=cast.viewer.pk)
    account.update(email=(address := f"{cast.viewer}@example.org"))
    page = open_page()

    def ask():
        page.goto("/password/forgot")
        page.get_by_label("email address").fill(address)
        page.get_by_role("button", name="Mail me a link").click()
        expect(page.get_by_text("If none comes, ask again")).to_be_visible()

    mail_server.to_refuse.add(address)
    ask()
    wait_for(lambda: address not in mail_server.to_refuse and account.filter(reset_mailed_at=None).exists())
    ask()
    page.goto(link_in(mail_server.text_for(address)))
    expect(page.get_by_text(f"For {cast.viewer}.")).to_be_visible()


def test_a_mailed_invitation_confirms_its_address_and_a_copied_one_says_that_it_needs_confirming(
    open_page, cast, mail_server
):
    owner = open_page(cast.owner)
    owner.goto(f"/projects/{cast.project.pk}/team")
    mailed, copied = (f"{name}-{cast.owner.pk}@example.org" for name in ("mailed", "copied"))
    for address in (mailed, copied):
        owner.get_by_label("For whom").fill(address)
        owner.get_by_role("button", name="Make a link").click()
        expect(owner.get_by_text(f"This link was mailed to {address}")).to_be_visible()

    def join(link, address):
        page = open_page()
        page.goto(link)
        page.get_by_label("Username").fill(address.partition("@")[0])
        page.get_by_label("Email address").fill(address)
        page.get_by_label("Password", exact=True).fill(PASSWORD)
        page.get_by_label("Password confirmation").fill(PASSWORD)
        page.get_by_role("button", name="Make an account and join").click()
        expect(page.get_by_role("heading", name="Harbour watch")).to_be_visible()
        return page.locator("main")

    home = join(re.search(r"/join/\S+", mail_server.text_for(mailed))[0], mailed)
    expect(home).not_to_contain_text("confirm")
    home = join(link_in(owner.get_by_label("The invitation's link").last.input_value()), copied)
    expect(home).to_contain_text(f"{copied} gets no notices until you confirm it")
    assert [User.objects.filter(email=address).exists() for address in (mailed, copied)] == [True, False]
