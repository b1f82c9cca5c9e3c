import secrets
from uuid import UUID

from django.conf import settings
from django.contrib.auth.tokens import default_token_generator
from django.db import connection, transaction
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils import timezone
from django.utils.crypto import constant_time_compare, salted_hmac
from django.utils.http import urlsafe_base64_encode

from clustering.actions.base import valid_name
from clustering.actions.projects import create_project
from clustering.errors import InputError
from clustering.models import ApiToken, Member, Project, User
from clustering.models.accounts import digest_of


def awaits_first_account() -> bool:
    return not User.objects.filter(is_superuser=True).exists()


def _first_account_key() -> str:
    return salted_hmac("first-account", "", algorithm="sha256").hexdigest()[:32]


def first_account_link() -> str:
    return settings.SITE_URL + reverse("first-account", args=[_first_account_key()])


def is_first_account_key(key: str) -> bool:
    return constant_time_compare(key, _first_account_key())


@transaction.atomic
def create_first_account(user: User) -> None:
    """Saves `user` as the site's operator, and makes them the owner of the demo project."""
    with connection.cursor() as cursor:
        # Two people using the link at once must not both get in.
        cursor.execute(f"LOCK TABLE {User._meta.db_table} IN SHARE ROW EXCLUSIVE MODE")
    if not awaits_first_account():
        raise InputError("The first account already exists.")
    user.is_superuser = user.is_staff = True
    sign_up(user)
    for demo in Project.objects.filter(is_demo=True):
        Member.objects.create(project=demo, user=user, role=Member.Role.OWNER)


@transaction.atomic
def sign_up(user: User) -> None:
    user.save()
    create_project(user, "My tracks")


def password_reset_link(user: User) -> str:
    """The link works once, and only until the account next signs in."""
    keys = [urlsafe_base64_encode(str(user.pk).encode()), default_token_generator.make_token(user)]
    return settings.SITE_URL + reverse("set-password", args=keys)


def issue_token(user: User, name: str = "Command line") -> str:
    """A new API token. Only its digest is stored, so it cannot be shown again."""
    token = f"trajsite_{secrets.token_urlsafe(32)}"
    ApiToken.objects.create(user=user, name=valid_name(name), ending=token[-4:], digest=digest_of(token))
    return token


def revoke_token(user: User, key: UUID) -> None:
    get_object_or_404(user.api_tokens, pk=key).delete()


def token_user(token: str) -> User | None:
    found = ApiToken.objects.filter(digest=digest_of(token), user__is_active=True)
    if (stored := found.select_related("user").first()) is None:
        return None
    # To the minute, so that a client that polls does not write on every call.
    if stored.last_used_at != (now := timezone.now().replace(second=0, microsecond=0)):
        found.update(last_used_at=now)
    return stored.user
