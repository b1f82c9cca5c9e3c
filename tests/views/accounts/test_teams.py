import re
import socket
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from django.test import Client
from django.utils import timezone

from clustering.actions import teams
from clustering.errors import InputError
from clustering.models import Invitation, Member, User
from tests.views.visitors import ACCOUNT, link_in, signed_in


def roles(cast):
    return {member.user: member.role for member in cast.project.members.all()}


def member(cast, user):
    return cast.project.members.get(user=user)


def invitation_path(cast, role="editor"):
    return urlsplit(teams.invite(cast.owner, cast.project, role).link).path


def test_a_link_makes_one_account_with_no_mail_server(cast, client, mailoutbox):
    form = {"role": "editor", "invitee": "ada@example.org"}
    path = link_in(signed_in(cast.owner).post(f"/projects/{cast.project.pk}/invite", form).text)
    assert path.split("/")[-1] not in str(Invitation.objects.values().get(project=cast.project))
    assert "invites you as an editor" in client.get(path).text
    assert "Harbour watch" in client.post(path, ACCOUNT, follow=True).text
    assert roles(cast)[User.objects.get(username="ada")] == "editor"
    assert Client().post(path, ACCOUNT | {"username": "eve"}).status_code == 404
    assert mailoutbox == []


def test_someone_with_an_account_joins_by_confirming(cast):
    path, client = invitation_path(cast, "viewer"), signed_in(cast.stranger)
    client.get(path)
    assert cast.stranger not in roles(cast)
    assert client.post(path).url == "/"
    assert roles(cast)[cast.stranger] == "viewer"


def test_a_member_neither_spends_a_link_nor_changes_role_by_it(cast):
    path = invitation_path(cast, "owner")
    assert "in this project already" in signed_in(cast.viewer).post(path).text
    assert roles(cast)[cast.viewer] == "viewer"
    assert Client().get(path).status_code == 200


def test_a_link_that_is_spent_during_sign_up_makes_no_account(cast):
    invitation = teams.invite(cast.owner, cast.project, "viewer").invitation
    teams.accept_invitation(cast.stranger, invitation)
    with pytest.raises(InputError, match="no longer works"):
        teams.accept_invitation(User(username="late"), invitation)
    assert not User.objects.filter(username="late").exists()


@pytest.mark.parametrize(
    "end",
    [
        lambda cast: cast.project.invitations.update(expires_at=timezone.now() - timedelta(seconds=1)),
        lambda cast: teams.withdraw_invitation(cast.editor, cast.project.invitations.get()),
        lambda cast: teams.remove_member(cast.editor, member(cast, cast.owner)),
        lambda cast: teams.set_role(cast.editor, member(cast, cast.owner), "editor"),
        lambda cast: User.objects.filter(pk=cast.owner.pk).update(is_active=False),
    ],
    ids=["expired", "withdrawn", "inviter removed", "inviter demoted", "inviter deactivated"],
)
def test_a_link_stops_working(cast, end):
    teams.set_role(cast.owner, member(cast, cast.editor), "owner")
    path = invitation_path(cast)
    end(cast)
    assert signed_in(cast.stranger).post(path).status_code == 404
    assert cast.stranger not in roles(cast)


def test_an_invitation_is_mailed_where_mail_is_set_up(cast, settings, mailoutbox):
    settings.MAIL_IS_SET_UP = True
    assert teams.invite(cast.owner, cast.project, "viewer", "Ada").mailed is None
    invited = teams.invite(cast.owner, cast.project, "viewer", "ada@example.org", 2)
    assert [(mail.to, mail.body.split()[-1].split("?")[0]) for mail in mailoutbox] == [
        (["ada@example.org"], invited.link)
    ]
    assert round((invited.invitation.expires_at - timezone.now()) / timedelta(hours=1)) == 48


@pytest.mark.parametrize(
    ("by_mail", "given", "is_confirmed"),
    [(True, "Ada@example.org", True), (True, "other@example.org", False), (False, "ada@example.org", False)],
)
def test_only_the_mailed_link_confirms_the_invited_address(
    cast, client, settings, mailoutbox, by_mail, given, is_confirmed
):
    settings.MAIL_IS_SET_UP = True
    shown = teams.invite(cast.owner, cast.project, "viewer", "ada@example.org").link
    link = mailoutbox[0].body.split()[-1] if by_mail else shown
    assert ('value="ada@example.org"' in client.get(link).text) == by_mail
    home = client.post(link, ACCOUNT | {"unconfirmed_email": given}, follow=True).text
    assert User.objects.get(username="ada").email == given * is_confirmed
    assert (f"{given} gets no notices until you confirm it" in home, len(mailoutbox)) == (
        not is_confirmed,
        2 - is_confirmed,
    )


def test_the_link_is_still_shown_when_the_mail_server_is_down(cast, settings):
    settings.MAIL_IS_SET_UP, settings.EMAIL_BACKEND = True, "django.core.mail.backends.smtp.EmailBackend"
    # A port that is ours, and does not listen.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        settings.EMAIL_HOST, settings.EMAIL_PORT = closed.getsockname()
        form = {"role": "viewer", "invitee": "ada@example.org"}
        page = signed_in(cast.owner).post(f"/projects/{cast.project.pk}/invite", form).text
    assert "could not be sent" in page
    assert Client().get(link_in(page)).status_code == 200


def test_the_last_owner_can_neither_leave_nor_step_down(cast):
    client, own = signed_in(cast.owner), member(cast, cast.owner)
    Member.objects.create(project=cast.project, user=cast.stranger, role="owner")
    User.objects.filter(pk=cast.stranger.pk).update(is_active=False)
    assert "needs an owner" in client.post(f"/members/{own.pk}/remove").text
    assert "needs an owner" in client.post(f"/members/{own.pk}/role", {"role": "editor"}).text
    assert roles(cast)[cast.owner] == "owner"
    client.post(f"/members/{member(cast, cast.editor).pk}/role", {"role": "owner"})
    assert client.post(f"/members/{own.pk}/remove")["HX-Redirect"] == "/"
    assert cast.owner not in roles(cast)


def test_a_viewer_can_leave_but_not_promote_themselves(cast):
    client, own = signed_in(cast.viewer), member(cast, cast.viewer)
    assert client.post(f"/members/{own.pk}/role", {"role": "owner"}).status_code == 403
    client.post(f"/members/{own.pk}/remove")
    assert client.get(f"/datasets/{cast.dataset.pk}").status_code == 404


def test_the_team_page_shows_invitations_to_owners_only_and_names_as_text(cast):
    teams.invite(cast.owner, cast.project, "viewer", "<b>Ada</b>")
    address = f"/projects/{cast.project.pk}/team"
    assert "&lt;b&gt;Ada" in signed_in(cast.owner).get(address).text
    page = signed_in(cast.editor).get(address).text
    assert "Ada" not in page
    assert re.findall(r"<strong>(\w+)-", page) == ["editor", "owner", "viewer"]
    assert "Created the dataset Crossings" in page
