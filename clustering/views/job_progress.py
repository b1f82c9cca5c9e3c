"""The jobs section of a dataset's page, and the socket that keeps it up to date."""

import asyncio
import hashlib
import logging
import time
from typing import Any
from urllib.parse import urlsplit

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.conf import settings
from django.contrib.auth import get_user
from django.db.models import Max, Q, prefetch_related_objects
from django.http import HttpRequest
from django.template.loader import render_to_string

from clustering.actions.revoke_access import user_group
from clustering.jobs.broadcast import dataset_group
from clustering.models import Dataset, Job, Run, User
from clustering.models.jobs import UNFINISHED, State
from clustering.views.charts import loss_curve

logger = logging.getLogger(__name__)

RECENT_JOBS = 50
FORBIDDEN, SERVER_ERROR = 4403, 4500
# After an update, a socket sleeps this many times as long as it took, so many sockets cannot starve page requests.
PAUSE_FACTOR, LONGEST_PAUSE_S = 8, 2


def jobs_context(dataset: Dataset, user: User) -> dict[str, Any]:
    """Every unfinished job, and each finished one that no later job of its kind has superseded."""
    newest = list(dataset.jobs.order_by("-queued_at").values_list("pk", "queued_at")[:RECENT_JOBS])
    wanted = Q(pk__in=[key for key, _ in newest]) | Q(state__in=UNFINISHED)
    if newest:
        wanted |= Q(state=State.FAILED, finished_at__gte=newest[0][1])
    recent = list(dataset.jobs.filter(wanted).select_related("upload").order_by("-queued_at"))
    shown = [job for job in reversed(recent) if not _is_superseded(job, recent)]
    prefetch_related_objects(shown, "stages")
    last_done = dataset.jobs.filter(state=State.DONE).aggregate(at=Max("finished_at"))["at"]
    results = Run.objects.filter(series__dataset=dataset).exclude(published_at=None).order_by("pk")
    can_edit = dataset.project.is_editable_by(user)
    state = (dataset.name, can_edit, last_done, list(results.values_list("pk", "name", "series__revision")))
    return {
        "jobs": [(job, [(stage, loss_curve(stage.losses)) for stage in job.stages.all()]) for job in shown],
        # The page reloads its result when this changes.
        "revision": hashlib.sha256(repr(state).encode()).hexdigest()[:16],
        "can_edit": can_edit,
    }


def _is_superseded(job: Job, recent: list[Job]) -> bool:
    # Files dropped together are all queued before any has ended, so a failure among them stays in view.
    since = job.finished_at if job.state == State.FAILED else job.queued_at
    later = (other for other in recent if since and other.queued_at > since)
    return not job.is_unfinished and any(
        other.spec.changes_tracks == job.spec.changes_tracks for other in later
    )


class ProgressSocket(AsyncJsonWebsocketConsumer):  # type: ignore[misc]
    """Sends the stored state on connecting and after every change, checking access each time."""

    sender: "asyncio.Task[None] | None" = None

    async def __call__(self, *connection: Any) -> None:
        try:
            await super().__call__(*connection)
        finally:
            if self.sender:
                self.sender.cancel()

    async def connect(self) -> None:
        self.dataset_id = self.scope["url_route"]["kwargs"]["dataset_id"]
        if not self._is_from_our_page() or await self._state() is None:
            await self.close(FORBIDDEN)
            return
        self.groups = [dataset_group(self.dataset_id), user_group(self.scope["user"].pk)]
        for group in self.groups:
            await self.channel_layer.group_add(group, self.channel_name)
        await self.accept()
        self.is_behind = asyncio.Event()
        self.is_behind.set()
        self.sender = asyncio.create_task(self._keep_up())

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        """The page polls now and then, in case an event was lost while the broker restarted."""
        await self.jobs_changed({})

    async def jobs_changed(self, event: dict[str, Any]) -> None:
        self.is_behind.set()

    async def _keep_up(self) -> None:
        """Sends the state after each change. Changes that arrive during the pause are sent as one update."""
        try:
            while await self.is_behind.wait():
                self.is_behind.clear()
                start = time.monotonic()
                if (state := await self._state()) is None:
                    await self.close(FORBIDDEN)
                    return
                await self.send_json(state)
                await asyncio.sleep(min(PAUSE_FACTOR * (time.monotonic() - start), LONGEST_PAUSE_S))
        except Exception:
            # The page then connects again.
            logger.exception("A progress socket failed")
            await self.close(SERVER_ERROR)

    def _is_from_our_page(self) -> bool:
        headers: dict[bytes, bytes] = dict(self.scope["headers"])
        origin = headers.get(b"origin", b"").decode("latin-1")
        host = headers.get(b"host", b"").decode("latin-1")
        return origin in (settings.SITE_URL, f"{urlsplit(settings.SITE_URL).scheme}://{host}")

    def _user_now(self) -> Any:
        """The scope has the user and the session as they were on connecting, so both are read afresh."""
        request, session = HttpRequest(), self.scope["session"]
        request.session = session.__class__(session.session_key)
        return get_user(request)

    async def _state(self) -> dict[str, str] | None:
        def read() -> dict[str, str] | None:
            user = self._user_now()
            dataset = Dataset.visible_to(user).filter(pk=self.dataset_id).first()
            if dataset is None:
                return None
            context = jobs_context(dataset, user)
            return {"html": render_to_string("dataset/jobs.html", context), "revision": context["revision"]}

        state: dict[str, str] | None = await database_sync_to_async(read)()
        return state
