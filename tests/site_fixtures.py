"""The real services, a live site on them, and a fixed cast of people."""

import os
import tempfile
import uuid
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.core.management import call_command
from django.db import connections

from tests.mail_server import MailServer
from tests.waiting import free_port
from trajsite.local.home import Home
from trajsite.local.programs import site_programs
from trajsite.local.services import embedded_services, service_addresses
from trajsite.local.supervision import supervised

PASSWORD = "tern-harbour-9"


@pytest.fixture(scope="session")
def django_db_setup(sockets, django_db_blocker):
    """Replaces pytest-django's test database with the throwaway server's own, which workers can share."""
    with embedded_services(Home.from_environment(), sockets, service_addresses(sockets)):
        with django_db_blocker.unblock():
            call_command("migrate", verbosity=0)
        yield
        connections.close_all()


@pytest.fixture(scope="session")
def mail_server():
    with MailServer().running() as server:
        yield server


@pytest.fixture(scope="session")
def site_address(django_db_setup, mail_server):
    port = free_port()
    mail = {"EMAIL_URL": f"smtp://127.0.0.1:{mail_server.port}", "TRAJSITE_MAIL_FROM": "site@example.org"}
    with supervised(Home.from_environment(), "site", site_programs(port), os.environ | mail):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture
def live_site(site_address, django_db_blocker):
    """The address of the web server, with workers, beat and mail. What a test stores is committed."""
    with django_db_blocker.unblock():
        yield site_address


@pytest.fixture
def home():
    """For an installation of its own."""
    with tempfile.TemporaryDirectory(prefix="trajsite-own-", dir="/tmp") as folder:
        yield Path(folder)


@pytest.fixture
def brief_training(monkeypatch):
    """Training is most of a small run's time. The tests of quality, and live workers, train in full."""
    from clustering.engine import recipes

    for by, recipe in recipes.FUSED.items():
        monkeypatch.setitem(recipes.FUSED, by, replace(recipe, training_steps=3))
    monkeypatch.setattr(recipes, "PAPER", replace(recipes.PAPER, training_steps=12))


@pytest.fixture
def full_training():
    """Keeps `cast` from asking for `brief_training`."""


@pytest.fixture
def cast(request, settings):
    """An owner, an editor and a viewer of one project with an empty dataset, and a stranger to it."""
    from clustering.actions.projects import create_dataset, create_project
    from clustering.models import Member, User

    if "live_site" not in request.fixturenames:
        request.getfixturevalue("db")
        if "full_training" not in request.fixturenames:
            request.getfixturevalue("brief_training")
    else:
        request.getfixturevalue("live_site")
    suffix = uuid.uuid4().hex[:8]
    owner, editor, viewer, stranger = (
        User.objects.create_user(f"{role}-{suffix}") for role in ("owner", "editor", "viewer", "stranger")
    )
    project = create_project(owner, "Harbour watch")
    Member.objects.create(project=project, user=editor, role=Member.Role.EDITOR)
    Member.objects.create(project=project, user=viewer, role=Member.Role.VIEWER)
    dataset = create_dataset(owner, project, "Crossings")
    return SimpleNamespace(
        owner=owner, editor=editor, viewer=viewer, stranger=stranger, project=project, dataset=dataset
    )


@pytest.fixture
def clustered(cast):
    """The cast, with `run`: three routes of 12 tracks, imported and clustered in this process."""
    from tests.working import add_tracks, cluster_now

    add_tracks(cast)
    cast.run = cluster_now(cast, k=3)
    return cast
