"""Who can be mailed, and how often."""

import re
import socket
from datetime import date

import pytest
from django.test import override_settings

from clustering.actions import teams
from clustering.actions.mailing import MAILS_A_DAY, mail_reset_links
from clustering.jobs.notices import notify_members
from clustering.models import User
from clustering.services.notifications import mail_notices
from tests.site_fixtures import PASSWORD
from tests.views.accounts.test_accounts import follow_reset_link
from tests.views.visitors import ACCOUNT, link_in, signed_in
from tests.waiting import wait_for


@pytest.fixture(autouse=True)
def _with_mail(settings):
    settings.MAIL_IS_SET_UP = True
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]


@pytest.fixture
def browser(cast):
    cast.owner.set_password(PASSWORD)
    cast.owner.save()
    return signed_in(cast.owner)


def give(browser, address, password=PASSWORD):
    browser.post("/account/email", {"email": address, "password": password})


def confirm(browser, mail):
    key = re.search(r"/account\?key=(\S+)", mail.body)[1]
    return "is confirmed" in browser.post("/account/email/confirm", {"key": key}, follow=True).text


def test_an_address_gets_no_resets_or_notices_until_it_is_confirmed(cast, browser, mailoutbox):
    def mailed():
        mailoutbox.clear()
        mail_reset_links("ada@example.org")
        notify_members(cast.dataset, "changed", "One new cluster.", mail=True)
        mail_notices()
        return [mail.to for mail in mailoutbox]

    give(browser, "ada@example.org", password="wrong")
    give(browser, "ada@example.org")
    [confirmation] = mailoutbox
    assert mailed() == []
    assert not confirm(signed_in(cast.stranger), confirmation)
    assert confirm(browser, confirmation)
    assert mailed() == [["ada@example.org"]] * 2
    give(browser, "")
    assert not confirm(browser, confirmation)
    assert mailed() == []


def test_a_link_confirms_only_the_address_that_it_went_to(cast, browser, mailoutbox):
    give(browser, "own@example.org")
    give(browser, "other@example.org")
    assert not confirm(browser, mailoutbox[0])
    assert User.objects.get(pk=cast.owner.pk).email == ""


def test_a_new_accounts_address_needs_confirming_too(db, client, settings, mailoutbox):
    settings.SIGN_UP_IS_OPEN = True
    client.post("/sign-up", ACCOUNT | {"unconfirmed_email": "ada@example.org", "email": "ada@example.org"})
    assert User.objects.get(username="ada").email == ""
    assert confirm(client, mailoutbox[0])


def test_an_account_can_have_only_so_many_strangers_mailed_in_a_day(cast, browser, mailoutbox):
    def invited():
        return teams.invite(cast.owner, cast.project, "viewer", "someone@example.org").mailed

    assert [invited() for _ in range(MAILS_A_DAY + 1)] == [True] * MAILS_A_DAY + [False]
    give(browser, "someone@example.org")
    assert len(mailoutbox) == MAILS_A_DAY
    User.objects.filter(pk=cast.owner.pk).update(mail_day=date(2024, 6, 1))
    assert invited()


def test_asking_for_a_reset_looks_up_no_account_and_leaves_the_mail_to_a_worker(
    live_site, cast, client, django_assert_max_num_queries
):
    account = User.objects.filter(pk=cast.owner.pk)
    account.update(email=(address := f"{cast.owner}@example.org"))
    with django_assert_max_num_queries(10) as queries:
        assert client.post("/password/forgot", {"email": address}).url == "/sign-in"
    assert User._meta.db_table not in str(queries.captured_queries)
    wait_for(account.exclude(reset_mailed_at=None).exists)


def test_a_reset_is_mailed_once_and_its_link_works(db, mailoutbox):
    User.objects.create_user("ada", "ada@example.org", PASSWORD)
    for address in ("ADA@example.org", "ada@example.org", "nobody@example.org"):
        mail_reset_links(address)
    [mail] = mailoutbox
    assert (mail.to, follow_reset_link(link_in(mail.body))) == (["ada@example.org"], "/sign-in")


def test_a_reset_mail_that_was_refused_can_be_asked_for_again_at_once(cast, settings, mailoutbox):
    User.objects.filter(pk=cast.owner.pk).update(email="ada@example.org")
    # A port that is ours, and does not listen.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        host, port = closed.getsockname()
        with override_settings(
            EMAIL_BACKEND="django.core.mail.backends.smtp.EmailBackend", EMAIL_HOST=host, EMAIL_PORT=port
        ):
            mail_reset_links("ada@example.org")
    mail_reset_links("ada@example.org")
    assert len(mailoutbox) == 1
