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


def _query(query: str, *parameters: Any) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(query, parameters)
        return list(cursor.fetchall())


def enable_keepalives() -> None:
    """Has PostgreSQL release this connection's locks soon after its process or machine has gone."""
    watch = "SELECT set_config(name, value, false) FROM unnest(%s::text[], %s::text[]) AS each(name, value)"
    _query(watch, list(KEEPALIVE_SETTINGS), list(KEEPALIVE_SETTINGS.values()))


@contextmanager
def job_lock(job_id: UUID) -> Iterator[bool]:
    """Tries to take the job's lock for the block, and yields whether it succeeded."""
    enable_keepalives()
    [(taken,)] = _query("SELECT pg_try_advisory_lock(%s)", _key(job_id))
    try:
        yield bool(taken)
    finally:
        if taken:
            # If the connection was lost, the lock is already released.
            with suppress(Error):
                _query("SELECT pg_advisory_unlock(%s)", _key(job_id))


def is_locked_by_worker(job_id: UUID) -> bool:
    # Reads pg_locks, because trying the lock could make a worker that is just starting the job fail to get it.
    query = (
        "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND (classid::bigint << 32 | objid::bigint) = %s"
        " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
    )
    return bool(_query(query, _key(job_id)))


def lock_until_commit(name: str) -> None:
    """Waits for any other transaction that holds this name."""
    # With two numbers, these can never be a job's lock.
    _query("SELECT pg_advisory_xact_lock(0, hashtext(%s))", name)
