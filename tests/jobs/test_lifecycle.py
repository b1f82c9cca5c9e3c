from pathlib import Path

import pytest
from django.db import OperationalError, connection, transaction

from clustering.actions.jobs import cancel_job, retry_job
from clustering.actions.runs import start_run
from clustering.engine.features.fusion import Fusion
from clustering.engine.learned import rendering
from clustering.engine.settings import Settings
from clustering.errors import InputError
from clustering.jobs import lifecycle
from clustering.tasks import run_job
from tests.routes import as_csv, traffic
from tests.working import add_tracks, cluster_now, queue_upload, work


@pytest.fixture
def job(cast):
    add_tracks(cast)
    return start_run(cast.owner, cast.dataset, Settings(k=3))


def fail_with(error):
    def fail(*arguments):
        raise error

    return fail


def test_a_run_records_every_stage_with_its_time_and_training_loss(job, full_training):
    stages = {stage.name: stage for stage in work(job).stages.all()}
    assert list(stages) == [
        "load",
        "render",
        "match",
        "shape",
        "temporal",
        "fusion",
        "encode",
        "kmeans",
        "events",
        "store",
    ]
    assert all(
        stage.state == "done" and stage.progress == 1 and stage.seconds > 0 for stage in stages.values()
    )
    assert [name for name, stage in stages.items() if stage.losses] == ["shape", "temporal", "fusion"]
    assert stages["temporal"].losses[-1] < stages["temporal"].losses[0] / 2
    assert not any(stage.output for stage in stages.values())


def test_a_doubled_message_publishes_once(job):
    work(job)
    run_job(str(job.pk))
    assert job.run.memberships.count() == 36
    assert work(job).attempts == 1


def test_a_double_click_starts_one_run(cast, job):
    assert start_run(cast.owner, cast.dataset, Settings(k=3)) == job
    assert start_run(cast.owner, cast.dataset, Settings(k=4)) != job


def test_an_expected_failure_is_a_sentence_for_the_user(cast):
    add_tracks(cast)
    job = work(start_run(cast.owner, cast.dataset, Settings(k=99)), "failed")
    assert job.message == "99 clusters were asked for, but there are only 36 tracks."


def test_a_crash_is_logged_and_its_details_are_not_shown(job, monkeypatch, caplog):
    monkeypatch.setattr(Fusion, "fit", fail_with(RuntimeError("a private path")))
    assert work(job, "failed").message == lifecycle.CRASHED
    assert "a private path" in caplog.text
    assert job.stages.get(name="fusion").state == "failed"


def test_a_retry_resumes_from_the_saved_stages_and_gives_the_same_clusters(cast, job, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Fusion, "fit", fail_with(RuntimeError()))
        work(job, "failed")
    retry_job(cast.owner, job)
    with monkeypatch.context() as patch:
        patch.setattr(rendering.Renderer, "transform", fail_with(AssertionError("rendered again")))
        resumed = work(job).run
    uninterrupted = cluster_now(cast, k=3)
    columns = ("track", "cohort__cluster", "firmness")
    assert set(resumed.memberships.values_list(*columns)) == set(
        uninterrupted.memberships.values_list(*columns)
    )


def test_saved_stages_are_not_used_for_other_tracks(cast, job, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Fusion, "fit", fail_with(RuntimeError()))
        work(job, "failed")
    add_tracks(cast, traffic([5], seed=1, prefix="late")[0])
    retry_job(cast.owner, job)
    assert work(job).run.memberships.count() == 41


def test_a_job_cancelled_while_it_runs_publishes_nothing(cast, job, monkeypatch):
    fit = Fusion.fit

    def cancel_and_go_on(batch, progress):
        cancel_job(cast.owner, job)
        return fit(batch, progress)

    monkeypatch.setattr(Fusion, "fit", cancel_and_go_on)
    run = work(job, "cancelled").run
    assert (run.published_at, run.memberships.count()) == (None, 0)
    assert job.stages.get(name="kmeans").state == "queued"


def test_a_finished_job_can_be_neither_cancelled_nor_retried(cast, job):
    work(job)
    with pytest.raises(InputError, match="already finished"):
        cancel_job(cast.owner, job)
    with pytest.raises(InputError, match="failed or cancelled"):
        retry_job(cast.owner, job)


def test_a_job_that_keeps_killing_its_worker_is_given_up(job, monkeypatch):
    monkeypatch.setattr(rendering.Renderer, "transform", fail_with(SystemExit()))
    for _ in range(lifecycle.MAX_CRASHES):
        with pytest.raises(SystemExit):
            run_job(str(job.pk))
    assert work(job, "failed").message == lifecycle.GAVE_UP


def test_a_run_waits_for_the_upload_before_it(cast):
    upload = queue_upload(cast, as_csv(traffic([6, 6])[0]))
    run = work(start_run(cast.owner, cast.dataset, Settings(k=2)), "queued")
    work(upload)
    assert work(run).message == "12 tracks in 2 clusters."


def test_a_run_fails_with_the_upload_that_it_waited_for_and_can_then_go_without_it(cast):
    add_tracks(cast)
    upload = queue_upload(cast, b"name,age\nAda,36\n", "people.csv")
    run = start_run(cast.owner, cast.dataset, Settings(k=3))
    work(upload, "failed")
    assert "waited for people.csv" in work(run, "failed").message
    retry_job(cast.owner, run)
    assert work(run).run.uploads == [{"name": "tracks.csv", "read_options": {}, "cleaning_options": {}}]


def database_error(condition):
    def fail(*arguments):
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(f"DO $$ BEGIN RAISE {condition}; END $$")

    return fail


def blaming_the_file(*arguments):
    try:
        with Path("/dev/full").open("wb", buffering=0) as file:
            file.write(b"unpacked")
    except OSError:
        raise InputError("The archive is damaged.") from None


@pytest.fixture
def import_job(cast):
    return queue_upload(cast, as_csv(traffic([3])[0]))


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (database_error("disk_full"), lifecycle.DISK_FULL),
        (blaming_the_file, lifecycle.DISK_FULL),
        (database_error("out_of_memory"), lifecycle.NO_MEMORY),
        (fail_with(MemoryError()), lifecycle.NO_MEMORY),
        (database_error("program_limit_exceeded"), lifecycle.CRASHED),
    ],
)
def test_a_failure_names_its_real_cause_at_the_first_attempt(import_job, fault, reason):
    lifecycle.execute(import_job.pk, {"import": fault})
    assert (work(import_job, "failed").message, import_job.attempts) == (reason, 1)


def test_losing_the_database_is_no_crash_but_has_its_own_limit(import_job, monkeypatch):
    # The test's own transaction would go with the connection.
    monkeypatch.setattr(connection, "close_if_unusable_or_obsolete", lambda: None)
    for _ in range(lifecycle.MAX_ATTEMPTS):
        with pytest.raises(OperationalError):
            lifecycle.execute(import_job.pk, {"import": database_error("admin_shutdown")})
    assert (work(import_job, "failed").message, import_job.crashes) == (lifecycle.KEPT_STOPPING, 0)


@pytest.mark.parametrize("ending", [lambda: "Stored.", fail_with(InputError("Refused."))])
def test_a_worker_whose_job_was_taken_over_can_neither_finish_nor_fail_it(import_job, ending):
    def overtaken(context):
        lifecycle._claim(import_job.pk)
        message = ending()
        context.finish("store", lambda: message)

    lifecycle.execute(import_job.pk, {"import": overtaken})
    import_job.refresh_from_db()
    assert (import_job.state, import_job.message) == ("running", "")


def test_the_page_shows_failed_and_waiting_jobs_however_many_came_after(cast, client, monkeypatch):
    monkeypatch.setattr("clustering.views.job_progress.RECENT_JOBS", 1)
    jobs = [queue_upload(cast, b"name,age\nAda,36\n", f"{number}.csv") for number in range(3)]
    work(jobs[0], "failed")
    client.force_login(cast.owner)
    assert [job for job, _ in client.get(f"/datasets/{cast.dataset.pk}").context["jobs"]] == jobs
