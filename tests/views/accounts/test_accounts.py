import io
import re
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from axes.models import AccessAttempt
from django.core.management import call_command
from django.db.models import F
from django.test import Client

from clustering.actions.accounts import first_account_link
from clustering.actions.demo import create_demo
from clustering.models import ApiToken, Job, Project, User
from tests.site_fixtures import PASSWORD
from tests.views.visitors import ACCOUNT, link_in, signed_in, with_token
from tests.working import work

NEW_PASSWORD = {"new_password1": "gannet-estuary-4", "new_password2": "gannet-estuary-4"}


@pytest.fixture
def ada(db, settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    return User.objects.create_user("ada", "ada@example.org", PASSWORD)


def sign_in(password, name="ada", **details):
    return Client().post("/sign-in", {"username": name, "password": password}, **details).status_code


def follow_reset_link(path):
    client = Client()
    form_path = client.get(path).headers.get("Location")
    return form_path and client.post(form_path, NEW_PASSWORD).url


def printed(*command):
    call_command(*command, stdout=(out := io.StringIO()), stderr=io.StringIO())
    return out.getvalue().strip()


def test_the_first_account_link_works_once(db, client):
    path = urlsplit(first_account_link()).path
    assert client.post(f"{path}0", ACCOUNT).status_code == 404
    assert "too short" in client.post(path, ACCOUNT | {"password1": "tern", "password2": "tern"}).text
    assert client.post(path, ACCOUNT).url == "/"
    assert User.objects.get(username="ada").is_superuser
    assert client.post(path, ACCOUNT | {"username": "eve"}).status_code == 404
    assert not User.objects.filter(username="eve").exists()


@pytest.mark.slow
def test_the_demo_waits_clustered_for_the_first_account(db, client):
    create_demo()
    create_demo()
    for job in Job.objects.filter(dataset__project__is_demo=True).order_by("queued_at"):
        work(job)
    page = client.post(urlsplit(first_account_link()).path, ACCOUNT, follow=True).text
    assert Project.objects.filter(is_demo=True).count() == 1
    assert "New York Harbor ships" in page
    assert "clusters by route" in page
    assert "6 clusters by shape" in page


def test_sign_up_is_closed_until_the_operator_opens_it(db, client, settings):
    assert client.post("/sign-up", ACCOUNT).status_code == 404
    assert not User.objects.filter(username="ada").exists()
    settings.SIGN_UP_IS_OPEN = True
    assert "My tracks" in client.post("/sign-up", ACCOUNT, follow=True).text
    assert not User.objects.get(username="ada").is_superuser


def test_five_wrong_passwords_stop_that_name_at_that_address_for_a_while(ada):
    spellings = ["ada", " ada", "\uff41da", "ada ", "ada"]
    assert [sign_in("wrong", name) for name in spellings] == [200, 200, 200, 200, 429]
    assert [sign_in(PASSWORD, name) for name in spellings] == [429] * 5
    assert sign_in("wrong", "grace") == 200
    assert sign_in(PASSWORD, REMOTE_ADDR="192.0.2.7") == 302
    assert sign_in(PASSWORD) == 429
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=16))
    assert sign_in(PASSWORD) == 302


@pytest.mark.parametrize(
    "guess",
    [lambda n: {"name": "ada", "REMOTE_ADDR": f"192.0.2.{n}"}, lambda n: {"name": f"user{n}"}],
    ids=["one name from many addresses", "many names from one address"],
)
def test_widely_spread_guesses_stop_too_but_do_not_lock_out_a_known_browser(ada, guess, monkeypatch):
    monkeypatch.setattr("clustering.views.accounts.throttle.WIDE_FAILURE_LIMIT", 7)

    def signs_in(browser):
        return browser.post("/sign-in", {"username": "ada", "password": PASSWORD}).status_code == 302

    User.objects.create_user("eve", password=PASSWORD)
    adas, eves = Client(), Client()
    assert signs_in(adas)
    adas.post("/sign-out")
    assert eves.post("/sign-in", {"username": "eve", "password": PASSWORD}).status_code == 302
    assert [sign_in("wrong", **guess(n)) for n in range(8)] == [200] * 7 + [429]
    assert (signs_in(Client()), signs_in(eves), signs_in(adas)) == (False, False, True)
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=16))
    assert signs_in(Client())


def test_a_failed_sign_in_stores_neither_the_password_nor_an_invitations_key(ada, client):
    client.post(
        "/sign-in?next=/join/secret", {"username": "ada", "password": "secret", "next": "/join/secret"}
    )
    assert "secret" not in str(AccessAttempt.objects.values().get(username="ada"))


@pytest.mark.parametrize("name", ["", "a\0b", "a" * 300])
def test_a_name_that_cannot_exist_is_only_refused(ada, name):
    assert sign_in("wrong", name) == 200


def test_the_operators_link_sets_a_password_once_and_ends_a_lockout(ada):
    assert "sends no mail" in Client().get("/password/forgot").text
    browser, script = signed_in(ada), with_token(ada)
    assert [sign_in("wrong") for _ in range(5)][-1] == 429
    path = link_in(printed("resetlink", "ada"))
    assert follow_reset_link(path) == "/sign-in"
    assert follow_reset_link(path) is None
    assert (browser.get("/").status_code, script.get("/api/v1/projects").status_code) == (302, 401)
    assert (sign_in(PASSWORD), sign_in("gannet-estuary-4")) == (200, 302)


def test_changing_the_password_keeps_only_this_browser_signed_in(ada):
    here, there, script = signed_in(ada), signed_in(ada), with_token(ada)
    assert "incorrectly" in here.post("/account/password", NEW_PASSWORD | {"old_password": "wrong"}).text
    assert script.get("/api/v1/projects").status_code == 200
    here.post("/account/password", NEW_PASSWORD | {"old_password": PASSWORD})
    assert (here.get("/").status_code, there.get("/").status_code) == (200, 302)
    assert script.get("/api/v1/projects").status_code == 401


def test_a_first_password_keeps_the_token_that_made_the_account(db):
    token = printed("token", "robot", "--create")
    assert follow_reset_link(link_in(printed("resetlink", "robot"))) == "/sign-in"
    assert Client().get("/api/v1/tokens", headers={"Authorization": f"Bearer {token}"}).json()["count"] == 1


def test_a_token_is_shown_once_stored_hashed_and_can_be_revoked(ada):
    client = signed_in(ada)
    token = re.search(r"trajsite_[\w-]+", client.post("/account/tokens", {"name": "Feed"}).text)[0]
    script = Client(headers={"Authorization": f"Bearer {token}"})
    assert "never used" in client.get("/account").text
    (listed,) = script.get("/api/v1/tokens").json()["items"]
    assert (listed["name"], listed["ending"]) == ("Feed", token[-4:])
    page = client.get("/account").text
    assert "last used" in page
    assert token[9:-4] not in page + str(ApiToken.objects.values().get(user=ada))
    client.post(f"/account/tokens/{listed['id']}/revoke")
    assert script.get("/api/v1/tokens").status_code == 401


def test_an_old_tab_can_sign_out_and_is_told_plainly_when_it_is_out_of_date(db, client):
    assert client.post("/sign-out").url == "/sign-in"
    refused = Client(enforce_csrf_checks=True).post("/sign-out")
    assert (refused.status_code, "This page was out of date" in refused.text) == (403, True)
