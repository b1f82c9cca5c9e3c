import hashlib
import uuid

from django.contrib.auth.models import AbstractUser
from django.db import models

from clustering.models.access import NAME_LENGTH


def digest_of(secret: str) -> str:
    # Tokens and invitation keys are long and random, so a fast hash is enough.
    return hashlib.sha256(secret.encode()).hexdigest()


class User(AbstractUser):
    # Moved to `email`, the address that gets mail, once its confirmation link has been followed.
    unconfirmed_email = models.EmailField(blank=True)
    reset_mailed_at = models.DateTimeField(null=True, editable=False)
    # For the daily limit: the last day on which the account sent confirmations or invitations, and how many.
    mail_day = models.DateField(null=True, editable=False)
    mails_that_day = models.PositiveSmallIntegerField(default=0, editable=False)
    storage_limit_gb = models.PositiveIntegerField(
        "storage limit in GB", null=True, blank=True, help_text="If empty, the site's usual limit."
    )
    job_limit = models.PositiveIntegerField(
        null=True, blank=True, help_text="Queued or running at once. If empty, the site's usual limit."
    )


class ApiToken(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    user = models.ForeignKey(User, models.CASCADE, related_name="api_tokens")
    name = models.CharField(max_length=NAME_LENGTH)
    # The last characters, by which a person can tell which token a script has.
    ending = models.CharField(max_length=4)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    last_used_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["created_at"]
        verbose_name = "API token"

    def __str__(self) -> str:
        return self.name
