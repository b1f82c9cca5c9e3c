"""The site as the web server runs it: one long-lived process, whose requests share database connections.

A new connection would add about a third to a request's work. Workers fork and hold locks, so they have no pool.
"""

import gc
from typing import Any

from django.db import connection
from django.db.backends.signals import connection_created
from django.dispatch import receiver

from trajsite.asgi import application

__all__ = ["application"]

POOL = {"min_size": 2, "max_size": 32, "timeout": 10, "reconnect_timeout": 5}


@receiver(connection_created)
def replace_dead_connections(connection: Any, **_: Any) -> None:
    """A restart of the database kills them all. The pool's own check would wait longer after each one."""
    if not connection.is_usable():
        connection.close()
        connection.pool.check()
        connection.connect()


connection.settings_dict["OPTIONS"]["pool"] = POOL
# Otherwise each full collection walks all that was imported, and holds a request up for a tenth of a second.
gc.freeze()
