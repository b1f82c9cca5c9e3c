"""The web process's pool of database connections. A new connection would add about a third to a request's work.

Workers fork and hold locks, so they have no pool.
"""

from collections.abc import Callable
from typing import Any

from django.db import connection
from django.db.backends.signals import connection_created
from django.http import HttpRequest, HttpResponseBase

POOL = {"min_size": 2, "max_size": 32, "timeout": 10, "reconnect_timeout": 5}

View = Callable[[HttpRequest], HttpResponseBase]


def use_pool() -> None:
    connection.settings_dict["OPTIONS"]["pool"] = POOL
    connection_created.connect(_replace_dead_connections)


def give_back() -> None:
    """Returns the connection to the pool. Django would wait until the response is sent, and not do it on failure."""
    if "pool" in connection.settings_dict["OPTIONS"]:
        connection.close()


def give_back_before_sending(get_response: View) -> View:
    def respond(request: HttpRequest) -> HttpResponseBase:
        try:
            return get_response(request)
        finally:
            give_back()

    return respond


def _replace_dead_connections(connection: Any, **_: Any) -> None:
    """A database restart kills every pooled connection. The pool's own check would back off after each dead one."""
    if not connection.is_usable():
        connection.close()
        connection.pool.check()
        connection.connect()
