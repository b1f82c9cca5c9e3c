"""Turns a request away before its body is stored. Django itself would spool all of it to disk first."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

from channels.auth import get_user
from channels.db import database_sync_to_async
from channels.sessions import SessionMiddlewareStack
from django.conf import settings
from django.db.models import Sum

from clustering.actions.accounts import token_user
from clustering.formats.limits import LimitError, Limits, check_bytes
from clustering.jobs.failure_causes import DISK_FULL, is_disk_full
from clustering.models import StorageCharge, User
from clustering.services.quotas import Usage

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[..., Awaitable[None]]

# Enough for any form, and all that someone who is not signed in may send.
ANONYMOUS_BYTES = 2**20
SIGN_IN = "Sign in, or send a valid token as `Authorization: Bearer TOKEN`."


def limit_bodies(application: Application) -> Application:
    async def limited(scope: Message, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        declared, received = int(headers.get(b"content-length", 0)), 0
        allowance: tuple[Usage, int] | None = None

        async def refusal() -> tuple[int, str] | None:
            nonlocal allowance
            size = max(declared, received)
            try:
                check_bytes(size, Limits().file_bytes, "The upload")
            except LimitError as error:
                return 413, str(error)
            if size <= ANONYMOUS_BYTES:
                return None
            if allowance is None:
                if (user := await _sender(scope)) is None:
                    return 401, SIGN_IN
                allowance = await database_sync_to_async(_allowance)(user)
            usage, most = allowance
            return (413, usage.no_room_message(size)) if size > most else None

        async def checked_receive() -> Message:
            nonlocal received
            if refused := await refusal():
                await _refuse(scope, send, *refused)
                # Django drops what it has spooled, and answers nothing.
                return {"type": "http.disconnect"}
            message = await receive()
            received += len(message.get("body", b""))
            return message

        try:
            await application(scope, checked_receive, send)
        except OSError as error:
            # Django spools a body before any of its error handling is in place.
            if not is_disk_full(error):
                raise
            await _refuse(scope, send, 507, DISK_FULL)

    return limited


def _allowance(user: User) -> tuple[Usage, int]:
    """The largest body that could be accepted. The action that stores a file makes the exact check."""
    usage = Usage.of(user)
    # A new preview may take the place of an earlier one.
    previews = StorageCharge.objects.filter(user=user, upload__previewer=user)
    freed = previews.aggregate(size=Sum("file_bytes", default=0))["size"]
    room = max(usage.storage_limit - usage.storage_bytes + freed, 0)
    return usage, room + settings.DATA_UPLOAD_MAX_MEMORY_SIZE


async def _sender(scope: Message) -> User | None:
    scheme, _, token = dict(scope["headers"]).get(b"authorization", b"").decode("latin-1").partition(" ")
    if scheme.lower() == "bearer":
        user = await database_sync_to_async(token_user)(token)
    else:
        user = await SessionMiddlewareStack(lambda with_session, *_: get_user(with_session))(
            scope, None, None
        )
    return user if isinstance(user, User) else None


async def _refuse(scope: Message, send: Send, status: int, reason: str) -> None:
    is_api = scope["path"].startswith("/api/")
    kind, body = (b"application/json", json.dumps({"detail": reason})) if is_api else (b"text/plain", reason)
    await send({"type": "http.response.start", "status": status, "headers": [(b"content-type", kind)]})
    await send({"type": "http.response.body", "body": body.encode()})
