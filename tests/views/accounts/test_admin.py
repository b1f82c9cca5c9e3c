import pytest
from django.test import Client

from clustering.models import User
from tests.site_fixtures import PASSWORD
from tests.views.visitors import link_in, signed_in, with_token

USERS = "/admin/clustering/user/"


@pytest.fixture
def operator(cast):
    return User.objects.create_superuser("operator")


def team_form(cast, role):
    own = cast.project.members.get(user=cast.owner)
    rest = list(cast.project.members.exclude(pk=own.pk))
    form = {"name": "Harbour watch", "members-TOTAL_FORMS": 3, "members-INITIAL_FORMS": 3}
    for index, member in enumerate([own, *rest]):
        values = {"id": member.pk, "user": member.user_id, "role": role if index else "viewer"}
        form |= {f"members-{index}-{name}": value for name, value in values.items()}
    return form


def test_the_admin_takes_no_passwords_of_its_own(operator, client):
    operator.set_password(PASSWORD)
    operator.save()
    answer = client.post("/admin/login/", {"username": "operator", "password": PASSWORD})
    assert answer.url == "/sign-in?next=/admin/"
    assert client.get("/").status_code == 302


def test_the_operator_hands_out_a_reset_link(cast, operator):
    form = {"action": "make_reset_link", "_selected_action": cast.viewer.pk}
    path = link_in(signed_in(operator).post(USERS, form, follow=True).text)
    assert f"For {cast.viewer.username}" in Client().get(path, follow=True).text


def test_deactivating_an_account_stops_its_browser_and_its_token(cast, operator):
    browser, script = signed_in(cast.editor), with_token(cast.editor)
    signed_in(operator).post(f"{USERS}{cast.editor.pk}/change/", {"username": cast.editor.username})
    assert (browser.get("/").status_code, script.get("/api/v1/projects").status_code) == (302, 401)


def test_the_operator_cannot_lock_themselves_out(operator):
    client = signed_in(operator)
    client.post(f"{USERS}{operator.pk}/change/", {"username": "chief"})
    client.post(USERS, {"action": "delete_selected", "_selected_action": operator.pk, "post": "yes"})
    assert User.objects.filter(username="chief", is_active=True, is_superuser=True).exists()


def test_the_operator_cannot_leave_a_project_without_an_owner(cast, operator):
    client, project = signed_in(operator), f"/admin/clustering/project/{cast.project.pk}/change/"
    assert "has no other" in client.post(f"{USERS}{cast.owner.pk}/delete/", {"post": "yes"}).text
    assert "needs an owner" in client.post(project, team_form(cast, "editor")).text
    assert client.post(project, team_form(cast, "owner")).status_code == 302
    assert cast.project.history.filter(user=operator, summary__startswith="In the admin: Changed").exists()
    client.post(f"{USERS}{cast.owner.pk}/delete/", {"post": "yes"})
    assert [member.role for member in cast.project.members.all()] == ["owner", "owner"]


def test_a_projects_only_owner_cannot_be_deactivated_and_a_deactivated_account_gets_no_link(cast, operator):
    client = signed_in(operator)
    assert "another owner first" in client.post(f"{USERS}{cast.owner.pk}/change/", {"username": "owner"}).text
    client.post(f"{USERS}{cast.viewer.pk}/change/", {"username": "gone"})
    answer = client.post(
        USERS, {"action": "make_reset_link", "_selected_action": cast.viewer.pk}, follow=True
    ).text
    assert ("gone is deactivated" in answer, "/password/set/" in answer) == (True, False)
