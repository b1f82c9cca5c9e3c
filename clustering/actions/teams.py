"""Who is in a project: roles, leaving, and invitations."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import NamedTuple

from django.conf import settings
from django.core.exceptions import PermissionDenied, ValidationError
from django.core.validators import validate_email
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.crypto import constant_time_compare, salted_hmac

from clustering.actions.base import valid_name
from clustering.actions.mailing import mail_on_behalf
from clustering.errors import InputError
from clustering.models import HistoryEntry, Invitation, Member, Project, User
from clustering.models.accounts import digest_of
from clustering.units import counted

USUAL_DAYS = 7
MOST_DAYS = 30


class Invited(NamedTuple):
    invitation: Invitation
    link: str
    # None if no mail was due.
    mailed: bool | None


def members_of(project: Project) -> QuerySet[Member]:
    return project.members.select_related("user").order_by("user__username")


def open_invitations(user: User, project: Project) -> QuerySet[Invitation]:
    _require_owner(user, project)
    return Invitation.usable().filter(project=project).order_by("created_at")


def set_role(user: User, member: Member, role: str) -> None:
    with _team_change(user, member.project, f"Gave {member.user} the role {role}"):
        _require_owner(user, member.project)
        member.role = _valid_role(role)
        if not Member.objects.filter(pk=member.pk).exists():
            raise InputError(f"{member.user} is no longer in the project.")
        member.save(update_fields=["role"])


def remove_member(user: User, member: Member) -> None:
    """Anyone may leave. What they uploaded and corrected stays."""
    leaves = member.user == user
    with _team_change(user, member.project, "Left the project" if leaves else f"Removed {member.user}"):
        if not leaves:
            _require_owner(user, member.project)
        member.delete()


def invite(user: User, project: Project, role: str, invitee: str = "", days: int = USUAL_DAYS) -> Invited:
    """The link cannot be shown again. It is also mailed, if `invitee` is an address and mail is set up."""
    key = secrets.token_urlsafe(24)
    with _team_change(user, project, f"Made an invitation for the role {role}"):
        _require_owner(user, project)
        if not 1 <= days <= MOST_DAYS:
            raise InputError(f"An invitation lasts from 1 to {MOST_DAYS} days.")
        invitation = project.invitations.create(
            inviter=user,
            role=_valid_role(role),
            invitee=valid_name(invitee) if invitee.strip() else "",
            digest=digest_of(key),
            expires_at=timezone.now() + timedelta(days=days),
        )
    link = settings.SITE_URL + reverse("join", args=[key])
    if not (settings.MAIL_IS_SET_UP and _is_address(invitation.invitee)):
        return Invited(invitation, link, None)
    text = (
        f"{user} invites you to {project.name} on Trajsite, with the role {role}. "
        f"This link works once, within {counted(days, 'day')}:\n\n{link}?mailed={_mail_proof(invitation)}"
    )
    mailed = mail_on_behalf(user, invitation.invitee, "An invitation to Trajsite", text)
    return Invited(invitation, link, mailed)


def withdraw_invitation(user: User, invitation: Invitation) -> None:
    with _team_change(user, invitation.project, f"Withdrew an invitation for the role {invitation.role}"):
        _require_owner(user, invitation.project)
        invitation.delete()


def find_invitation(key: str) -> Invitation | None:
    return Invitation.usable().filter(digest=digest_of(key)).select_related("project", "inviter").first()


def _mail_proof(invitation: Invitation) -> str:
    """Only the mail has this. The inviter sees the link without it, and so cannot confirm another's address."""
    return salted_hmac("mailed-invitation", f"{invitation.digest} {invitation.invitee}").hexdigest()


def proven_address(invitation: Invitation, proof: str) -> str:
    """The address that the invitation was mailed to, if the visitor came by that mail."""
    return invitation.invitee if constant_time_compare(proof, _mail_proof(invitation)) else ""


@transaction.atomic
def accept_invitation(user: User, invitation: Invitation, proven: str = "") -> None:
    """Also saves a new `user`, in the same transaction, so that a used link creates no account."""
    if proven and user.unconfirmed_email.casefold() == proven.casefold():
        user.email, user.unconfirmed_email = user.unconfirmed_email, ""
        user.save(update_fields=None if user.pk is None else ["email", "unconfirmed_email"])
    elif user.pk is None:
        user.save()
    project = invitation.project
    with _team_change(user, project, f"Joined with the role {invitation.role}"):
        if project.members.filter(user=user).exists():
            raise InputError("You are in this project already.")
        if not Invitation.usable().filter(pk=invitation.pk).delete()[0]:
            raise InputError("This invitation no longer works.")
        project.members.create(user=user, role=invitation.role)


@contextmanager
def _team_change(user: User, project: Project, summary: str) -> Iterator[None]:
    with transaction.atomic():
        # One at a time, or two owners could each leave in the belief that the other stays.
        Project.objects.select_for_update(no_key=True).filter(pk=project.pk).first()
        owners = Member.owners().filter(project=project)
        had_owner = owners.exists()
        yield
        if had_owner and not owners.exists():
            raise InputError("A project needs an owner. Make someone else one first, or delete the project.")
        project.invitations.exclude(pk__in=Invitation.usable()).delete()
        HistoryEntry.objects.create(project=project, user=user, summary=summary)


def _require_owner(user: User, project: Project) -> None:
    if not project.is_owned_by(user):
        raise PermissionDenied("Only an owner can manage the project's team.")


def _valid_role(role: str) -> str:
    if role not in Member.Role.values:
        raise InputError("A role is owner, editor or viewer.")
    return role


def _is_address(text: str) -> bool:
    try:
        validate_email(text)
    except ValidationError:
        return False
    return True
