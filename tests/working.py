"""Runs a job in the test's own process, for tests whose data is never committed."""

from django.core.files.base import ContentFile

from clustering.actions.runs import start_run
from clustering.actions.uploads import upload_file
from clustering.engine.settings import Settings
from clustering.formats.options import ReadOptions
from clustering.jobs.locks import job_lock
from clustering.tasks import run_job
from clustering.tracks.cleaning.options import CleaningOptions
from tests.routes import as_csv, traffic
from tests.waiting import wait_for


def work(job, expected="done"):
    def attempt():
        with job_lock(job.pk) as locked:
            if locked:
                run_job(str(job.pk))
            return locked

    # A live worker that was told of the job holds its lock for a moment, though it cannot see the row.
    wait_for(attempt)
    job.refresh_from_db()
    assert job.state == expected, job.message
    return job


def queue_upload(cast, content, name="tracks.csv"):
    return upload_file(cast.owner, cast.dataset, ContentFile(content, name), ReadOptions(), CleaningOptions())


def add_tracks(cast, tracks=None):
    return work(queue_upload(cast, as_csv(tracks or traffic([12, 12, 12])[0])))


def cluster_now(cast, **settings):
    return work(start_run(cast.owner, cast.dataset, Settings(**settings))).run


def loaded(tracks):
    return tracks.in_order(list(tracks.order_by("pk").values_list("pk", flat=True)))
