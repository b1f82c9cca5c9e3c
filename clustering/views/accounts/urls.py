from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LogoutView
from django.urls import URLPattern, URLResolver, path

from clustering.views.accounts import admin, own_account, sign_in, teams

urlpatterns: list[URLPattern | URLResolver] = [
    path("sign-in", sign_in.SignIn.as_view(), name="sign-in"),
    path("sign-out", login_not_required(LogoutView.as_view()), name="sign-out"),
    path("sign-up", sign_in.sign_up, name="sign-up"),
    path("welcome/<str:key>", sign_in.first_account, name="first-account"),
    path("password/forgot", sign_in.forgot_password, name="forgot-password"),
    path("password/set/<str:uidb64>/<str:token>", sign_in.SetPassword.as_view(), name="set-password"),
    path("account", own_account.page, name="account"),
    path("account/email", own_account.set_email, name="set-email"),
    path("account/email/confirm", own_account.confirm_email, name="confirm-email"),
    path("account/password", own_account.change_password, name="change-password"),
    path("account/tokens", own_account.make_token, name="make-token"),
    path("account/tokens/<uuid:token_id>/revoke", own_account.revoke, name="revoke-token"),
    path("projects/<uuid:project_id>/team", teams.page, name="team"),
    path("projects/<uuid:project_id>/invite", teams.invite, name="invite"),
    path("members/<uuid:member_id>/role", teams.set_role, name="set-role"),
    path("members/<uuid:member_id>/remove", teams.remove, name="remove-member"),
    path("invitations/<uuid:invitation_id>/withdraw", teams.withdraw, name="withdraw-invitation"),
    path("join/<str:invitation_key>", teams.join, name="join"),
    path("admin/", admin.site.urls),
]
