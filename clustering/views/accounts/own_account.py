"""The page where people see what they use, set their address and password, and make and revoke API tokens."""

from uuid import UUID

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRefresh

from clustering.actions import mailing
from clustering.actions.accounts import issue_token, revoke_token
from clustering.errors import InputError
from clustering.models import User
from clustering.services.quotas import Usage
from clustering.views.base import SignedInRequest, change


class EmailForm(forms.Form):
    email = forms.EmailField(label="Email address", required=False, max_length=254)
    # Reset links go to this address, so changing it is as good as changing the password.
    password = forms.CharField(
        label="Your password", strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"})
    )

    def __init__(self, user: User, data: QueryDict | None = None) -> None:
        super().__init__(data, initial={"email": user.unconfirmed_email or user.email})
        self.user = user

    def clean_password(self) -> None:
        if not self.user.check_password(self.cleaned_data["password"]):
            raise forms.ValidationError("That is not your password.")


@require_safe
@never_cache
def page(request: SignedInRequest) -> HttpResponse:
    return _page(request)


@require_POST
@sensitive_post_parameters()
def set_email(request: SignedInRequest) -> HttpResponse:
    form = EmailForm(request.user, request.POST)
    if not form.is_valid():
        return _page(request, email_form=form)
    mailing.set_address(user := request.user, form.cleaned_data["email"])
    if not (user.unconfirmed_email and settings.MAIL_IS_SET_UP):
        messages.success(request, f"Your address is {'saved' if form.cleaned_data['email'] else 'removed'}.")
    elif mailing.mail_confirmation(user):
        messages.success(request, f"A link that confirms it is on its way to {user.unconfirmed_email}.")
    else:
        messages.error(request, "The link that confirms it could not be mailed. Save it again later.")
    return redirect("account")


@require_POST
def confirm_email(request: SignedInRequest) -> HttpResponse:
    try:
        mailing.confirm_address(request.user, request.POST.get("key", ""))
    except InputError as error:
        messages.error(request, str(error))
    else:
        messages.success(request, "Your address is confirmed.")
    return redirect("account")


@require_POST
@sensitive_post_parameters()
def change_password(request: SignedInRequest) -> HttpResponse:
    form = PasswordChangeForm(request.user, request.POST)
    if not form.is_valid():
        return _page(request, password_form=form)
    update_session_auth_hash(request, form.save())
    messages.success(request, "Your password is changed. Other browsers are signed out, and tokens revoked.")
    return redirect("account")


@never_cache
@change
def make_token(request: SignedInRequest) -> HttpResponse:
    token = issue_token(request.user, request.POST.get("name", ""))
    return render(request, "accounts/tokens.html", {"token": token, "swapped": True})


@change
def revoke(request: SignedInRequest, token_id: UUID) -> HttpResponse:
    revoke_token(request.user, token_id)
    return HttpResponseClientRefresh()


def _page(request: SignedInRequest, **bound: forms.BaseForm) -> HttpResponse:
    password_form = PasswordChangeForm(request.user)
    password_form.fields["old_password"].widget.attrs.pop("autofocus")
    context = {
        "email_form": EmailForm(request.user),
        "password_form": password_form,
        "usage": Usage.of(request.user),
        "key": request.GET.get("key"),
        "mail_is_set_up": settings.MAIL_IS_SET_UP,
    }
    return render(request, "accounts/page.html", context | bound)
