"""Recognises a full disk, lack of memory or a transient database error, whichever library has wrapped it."""

import errno
from collections.abc import Iterator

import psycopg
from django.db import InterfaceError, OperationalError

DISK_FULL = "The server's disk is full. Retry once there is room."
# The classes of SQLSTATE for a lost connection, a deadlock, and a server that is stopping or starting.
TRANSIENT_STATES = ("08", "40", "57P")


def is_disk_full(error: BaseException | None) -> bool:
    return any(
        isinstance(cause, psycopg.errors.DiskFull)
        or (isinstance(cause, OSError) and cause.errno in (errno.ENOSPC, errno.EDQUOT))
        for cause in _chain(error)
    )


def is_out_of_memory(error: BaseException) -> bool:
    return any(isinstance(cause, MemoryError | psycopg.errors.OutOfMemory) for cause in _chain(error))


def is_transient(error: BaseException) -> bool:
    """Whether it is a database error that a retry may well get past."""
    state = getattr(error.__cause__, "sqlstate", None)
    return isinstance(error, InterfaceError | OperationalError) and (
        state is None or state.startswith(TRANSIENT_STATES)
    )


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__
