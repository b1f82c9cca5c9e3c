import io
from contextlib import suppress
from datetime import timedelta

import pytest
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from clustering.errors import InputError
from clustering.management import health_checks
from tests.commands import run
from tests.working import queue_upload


def doctor(*checks):
    with suppress(SystemExit):
        call_command("doctor", *checks, stdout=(output := io.StringIO()))
    return output.getvalue()


def test_a_running_site_passes_and_a_silent_part_fails(live_site, monkeypatch):
    monkeypatch.setattr(health_checks, "PATIENCE_S", 3600)
    lines = doctor("long-workers", "quick-workers", "own-worker", "beat", "storage").splitlines()
    assert [line.split()[0] for line in lines] == ["ok"] * 8

    monkeypatch.setattr(health_checks, "PATIENCE_S", 0)
    monkeypatch.setattr(health_checks, "BEAT_SILENCE", timedelta(days=-1))
    assert "`trajsite beat`" in doctor("beat")
    with pytest.raises(InputError, match="worker --queue idle"):
        health_checks.workers("idle")


def test_with_nothing_running_it_says_what_to_start(tmp_path):
    code, output = run(tmp_path, "doctor")
    lines = {line.split()[1]: line for line in output.splitlines()}
    assert code == 1
    assert "Start `trajsite up`, or check DATABASE_URL" in lines["database"]
    assert "Start `trajsite up`, or check REDIS_URL" in lines["broker"]
    assert [lines[name].split()[0] for name in ("beat", "long-workers", "storage")] == ["skipped"] * 2 + [
        "ok"
    ]


def test_it_finds_a_lost_file_a_full_disk_a_closed_storage_and_a_missing_migration(
    cast, monkeypatch, settings, tmp_path
):
    default_storage.delete(queue_upload(cast, b"id,lat,lon\n").upload.file.name)
    assert "are missing" in doctor("files")

    monkeypatch.setattr(health_checks, "LEAST_FREE_BYTES", 10**18)
    assert "Make room" in doctor("disk")

    settings.MEDIA_ROOT = tmp_path / "file"
    settings.MEDIA_ROOT.touch()
    assert "Check TRAJSITE_STORAGE" in doctor("storage")

    MigrationRecorder(connection).record_unapplied("sessions", "0001_initial")
    assert "1 not applied. Run `trajsite prepare`" in doctor("migrations")
