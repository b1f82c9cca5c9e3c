"""A project's team page, and the page that an invitation's link opens."""

from functools import partial
from typing import Any
from uuid import UUID

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from django_htmx.http import HttpResponseClientRedirect, HttpResponseClientRefresh

from clustering.actions import teams
from clustering.errors import InputError
from clustering.models import Invitation, Member, Project, User
from clustering.views.accounts.sign_in import form_page, new_account
from clustering.views.base import SignedInRequest, change

HISTORY_PAGE = 20


@require_safe
def page(request: SignedInRequest, project_id: UUID) -> HttpResponse:
    project = Project.fetch(request.user, project_id)
    history = project.history.select_related("user").order_by("-created_at")
    context: dict[str, Any] = {
        "project": project,
        "members": teams.members_of(project),
        "history": Paginator(history, HISTORY_PAGE).get_page(request.GET.get("page")),
    }
    if project.is_owned_by(request.user):
        context |= {
            "is_owner": True,
            "roles": Member.Role.choices,
            "invitations": teams.open_invitations(request.user, project),
            "mail_is_set_up": settings.MAIL_IS_SET_UP,
        }
    return render(request, "accounts/team.html", context)


@change
def set_role(request: SignedInRequest, member_id: UUID) -> HttpResponse:
    teams.set_role(request.user, Member.fetch(request.user, member_id), request.POST.get("role", ""))
    return HttpResponseClientRefresh()


@change
def remove(request: SignedInRequest, member_id: UUID) -> HttpResponse:
    teams.remove_member(request.user, member := Member.fetch(request.user, member_id))
    if member.user == request.user:
        return HttpResponseClientRedirect(reverse("home"))
    return HttpResponseClientRefresh()


@never_cache
@change
def invite(request: SignedInRequest, project_id: UUID) -> HttpResponse:
    project, form = Project.fetch(request.user, project_id), request.POST
    days = {"1": 1, "30": teams.MOST_DAYS}.get(form.get("days", ""), teams.USUAL_DAYS)
    invited = teams.invite(request.user, project, form.get("role", ""), form.get("invitee", ""), days)
    context = {"invited": invited, "invitations": teams.open_invitations(request.user, project)}
    return render(request, "accounts/invitations.html", context | {"swapped": True})


@change
def withdraw(request: SignedInRequest, invitation_id: UUID) -> HttpResponse:
    teams.withdraw_invitation(request.user, Invitation.fetch(request.user, invitation_id))
    return HttpResponseClientRefresh()


@login_not_required
@form_page
@never_cache
def join(request: HttpRequest, invitation_key: str) -> HttpResponse:
    """Opening the link changes nothing, because mail scanners and chat previews open links too."""
    invitation = teams.find_invitation(invitation_key)
    if invitation is None:
        return render(request, "accounts/join.html", status=404)
    proven = teams.proven_address(invitation, request.GET.get("mailed", ""))
    accept = partial(teams.accept_invitation, invitation=invitation, proven=proven)
    if not isinstance(request.user, User):
        return new_account(request, accept, "accounts/join.html", proven, invitation=invitation)
    refusal = None
    if request.method == "POST":
        try:
            accept(request.user)
        except InputError as error:
            refusal = error
        else:
            return redirect("home")
    return render(request, "accounts/join.html", {"invitation": invitation, "refusal": refusal})
