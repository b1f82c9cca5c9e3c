"""Each account's limits on storage and on jobs."""

import gzip
import http.client
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Barrier

import pytest
from django.core.files.storage import default_storage
from django.db import connections, transaction

from clustering.actions import scheduled_runs
from clustering.actions.accounts import issue_token
from clustering.actions.jobs import cancel_job
from clustering.actions.previews import preview_files
from clustering.actions.rename_delete import delete
from clustering.actions.runs import regroup_run
from clustering.actions.uploads import remove_upload
from clustering.jobs.locks import job_lock
from clustering.models import Notice, User
from clustering.services.imports.previews import preview_key, waiting_uploads
from clustering.services.quotas import NoRoomError, TooManyJobsError, Usage
from tests.actions.test_scheduled_runs import come_due, scheduled
from tests.routes import as_csv, traffic
from tests.views.objects import small_file
from tests.views.visitors import signed_in, with_token
from tests.working import queue_upload, work


def limit(user, **limits):
    User.objects.filter(pk=user.pk).update(**limits)


def used(user):
    return Usage.of(user).storage_bytes


def test_every_way_to_start_work_is_counted_and_stops_at_the_limits(clustered):
    owner, dataset, run = clustered.owner, clustered.dataset, clustered.run
    cancel_job(clustered.editor, cancelled := regroup_run(clustered.editor, run, 2))
    preview_files(owner, dataset, [small_file()])
    upload, schedule = dataset.uploads.get(previewer=None), scheduled(clustered, settings={"k": 4})
    key = preview_key(list(waiting_uploads(owner, dataset)))
    api, browser = with_token(owner), signed_in(owner)

    def call(path, **body):
        return lambda: api.post(f"/api/v1/{path}", body, "application/json")

    ways = {
        "upload": lambda: api.post(f"/api/v1/datasets/{dataset.pk}/uploads", {"file": small_file()}),
        "preview": lambda: browser.post(f"/datasets/{dataset.pk}/preview/import", {"files": key}),
        "page": lambda: browser.post(f"/datasets/{dataset.pk}/runs"),
        "again": call(f"uploads/{upload.pk}/import"),
        "clean": call(f"datasets/{dataset.pk}/clean"),
        "run": call(f"datasets/{dataset.pk}/runs"),
        "afresh": call(f"runs/{run.pk}/afresh"),
        "regroup": call(f"runs/{run.pk}/regroup", k=5),
        "place": call(f"runs/{run.pk}/place"),
        "split": call(f"runs/{run.pk}/split", cluster=run.found.first().cluster_id),
        "retry": call(f"jobs/{cancelled.pk}/retry"),
        "schedule": call(f"schedules/{schedule.pk}/run"),
    }

    def outcomes(**limits):
        """For each way, the status, and how many jobs then count against the account."""
        found = {}
        for name, way in ways.items():
            with transaction.atomic():
                limit(owner, **limits)
                response = way()
                assert (
                    response.status_code == 200
                    or "You may have" in response.text
                    or "no room" in response.text
                )
                found[name] = (response.status_code, Usage.of(owner).jobs)
                transaction.set_rollback(True)
        return found

    assert outcomes(job_limit=1) == dict.fromkeys(ways, (200, 1))
    assert outcomes(job_limit=0) == dict.fromkeys(ways, (429, 0)) | dict.fromkeys(
        ["preview", "page"], (422, 0)
    )
    assert outcomes(storage_limit_gb=0) == dict.fromkeys(ways, (422, 0)) | {"split": (200, 1)}

    # A schedule waits for jobs to finish, but only a person can make room.
    limit(owner, job_limit=0)
    assert come_due(schedule) is None
    limit(owner, job_limit=1)
    scheduled_runs.run_if_due(schedule.pk)
    cancel_job(owner, schedule.jobs.get())
    limit(owner, storage_limit_gb=0)
    come_due(schedule)
    assert (schedule.is_paused, schedule.jobs.count()) == (True, 1)
    assert "no room" in Notice.objects.get(user=clustered.viewer, kind="paused").text

    # A run counts against whoever started it, and deleting is never refused.
    assert used(clustered.editor) == 0
    regrouped = work(regroup_run(clustered.editor, run, 4)).run
    assert used(clustered.editor) > regrouped.model_file.size + regrouped.features_file.size
    limit(owner, job_limit=0)
    for each in list(dataset.uploads.all()):
        work(remove_upload(owner, each))
    for each in list(run.series.runs.all()):
        delete(owner, each)
    assert (used(owner), used(clustered.editor)) == (0, 0)


def test_a_file_that_does_not_fit_is_not_stored_and_previews_count(cast, settings):
    size = small_file().size
    settings.USER_STORAGE_BYTES = 2 * size
    browser, address = signed_in(cast.owner), f"/datasets/{cast.dataset.pk}/uploads"
    for _ in range(2):
        assert browser.post(address, {"file": [small_file(), small_file()]}).status_code == 200
    stored = default_storage.listdir(f"{cast.dataset.pk}/uploads")
    assert "no room" in browser.post(address, {"file": [small_file() for _ in range(3)]}).text
    assert "no room" in browser.post(f"/projects/{cast.project.pk}/uploads", {"file": small_file()}).text
    assert default_storage.listdir(f"{cast.dataset.pk}/uploads") == stored
    assert (cast.dataset.uploads.count(), cast.project.datasets.count()) == (2, 1)
    assert with_token(cast.owner).get("/api/v1/usage").json() == {
        "storage_bytes": 2 * size,
        "storage_limit": 2 * size,
        "jobs": 0,
        "job_limit": 200,
    }
    assert f'value="{2 * size}" max="{2 * size}"' in browser.get("/account").text


def test_a_compressed_file_counts_with_the_positions_that_came_out_of_it(cast):
    content = gzip.compress(as_csv(traffic([3])[0]))
    job = queue_upload(cast, content, "tracks.csv.gz")
    assert used(cast.owner) == len(content)
    work(job)
    assert used(cast.owner) > len(content) + sum(len(track.samples) for track in cast.dataset.tracks.all())


@pytest.mark.parametrize("limits", [{"USER_JOBS": 2}, {"USER_STORAGE_BYTES": 20}])
def test_requests_at_the_same_moment_cannot_pass_a_limit(live_site, cast, settings, limits):
    for name, value in limits.items():
        setattr(settings, name, value)
    together = Barrier(6)

    def accepted(_):
        together.wait()
        try:
            return bool(queue_upload(cast, b"ten bytes."))
        except (NoRoomError, TooManyJobsError):
            return False
        finally:
            connections.close_all()

    # No import of the dataset can finish while this lock is held.
    with job_lock(cast.dataset.pk), ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(accepted, range(6))) == 2
        cast.dataset.jobs.update(state="cancelled")


def test_an_upload_with_no_room_is_refused_before_it_is_sent(live_site, cast):
    limit(cast.owner, storage_limit_gb=1)
    cookie = f"trajsite_session={signed_in(cast.owner).session.session_key}"
    for prefix, sender in (
        ("/api/v1", {"Authorization": f"Bearer {issue_token(cast.owner)}"}),
        ("", {"Cookie": cookie}),
    ):
        with closing(http.client.HTTPConnection(live_site.removeprefix("http://"), timeout=60)) as connection:
            headers = sender | {"Content-Length": str(2 * 10**9)}
            connection.request("POST", f"{prefix}/datasets/{cast.dataset.pk}/uploads", headers=headers)
            response = connection.getresponse()
            assert response.status == 413
            assert b"no room for 2.0 GB more" in response.read()
