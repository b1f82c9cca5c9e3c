"""Workers, the broker and the database die under running jobs, and nobody comes to help."""

import os
import re
import signal

import numpy as np
import pytest
from django.conf import settings
from django.db import OperationalError, connection
from redis import Redis

from clustering.actions.corrections import start_split
from clustering.actions.rename_delete import delete
from clustering.actions.runs import place_new_tracks, regroup_run, start_run
from clustering.engine.settings import Settings
from clustering.engine.stages import STAGE_TITLES
from clustering.jobs import lifecycle
from clustering.jobs.locks import is_locked_by_worker
from clustering.models import Dataset, Deletion, Run
from clustering.models.job_kinds import JobKind
from clustering.services.deletion import purge
from clustering.services.stored_features import features_of
from clustering.storage.files import load_arrays
from tests.faults.outcomes import (
    done,
    finished,
    in_new_dataset,
    stored_files,
    wait_until_no_file_is_left_over,
)
from tests.processes import children, family, kill
from tests.routes import as_csv, traffic
from tests.waiting import wait_for
from tests.working import add_tracks, cluster_now, queue_upload

pytestmark = pytest.mark.faults

STAGES = {
    "import": list(JobKind.IMPORT.spec.stages),
    "cluster": ["load", *STAGE_TITLES, "store"],
    "regroup": ["kmeans", "store"],
    "place": ["place", "store"],
    "split": ["split", "store"],
}


def held_job(cast, gates, kind, stage):
    """A job in a dataset of its own, which will stop at the end of that stage. No worker may be running yet."""
    cast = in_new_dataset(cast)
    if kind != "import":
        add_tracks(cast)
    run = None if kind in ("import", "cluster") else cluster_now(cast, k=3)
    if kind == "place":
        add_tracks(cast, traffic([2], seed=1, prefix="late")[0])
    gates.close(cast.dataset.pk, stage)
    return {
        "import": lambda: queue_upload(cast, as_csv(traffic([12, 12, 12])[0])),
        "cluster": lambda: start_run(cast.owner, cast.dataset, Settings(k=3)),
        "regroup": lambda: regroup_run(cast.owner, run, 2),
        "place": lambda: place_new_tracks(cast.owner, run),
        "split": lambda: start_split(cast.owner, run, run.found.first().cluster_id, 2, None),
    }[kind]()


def assert_done_once(job):
    done(job)
    wait_until_no_file_is_left_over(job.dataset)
    tracks = 38 if job.kind == "place" else 36
    assert job.dataset.tracks.count() == tracks
    if run := Run.objects.filter(jobs=job).first():
        clusters = {"regroup": 2, "split": 4}.get(job.kind, 3)
        assert (run.memberships.count(), len(run.cluster_summaries())) == (tracks, clusters)
        assert len(features_of(run)["features"]) == tracks


def service_pid(name):
    log = (settings.HOME.folder("logs") / "services-supervisor.log").read_text()
    return int(re.findall(rf"spawned: '{name}' with pid (\d+)", log)[-1])


def wait_for_attempt(number, jobs, gates):
    def have_begun():
        return all(job.refresh_from_db() or job.attempts == number for job in jobs)

    wait_for(have_begun, pause=0.5)
    gates.wait_for(len(jobs))


def test_every_stage_survives_the_death_of_its_process_and_then_of_its_whole_worker(
    cast, gates, start_worker
):
    jobs = [held_job(cast, gates, kind, stage) for kind in STAGES for stage in STAGES[kind]]
    # Two more, for the sweep.
    worker = start_worker(concurrency=len(jobs) + 2)
    gates.wait_for(len(jobs))
    kill(children(worker.pid))
    wait_for_attempt(2, jobs, gates)
    kill(family(worker.pid))
    gates.wait_for(0)
    gates.open()
    start_worker(concurrency=2)
    for job in jobs:
        assert_done_once(job)
        assert (job.attempts, job.crashes) == (3, 2)
    first, *rest = (
        load_arrays(Run.objects.get(jobs=job).features_file) for job in jobs if job.kind == "cluster"
    )
    for other in rest:
        np.testing.assert_array_equal(other["features"], first["features"])


def test_a_job_that_kills_its_worker_each_time_fails_with_a_reason(cast, gates, start_worker):
    job = held_job(cast, gates, "import", "store")
    worker = start_worker(concurrency=2)
    for attempt in range(lifecycle.MAX_CRASHES):
        wait_for_attempt(attempt + 1, [job], gates)
        kill(children(worker.pid))
    assert (finished(job).state, job.message) == ("failed", lifecycle.GAVE_UP)
    assert not job.dataset.tracks.exists()


def test_a_worker_that_is_told_to_stop_costs_its_job_nothing(cast, gates, start_worker):
    job = held_job(cast, gates, "import", "clean")
    worker = start_worker()
    gates.wait_for(1)
    worker.terminate()
    # The gate holds the job's row, as only a test would, so the worker's note of the interruption has to queue for it.
    wait_for(lambda: gates.ask("SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock'"))
    kill(children(worker.pid))
    wait_for(lambda: job.refresh_from_db() or job.interrupted)
    gates.open()
    start_worker(name="next")
    assert_done_once(job)
    assert (job.attempts, job.crashes) == (2, 0)


def test_queued_jobs_survive_a_restart_of_the_broker(cast, gates, start_worker):
    jobs = [held_job(cast, gates, "import", "clean") for _ in range(4)]
    start_worker(concurrency=2)
    gates.wait_for(2)
    with Redis.from_url(settings.REDIS_URL) as broker:
        assert broker.llen("long")
    kill([service_pid("valkey")])
    jobs.append(held_job(cast, gates, "import", "clean"))
    gates.open()
    for job in jobs:
        assert_done_once(job)
        assert job.attempts == 1


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["stopped", "killed"])
def test_jobs_survive_a_restart_of_the_database(cast, gates, start_worker, stop):
    points = [("import", "store"), ("cluster", "temporal"), ("cluster", "store")]
    jobs = [held_job(cast, gates, *point) for point in points]
    start_worker(concurrency=len(jobs) + 1)
    gates.wait_for(len(jobs))
    connection.close()
    os.kill(old := service_pid("postgres"), stop)

    def is_back():
        try:
            return service_pid("postgres") != old and Dataset.objects.exists()
        except OperationalError:
            connection.close()

    wait_for(is_back)
    gates.open()
    for job in jobs:
        assert_done_once(job)
        assert (job.attempts, job.crashes) == (2, 0)


def test_a_dataset_that_is_deleted_while_it_runs_leaves_nothing_even_if_no_worker_is_told(
    cast, start_worker, monkeypatch
):
    monkeypatch.setattr(purge, "send", lambda *arguments: None)
    add_tracks(cast, traffic([100, 100, 100])[0])
    job = start_run(cast.owner, cast.dataset, Settings(k=3, method="paper"))
    start_worker(concurrency=2)
    wait_for(lambda: job.stages.filter(name="temporal", state="running").exists())
    assert is_locked_by_worker(job.pk)
    assert len(stored_files(cast.dataset.pk)) > 1
    delete(cast.owner, cast.dataset)
    wait_for(lambda: not Deletion.objects.exists())
    assert not Dataset.objects.filter(pk=cast.dataset.pk).exists()
    assert not is_locked_by_worker(job.pk)
    assert not stored_files(cast.dataset.pk)
