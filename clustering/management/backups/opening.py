"""Reaching an installation's database, whether or not the site is running."""

import os
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import django
from django.db import connections

from trajsite.local.home import Home
from trajsite.local.services import claimed, running_services


@contextmanager
def opened_database(home: Home, *, alone: bool) -> Iterator[None]:
    """Sets Django up. With `alone`, the site must be stopped, and an embedded database runs for this block."""
    os.umask(0o077)
    # Makes SIGTERM clean up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack:
        if alone:
            stack.enter_context(claimed(home))
            if not os.environ.get("DATABASE_URL"):
                os.environ.update(stack.enter_context(running_services(home, ["DATABASE_URL"])))
        os.environ["DJANGO_SETTINGS_MODULE"] = "trajsite.settings"
        django.setup()
        stack.callback(connections.close_all)
        yield
