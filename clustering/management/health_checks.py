"""What `trajsite doctor` looks at. Each check returns what it found, or raises with what to do."""

import shutil
import socket
import tempfile
import time
import uuid
from collections.abc import Callable
from datetime import timedelta
from functools import cache, partial
from pathlib import Path

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, default_storage
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone
from django_celery_beat.models import PeriodicTask
from kombu.exceptions import OperationalError
from redis import Redis, RedisError

from clustering.errors import InputError
from clustering.management.backups.schema import Schema, applied_migrations
from trajsite.celery import app
from trajsite.local.programs import QUEUES

LEAST_FREE_BYTES = 10**9
BEAT_SILENCE = timedelta(seconds=45)
PATIENCE_S = 20


def database() -> str:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SHOW server_version")
            return f"PostgreSQL {cursor.fetchone()[0]}"
    except DatabaseError as error:
        raise InputError(f"Start `trajsite up`, or check DATABASE_URL. {_first_line(error)}") from error


def migrations() -> str:
    Schema(applied_migrations(), "The database")
    executor = MigrationExecutor(connection)
    if waiting := executor.migration_plan(executor.loader.graph.leaf_nodes()):
        raise InputError(f"{len(waiting)} not applied. Run `trajsite prepare`.")
    return "all applied"


def broker() -> str:
    """Pages and Celery each have a client of their own, so both are tried."""
    try:
        with Redis.from_url(settings.REDIS_URL, socket_timeout=5, socket_connect_timeout=5) as client:
            client.ping()
        with app.connection_for_write() as celery:
            celery.ensure_connection(max_retries=0)
    except (RedisError, OperationalError) as error:
        raise InputError(f"Start `trajsite up`, or check REDIS_URL. {_first_line(error)}") from error
    return "answers over TLS, with a verified certificate" if celery.ssl else "answers"


@cache
def _first_asked() -> float:
    return time.monotonic()


def _poll(find: Callable[[], str], advice: str) -> str:
    """Retries `find` until a deadline: workers and beat may be starting, and beat first ticks after 10 seconds."""
    deadline = _first_asked() + PATIENCE_S
    while not (found := find()):
        if time.monotonic() > deadline:
            raise InputError(advice)
        time.sleep(0.5)
    return found


def _answering(is_wanted: Callable[[str, list[str]], bool]) -> str:
    replies = app.control.inspect(timeout=1).active_queues() or {}
    queues = {worker: [queue["name"] for queue in reply] for worker, reply in replies.items()}
    return ", ".join(worker for worker in sorted(queues) if is_wanted(worker, queues[worker]))


def workers(queue: str) -> str:
    return _poll(
        partial(_answering, lambda _, queues: queue in queues),
        f"None answers. Read the worker's log, or start one: `trajsite worker --queue {queue}`.",
    )


def own_worker() -> str:
    return _poll(
        partial(_answering, lambda worker, _: worker.endswith(f"@{socket.gethostname()}")),
        "No worker on this machine answers. Read its log, or start one: `trajsite worker`.",
    )


def beat() -> str:
    recent = PeriodicTask.objects.filter(name="sweep", last_run_at__gt=timezone.now() - BEAT_SILENCE)
    return _poll(
        lambda: "ticking" if recent.exists() else "",
        "It is silent, so schedules and lost jobs wait. Read its log, or start it: `trajsite beat`.",
    )


def storage() -> str:
    try:
        name = default_storage.save(f"doctor-{uuid.uuid4()}", ContentFile(b"probe"))
        try:
            with default_storage.open(name) as file:
                file.read()
        finally:
            default_storage.delete(name)
    except Exception as error:  # each storage has errors of its own
        advice = f"Check TRAJSITE_STORAGE, or the rights to {settings.MEDIA_ROOT}."
        raise InputError(f"{advice} {_first_line(error)}") from error
    return "writes, reads and deletes"


def files() -> str:
    names = Schema(applied_migrations(), "The database").stored_files()
    if lost := [name for name in names if not default_storage.exists(name)]:
        # A job may have deleted some a moment ago, along with their rows.
        lost = sorted(set(lost) & Schema(applied_migrations(), "The database").stored_files())
    if lost:
        raise InputError(
            f"{len(lost)} of {len(names)} are missing, such as {lost[0]}. "
            "Every machine needs the same storage: check TRAJSITE_STORAGE and TRAJSITE_HOME."
        )
    return f"all {len(names)} are there"


def disk() -> str:
    # Uploads and imports pass through the temporary folder.
    folders = [settings.HOME.path, Path(tempfile.gettempdir())]
    if isinstance(default_storage, FileSystemStorage):
        folders.append(Path(default_storage.location))
    free, folder = min((shutil.disk_usage(folder).free, folder) for folder in folders if folder.exists())
    if free < LEAST_FREE_BYTES:
        raise InputError(
            f"Only {free / 1e6:.0f} MB are free in {folder}. Make room, or delete old runs or uploads."
        )
    return f"{free / 1e9:.1f} GB free"


def _first_line(error: Exception) -> str:
    return f"({str(error).strip().partition(chr(10))[0]})"


# Each check, with the names of the checks that must pass before it runs.
CHECKS: dict[str, tuple[Callable[[], str], list[str]]] = {
    "database": (database, []),
    "migrations": (migrations, ["database"]),
    "broker": (broker, []),
    **{f"{queue}-workers": (partial(workers, queue), ["broker"]) for queue in QUEUES},
    "own-worker": (own_worker, ["broker"]),
    "beat": (beat, ["database", "migrations"]),
    "storage": (storage, []),
    "files": (files, ["database", "migrations", "storage"]),
    "disk": (disk, []),
}
