"""Getting in: signing in, new accounts, and forgotten passwords."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.views import LoginView, PasswordResetConfirmView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from clustering.actions import accounts, mailing
from clustering.errors import InputError
from clustering.models import User
from clustering.views.accounts.throttle import know_browser

form_page = require_http_methods(["GET", "HEAD", "POST"])


class AccountForm(UserCreationForm[User]):
    class Meta:
        model = User
        fields = ["username", "unconfirmed_email"]
        labels = {"unconfirmed_email": "Email address (optional)"}


class AddressForm(forms.Form):
    email = forms.EmailField(label="Your account's email address")


class SignIn(LoginView):
    template_name = "accounts/sign_in.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(
            awaits_first_account=accounts.awaits_first_account(),
            can_sign_up=settings.SIGN_UP_IS_OPEN,
            **kwargs,
        )

    def form_valid(self, form: Any) -> HttpResponse:
        return know_browser(super().form_valid(form), form.get_user().username)


class SetPassword(PasswordResetConfirmView):
    template_name = "accounts/set_password.html"
    success_url = reverse_lazy("sign-in")

    def form_valid(self, form: Any) -> HttpResponse:
        messages.success(self.request, "Your password is set. Sign in with it.")
        return know_browser(super().form_valid(form), form.user.username)


def new_account(
    request: HttpRequest, save: Callable[[User], None], template: str, address: str = "", **context: Any
) -> HttpResponse:
    form = AccountForm(
        request.POST if request.method == "POST" else None, initial={"unconfirmed_email": address}
    )
    if form.is_valid():
        user = form.save(commit=False)
        try:
            save(user)
        except InputError as error:
            form.add_error(None, str(error))
        else:
            login(request, user, "django.contrib.auth.backends.ModelBackend")
            if user.unconfirmed_email and settings.MAIL_IS_SET_UP:
                how = (
                    "by the link mailed to it"
                    if mailing.mail_confirmation(user)
                    else "on your account's page"
                )
                messages.info(
                    request, f"{user.unconfirmed_email} gets no notices until you confirm it, {how}."
                )
            return know_browser(redirect("home"), user.username)
    return render(request, template, {"form": form, **context})


@login_not_required
@form_page
def first_account(request: HttpRequest, key: str) -> HttpResponse:
    if not (accounts.is_first_account_key(key) and accounts.awaits_first_account()):
        return render(request, "accounts/link_used.html", status=404)
    return new_account(request, accounts.create_first_account, "accounts/first_account.html")


@login_not_required
@form_page
def sign_up(request: HttpRequest) -> HttpResponse:
    if not settings.SIGN_UP_IS_OPEN:
        return render(request, "accounts/sign_up.html", status=404)
    return new_account(request, accounts.sign_up, "accounts/sign_up.html")


@login_not_required
@form_page
@never_cache
def forgot_password(request: HttpRequest) -> HttpResponse:
    form = AddressForm(request.POST or None) if settings.MAIL_IS_SET_UP else None
    if form and form.is_valid():
        try:
            mailing.ask_for_reset_links(form.cleaned_data["email"])
        except InputError as error:
            form.add_error(None, str(error))
        else:
            # A worker sends it later, so this cannot tell whether the mail server will take it.
            messages.success(
                request,
                "If an account has confirmed that address, a link will be mailed to it. "
                "If none comes, ask again in a few minutes.",
            )
            return redirect("sign-in")
    return render(request, "accounts/forgot_password.html", {"form": form})
