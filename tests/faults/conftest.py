import os
from contextlib import ExitStack
from functools import partial
from types import SimpleNamespace
from uuid import uuid4

import pytest
from django.core.files.storage import default_storage
from moto.server import ThreadedMotoServer
from storages.backends.s3 import S3Storage

from clustering.jobs.lifecycle import cancel_all
from clustering.models import Job
from tests import processes
from tests.faults.gates import Gates


@pytest.fixture
def live_site(django_db_setup, django_db_blocker):
    """What a test stores is committed, but only the processes that it starts are running."""
    with django_db_blocker.unblock():
        yield
        cancel_all(Job.objects.all())


@pytest.fixture
def gates(live_site):
    yield (gates := Gates(os.environ["DATABASE_URL"]))
    gates.open()


@pytest.fixture
def bucket():
    """The storage setting for an empty bucket on a local stand-in for S3, and what lists its files."""
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    options = {
        "bucket_name": f"tracks-{uuid4()}",
        "region_name": "us-east-1",
        "access_key": "a",
        "secret_key": "b",
    }
    options["endpoint_url"] = "http://{}:{}".format(*server.get_host_and_port())
    (objects := S3Storage(**options).bucket).create()
    yield SimpleNamespace(
        setting={"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": options},
        names=lambda: [each.key for each in objects.objects.all()],
    )
    server.stop()


@pytest.fixture
def storage(request, settings):
    """A folder, unless the test asks for "s3"."""
    if getattr(request, "param", None) != "s3":
        return {"OPTIONS": {"location": default_storage.location}}
    setting = request.getfixturevalue("bucket").setting
    settings.STORAGES = settings.STORAGES | {"default": setting}
    return setting


@pytest.fixture
def start_worker(gates, storage):
    """Beat is running too, so the sweep is."""
    with ExitStack() as running:
        running.enter_context(processes.beat())
        worker = partial(processes.worker, storage)
        yield lambda *arguments, **options: running.enter_context(worker(*arguments, **options))
