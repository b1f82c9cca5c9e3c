"""Installations that are each a database on the throwaway server, with a folder of their own."""

import os
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

from django.core.management import call_command
from django.db import connection
from django.test import override_settings

from clustering.actions.accounts import issue_token
from clustering.actions.corrections import move_tracks
from clustering.actions.projects import create_dataset, create_project
from clustering.actions.schedules import create_schedule
from clustering.engine.settings import Settings
from clustering.management.backups import saving
from clustering.models import User
from clustering.models.schedules import ScheduleConfig
from tests.routes import traffic
from tests.working import add_tracks, cluster_now


def ask(query):
    with connection.cursor() as cursor:
        cursor.execute(query)
        return cursor.fetchall() if cursor.description else None


@contextmanager
def using(database, home):
    usual = connection.settings_dict["NAME"]
    connection.close()
    connection.settings_dict["NAME"] = database
    try:
        with override_settings(MEDIA_ROOT=home / "files"):
            yield
    finally:
        connection.close()
        connection.settings_dict["NAME"] = usual


@contextmanager
def installation(template="template0"):
    database = f"site_{uuid.uuid4().hex}"
    connection.close()
    with connection._nodb_cursor() as cursor:
        cursor.execute(f"CREATE DATABASE {database} TEMPLATE {template}")
    with tempfile.TemporaryDirectory(dir="/tmp") as home, using(database, Path(home)):
        url = os.environ["DATABASE_URL"].replace("/postgres?", f"/{database}?")
        yield SimpleNamespace(home=Path(home), database=database, url=url)


def contents(site):
    """Every row and counter in the database, and every stored file."""
    tables = set(connection.introspection.table_names()) - {"django_migrations", "spatial_ref_sys"}
    rows = {table: ask(f'SELECT whole::text FROM "{table}" whole ORDER BY 1') for table in tables}
    counters = ask("SELECT sequencename, last_value FROM pg_sequences WHERE sequencename !~ 'migrations'")
    files = {file.relative_to(site.home): file.read_bytes() for file in files_of(site)}
    return rows, dict(counters), files


def files_of(site):
    return [file for file in (site.home / "files").rglob("*") if file.is_file()]


@contextmanager
def backed_up_site(folder):
    """A site with tracks, clusters, an edit, a schedule and a token, and its backup."""
    with installation() as site:
        call_command("migrate", verbosity=0)
        site.owner = User.objects.create_user("ann")
        User.objects.create_user("gone").delete()
        site.dataset = create_dataset(site.owner, create_project(site.owner, "Ünïcode"), "Crossings")
        add_tracks(site, traffic([6, 6, 6])[0])
        clustered = cluster_now(site, k=3)
        move_tracks(
            site.owner, clustered, clustered.memberships.filter(track__object_id="ship-0"), None, None
        )
        create_schedule(site.owner, site.dataset, ScheduleConfig(settings=Settings(k=3)))
        site.token, site.contents = issue_token(site.owner), contents(site)
        site.backup = folder / "site.zip"
        assert saving.back_up(site.backup) == []
        yield site
