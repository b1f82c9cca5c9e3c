"""How many wrong passwords are too many. django-axes counts them, and limits one name at one address."""

import unicodedata
from datetime import timedelta
from typing import Any

from axes.handlers.database import AxesDatabaseHandler
from axes.models import AccessAttempt
from django.conf import settings
from django.db.models import Q, Sum
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

# For one name from all addresses, and for all names from one address.
WIDE_FAILURE_LIMIT = 50
KNOWN_BROWSER = "trajsite_browser"
KNOWN_FOR = timedelta(days=365)


def name_tried(request: HttpRequest, credentials: dict[str, Any] | None) -> str:
    """The name as the sign-in form reads it, so that other spellings of it share its count of failures."""
    name = (credentials or request.POST).get("username") or ""
    return unicodedata.normalize("NFKC", name.strip()).replace("\0", "")[:150]


def know_browser(response: HttpResponse, name: str) -> HttpResponse:
    """Sets a cookie that exempts this browser from WIDE_FAILURE_LIMIT, so others' guesses cannot lock the name out."""
    response.set_signed_cookie(
        KNOWN_BROWSER,
        "known",
        salt=name,
        max_age=KNOWN_FOR,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
    return response


class Throttle(AxesDatabaseHandler):
    def is_locked(self, request: Any, credentials: dict[str, Any] | None = None) -> bool:
        if super().is_locked(request, credentials):
            return True
        name = name_tried(request, credentials)
        if request.get_signed_cookie(KNOWN_BROWSER, None, salt=name, max_age=KNOWN_FOR):
            return False
        recent = AccessAttempt.objects.filter(attempt_time__gt=timezone.now() - settings.AXES_COOLOFF_TIME)
        failures = recent.aggregate(
            name=Sum("failures_since_start", filter=Q(username=name), default=0),
            address=Sum("failures_since_start", filter=Q(ip_address=request.axes_ip_address), default=0),
        )
        return bool(max(failures.values()) >= WIDE_FAILURE_LIMIT)
