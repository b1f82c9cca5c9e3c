"""A worker holds a PostgreSQL advisory lock on its job. If the worker dies, the lock goes with it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from uuid import UUID

from django.db import Error, connection

# Left alone, PostgreSQL notices a vanished machine after two hours, and a dead client only between queries.
KEEPALIVE_SETTINGS = {
    "tcp_keepalives_idle": "20s",
    "tcp_keepalives_interval": "10s",
    "tcp_keepalives_count": "4",
    "tcp_user_timeout": "60s",
    "client_connection_check_interval": "2s",
}


def _key(job_id: UUID) -> int:
    return job_id.int >> 65


def _ask(query: str, *parameters: Any) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(query, parameters)
        return list(cursor.fetchall())


def enable_keepalives() -> None:
    """Has PostgreSQL release this connection's locks soon after its process or machine has gone."""
    watch = "SELECT set_config(name, value, false) FROM unnest(%s::text[], %s::text[]) AS each(name, value)"
    _ask(watch, list(KEEPALIVE_SETTINGS), list(KEEPALIVE_SETTINGS.values()))


@contextmanager
def job_lock(job_id: UUID) -> Iterator[bool]:
    """Gives whether the lock was free, and if so holds it."""
    enable_keepalives()
    [(taken,)] = _ask("SELECT pg_try_advisory_lock(%s)", _key(job_id))
    try:
        yield bool(taken)
    finally:
        if taken:
            # A lost connection has let go already.
            with suppress(Error):
                _ask("SELECT pg_advisory_unlock(%s)", _key(job_id))


def is_locked_by_worker(job_id: UUID) -> bool:
    # Looking, unlike trying the lock, cannot turn away a worker that is just starting the job.
    query = (
        "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND (classid::bigint << 32 | objid::bigint) = %s"
        " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
    )
    return bool(_ask(query, _key(job_id)))
