"""Stored files stay in step with their rows."""

from pathlib import Path

import pytest
from django.core.files.storage import FileSystemStorage
from django.db import transaction

from clustering.jobs.failure_causes import DISK_FULL
from clustering.storage.files import remove_leftovers
from tests.faults.outcomes import stored_files
from tests.views.objects import small_file
from tests.views.visitors import signed_in, with_token
from tests.working import queue_upload


def test_the_sweep_removes_the_file_of_an_upload_that_never_committed_and_no_other(cast):
    kept = queue_upload(cast, b"kept").upload
    with transaction.atomic():
        queue_upload(cast, b"lost")
        transaction.set_rollback(True)
    assert len(stored_files(cast.dataset.pk)) == 2
    remove_leftovers()
    assert stored_files(cast.dataset.pk) == {kept.file.name}


@pytest.mark.parametrize(("visitor", "prefix"), [(signed_in, ""), (with_token, "/api/v1")])
def test_an_upload_that_the_disk_cuts_short_is_refused_with_the_reason_and_leaves_nothing(
    cast, monkeypatch, visitor, prefix
):
    save = FileSystemStorage._save

    def run_out_of_room(storage, name, content):
        saved = save(storage, name, content)
        if content.size:
            Path("/dev/full").write_bytes(b"the rest")
        return saved

    monkeypatch.setattr(FileSystemStorage, "_save", run_out_of_room)
    client = visitor(cast.owner)
    client.raise_request_exception = False
    response = client.post(f"{prefix}/datasets/{cast.dataset.pk}/uploads", {"file": small_file()})
    assert response.status_code == 507
    assert (response.json()["detail"] if prefix else response.text) == DISK_FULL
    assert (cast.dataset.uploads.count(), stored_files(cast.dataset.pk)) == (0, set())
