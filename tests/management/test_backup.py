"""Backups of one installation, and restores into others."""

import json
import shutil
import tempfile
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
from django.conf import settings
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import connection, transaction

from clustering.actions.accounts import token_user
from clustering.errors import InputError
from clustering.management.backups import saving
from clustering.management.backups.archive import MANIFEST, file_member, opened_archive
from clustering.management.backups.restoring import restore
from clustering.models import Cluster, Correction, Project, Run, Schedule, Track, Upload
from clustering.storage.files import save_arrays
from tests.commands import run
from tests.installations import ask, backed_up_site, contents, files_of, installation
from trajsite.local.home import Home

LATER_MIGRATION = """
from django.db import migrations, models

class Migration(migrations.Migration):
    dependencies = [("clustering", "{latest}")]
    operations = [
        migrations.RenameField("Project", "name", "title"),
        migrations.AddField("Project", "shout", models.TextField(default="")),
        migrations.RunSQL("UPDATE clustering_project SET shout = upper(title)"),
    ]
"""


def restore_here(site, path):
    with opened_archive(path) as (archive, manifest):
        restore(archive, manifest, Home(site.home))


@pytest.fixture(scope="module")
def original(django_db_setup, django_db_blocker, tmp_path_factory):
    with django_db_blocker.unblock(), backed_up_site(tmp_path_factory.mktemp("backups")) as site:
        yield site


@pytest.fixture
def empty(original):
    with installation() as site:
        yield site


@pytest.fixture
def twin(original):
    """A copy of the original that a test may change."""
    with installation(original.database) as site:
        shutil.copytree(original.home / "files", site.home / "files")
        yield site


@pytest.mark.slow
def test_a_site_moves_to_an_embedded_database_and_on_to_an_external_one(original, empty, tmp_path):
    with tempfile.TemporaryDirectory(dir="/tmp") as embedded:
        assert run(embedded, "restore", original.backup)[0] == 0
        code, output = run(embedded, "backup", tmp_path)
    [backup] = tmp_path.iterdir()
    assert (code, output, backup.stat().st_mode & 0o777) == (0, f"{backup}\n", 0o600)
    assert run(empty.home, "restore", backup, DATABASE_URL=empty.url)[0] == 0

    assert contents(empty) == original.contents
    assert [model.objects.count() for model in (Track, Cluster, Correction, Schedule)] == [18, 4, 1, 1]
    assert Run.objects.get().model_file.size
    assert token_user(original.token).username == "ann"
    assert Home(empty.home).secret_key() == settings.SECRET_KEY


def test_a_later_version_restores_and_migrates_over_a_site_that_nobody_has_used(
    original, empty, tmp_path, monkeypatch, settings
):
    call_command("prepare")
    later = shutil.copytree(
        Path(__file__).parents[2] / "clustering/migrations", tmp_path / "later_migrations"
    )
    latest = max(later.glob("0*.py")).stem
    (later / "9999_later.py").write_text(LATER_MIGRATION.format(latest=latest))
    monkeypatch.syspath_prepend(tmp_path)
    settings.MIGRATION_MODULES = {"clustering": "later_migrations"}

    restore_here(empty, original.backup)
    assert ask("SELECT title, shout FROM clustering_project") == [("Ünïcode", "ÜNÏCODE")]
    assert contents(empty)[2] == original.contents[2]


def rewritten(backup, path, change):
    with ZipFile(backup) as source, ZipFile(path, "w") as copy:
        manifest = json.loads(source.read(MANIFEST))
        change(manifest)
        for name in source.namelist():
            copy.writestr(name, json.dumps(manifest) if name == MANIFEST else source.read(name))
    return path


def test_a_bad_backup_is_refused_and_leaves_nothing(original, empty, tmp_path):
    def saved(name, content):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    ZipFile(tmp_path / "foreign", "w").close()
    newer_format = rewritten(
        original.backup, tmp_path / "format", lambda manifest: manifest.update(version=2)
    )
    newer_site = rewritten(
        original.backup,
        tmp_path / "site",
        lambda manifest: manifest["migrations"].append(["clustering", "9"]),
    )
    # One wrong bit in the last file, which is read when all else has been restored.
    with opened_archive(rewritten(original.backup, tmp_path / "plain", len)) as (archive, manifest):
        last = archive.getinfo(file_member(manifest.files[-1]))
    flipped = bytearray((tmp_path / "plain").read_bytes())
    flipped[last.header_offset + last.file_size] ^= 1

    for path, reason in (
        (saved("short", original.backup.read_bytes()[:-100]), "cut short"),
        (saved("text", b"id,lat,lon\n"), "not a Trajsite backup"),
        (tmp_path / "foreign", "not a Trajsite backup"),
        (newer_format, "needs a newer Trajsite"),
        (newer_site, "comes from a newer Trajsite"),
        (saved("flipped", flipped), "damaged"),
    ):
        with pytest.raises(InputError, match=reason):
            restore_here(empty, path)
        assert (connection.introspection.table_names(), files_of(empty)) == ([], [])
    assert not (empty.home / "secrets").exists()


def test_a_restore_replaces_nothing(original, twin):
    with pytest.raises(InputError, match="has accounts or projects"):
        restore_here(twin, original.backup)
    assert contents(twin) == original.contents


@pytest.mark.slow
def test_files_that_are_already_in_the_storage_must_be_the_backups(original, empty):
    shutil.copytree(original.home / "files", empty.home / "files")
    changed = files_of(empty)[0]
    content = changed.read_bytes()
    changed.write_bytes(b"other")
    with pytest.raises(InputError, match="differs from the backup's"):
        restore_here(empty, original.backup)
    assert changed.read_bytes() == b"other"

    changed.write_bytes(content)
    restore_here(empty, original.backup)
    assert contents(empty) == original.contents


def test_a_backup_follows_files_that_change_while_it_is_made(twin, tmp_path, monkeypatch):
    clustered, write_file = Run.objects.get(), saving._write_file
    first_features = clustered.features_file.name

    def write_file_as_the_site_works(archive, name):
        if name == first_features:
            with transaction.atomic():
                save_arrays(clustered.features_file, "features", {"order": np.arange(3)})
                clustered.save()
        return write_file(archive, name)

    monkeypatch.setattr(saving, "_write_file", write_file_as_the_site_works)
    assert saving.back_up(tmp_path / "site.zip") == []
    with opened_archive(tmp_path / "site.zip") as (archive, manifest):
        assert {name: archive.read(file_member(name)) for name in manifest.files} == {
            str(file.relative_to(twin.home / "files")): file.read_bytes() for file in files_of(twin)
        }
        assert first_features not in manifest.files


def test_a_lost_file_is_named_and_a_failed_backup_leaves_nothing(twin, tmp_path, monkeypatch):
    lost = Upload.objects.get().file.name
    default_storage.delete(lost)
    assert saving.back_up(tmp_path / "whole.zip") == [lost]

    monkeypatch.setattr(saving, "_write_table", lambda *_: Project.objects.get(name="none"))
    with pytest.raises(Project.DoesNotExist):
        saving.back_up(tmp_path / "failed.zip")
    assert [file.name for file in tmp_path.iterdir()] == ["whole.zip"]
    assert "exists already" in run(twin.home, "backup", tmp_path / "whole.zip", DATABASE_URL=twin.url)[1]


def test_a_missing_folder_is_not_taken_for_a_files_name(original, tmp_path):
    code, output = run(original.home, "backup", f"{tmp_path}/missing/", DATABASE_URL=original.url)
    assert (code, output) == (1, f"There is no folder {tmp_path}/missing.\n")
    assert not any(tmp_path.iterdir())
