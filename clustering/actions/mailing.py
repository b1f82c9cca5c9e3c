"""Mail sent at a user's request. An account's address gets no other mail until it is confirmed."""

import logging
from datetime import timedelta
from urllib.parse import urlencode

from django.conf import settings
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.core.mail import send_mail
from django.db.models import F
from django.urls import reverse
from django.utils import timezone

from clustering.actions.accounts import password_reset_link
from clustering.errors import InputError
from clustering.models import User
from trajsite.celery import app

logger = logging.getLogger(__name__)

RESET_TASK = "clustering.mail_reset_links"
RESET_REQUEST_LIFE_S = 3600
BETWEEN_RESET_MAILS = timedelta(minutes=5)
MAILS_A_DAY = 30


class ConfirmationKeys(PasswordResetTokenGenerator):
    key_salt = "confirm-address"

    def _make_hash_value(self, user: User, timestamp: int) -> str:
        return f"{user.pk} {user.password} {timestamp} {user.unconfirmed_email}"


def set_address(user: User, address: str) -> None:
    """The old address stays in use until the new one is confirmed. An empty `address` removes both."""
    if not address:
        user.email = ""
    user.unconfirmed_email = "" if address == user.email else address
    user.save(update_fields=["email", "unconfirmed_email"])


def mail_confirmation(user: User) -> bool:
    link = (
        f"{settings.SITE_URL}{reverse('account')}?{urlencode({'key': ConfirmationKeys().make_token(user)})}"
    )
    text = (
        f"The account {user.username} on Trajsite gave this address. If it is yours, confirm it within a day:"
        f"\n\n{link}\n\nIf not, you can ignore this mail."
    )
    return mail_on_behalf(user, user.unconfirmed_email, "Confirm your address for Trajsite", text)


def confirm_address(user: User, key: str) -> None:
    """Needs the signed-in account as well as the link, so a stranger at a mistyped address cannot use the link."""
    if not ConfirmationKeys().check_token(user, key):
        raise InputError("This link is used, out of date or for another account.")
    user.email, user.unconfirmed_email = user.unconfirmed_email, ""
    user.save(update_fields=["email", "unconfirmed_email"])


def mail_on_behalf(user: User, address: str, subject: str, text: str) -> bool:
    """Mails someone who may not have asked for it, within the account's daily limit on such mail."""
    account, today = User.objects.filter(pk=user.pk), timezone.now().date()
    account.exclude(mail_day=today).update(mail_day=today, mails_that_day=0)
    allowed = account.filter(mails_that_day__lt=MAILS_A_DAY).update(mails_that_day=F("mails_that_day") + 1)
    return bool(allowed) and _try_to_mail(address, subject, text)


def ask_for_reset_links(address: str) -> None:
    """A worker looks the address up, so the request takes as long whether or not an account has it."""
    try:
        app.send_task(RESET_TASK, [address], expires=RESET_REQUEST_LIFE_S, retry=False)
    except Exception as error:  # Celery passes on the errors of several libraries
        logger.error("The broker did not take a reset request: %s", error)
        raise InputError("Mail cannot be sent just now. Try again in a minute.") from None


def mail_reset_links(address: str) -> None:
    """Mails each account that has this address, unless it had such a mail a moment ago."""
    now = timezone.now()
    due = User.objects.exclude(reset_mailed_at__gt=now - BETWEEN_RESET_MAILS)
    for user in User.objects.filter(email__iexact=address, is_active=True):
        if due.filter(pk=user.pk).update(reset_mailed_at=now):
            text = (
                f"Someone asked to reset the password of {user.username} on Trajsite. If that was you, use this "
                f"link within a day:\n\n{password_reset_link(user)}\n\nIf not, you can ignore this mail."
            )
            if not _try_to_mail(user.email, "Reset your Trajsite password", text):
                User.objects.filter(pk=user.pk).update(reset_mailed_at=None)


def _try_to_mail(address: str, subject: str, text: str) -> bool:
    try:
        return bool(send_mail(subject, text, None, [address]))
    except OSError as error:
        logger.error("Mail could not be sent: %s", error)
        return False
