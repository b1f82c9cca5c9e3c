"""Makes a loss of rights take effect at once. These are signals, so the admin and commands are covered too."""

from typing import Any

from asgiref.sync import async_to_sync
from axes.utils import reset
from channels.layers import get_channel_layer
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.hashers import is_password_usable
from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models.signals import post_delete, post_save, pre_save
from django.dispatch import receiver

from clustering.models import Member, User


def user_group(user_id: int | str) -> str:
    return f"user.{user_id}"


def _recheck_sockets(user_id: int | str) -> None:
    def send() -> None:
        async_to_sync(get_channel_layer().group_send)(user_group(user_id), {"type": "jobs.changed"})

    # If the broker is down, a socket still checks its rights before it next sends anything.
    transaction.on_commit(send, robust=True)


@receiver([post_save, post_delete], sender=Member)
def _role_changed(instance: Member, **_: Any) -> None:
    _recheck_sockets(instance.user_id)


@receiver(post_delete, sender=Session)
def _signed_out(instance: Session, **_: Any) -> None:
    if user_id := instance.get_decoded().get(SESSION_KEY):
        _recheck_sockets(user_id)


@receiver(post_save, sender=User)
def _account_changed(instance: User, created: bool, **_: Any) -> None:
    if not created:
        _recheck_sockets(instance.pk)


@receiver(pre_save, sender=User)
def _password_changed(instance: User, update_fields: frozenset[str] | None, **_: Any) -> None:
    """Revokes the API tokens when the password changes: whoever knew the old one may have made some."""
    # Django saves single fields when someone signs in, and when it rehashes the same password.
    if update_fields is not None:
        return
    before = User.objects.filter(pk=instance.pk).values_list("password", flat=True).first()
    if before is not None and before != instance.password:
        reset(username=instance.username)
        if is_password_usable(before):
            instance.api_tokens.all().delete()
