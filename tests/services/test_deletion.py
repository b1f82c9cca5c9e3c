"""A request puts things out of reach, and a worker purges them."""

import pytest
from django.core.files.storage import default_storage
from django.db import connection
from django.test.utils import CaptureQueriesContext

from clustering.actions.corrections import judge_tracks
from clustering.actions.rename_delete import delete
from clustering.actions.runs import regroup_run, start_run
from clustering.actions.uploads import remove_upload
from clustering.engine.features.fusion import Fusion
from clustering.engine.settings import Settings
from clustering.models import (
    Dataset,
    Deletion,
    Job,
    Membership,
    Project,
    RawPositions,
    Run,
    Series,
    Track,
)
from clustering.services.deletion.purge import purge as purge_one
from clustering.storage.files import remove_leftovers
from tests.faults.outcomes import stored_files
from tests.views.visitors import signed_in, with_token
from tests.working import add_tracks, work

# These grow with the tracks, so a request that leaves them alone costs the same at any size.
LARGE_TABLES = [model._meta.db_table for model in (Track, Membership, RawPositions)]


@pytest.fixture
def api(cast):
    return with_token(cast.owner)


@pytest.fixture
def purge(django_capture_on_commit_callbacks):
    def purge_all():
        with django_capture_on_commit_callbacks(execute=True):
            for key in Deletion.objects.values_list("pk", flat=True):
                purge_one(str(key))
        remove_leftovers()

    return purge_all


def correct(cast, run):
    return judge_tracks(cast.owner, run, run.memberships.all(), False, None)


def ask_to_delete(api, path):
    with CaptureQueriesContext(connection) as queries:
        response = api.delete(f"/api/v1/{path}")
    assert [query for query in queries if any(f'"{table}"' in query["sql"] for table in LARGE_TABLES)] == []
    assert response.status_code in (200, 204)
    return response


def statuses(api, paths):
    return {api.get(f"/api/v1/{path}").status_code for path in paths}


def paths_in(run, *corrections):
    own = [f"runs/{run.pk}{part}" for part in ("", "/clusters", "/tracks")]
    return [*own, f"jobs/{run.jobs.get().pk}", *(f"corrections/{each.pk}" for each in corrections)]


@pytest.mark.parametrize("noun", ["project", "dataset"])
def test_a_project_or_dataset_is_out_of_reach_at_once_and_then_its_rows_and_files_go(
    api, clustered, purge, noun
):
    run, dataset = clustered.run, clustered.dataset
    paths = paths_in(run, correct(clustered, run))
    paths += [f"datasets/{dataset.pk}", f"uploads/{dataset.uploads.get().pk}"]
    assert statuses(api, paths) == {200}
    ask_to_delete(api, f"{noun}s/{getattr(clustered, noun).pk}")
    assert statuses(api, paths) == {404}
    assert dataset.name not in signed_in(clustered.owner).get("/").text
    assert run.model_file.name in stored_files(dataset.pk)

    purge()
    assert not default_storage.exists(str(dataset.pk))
    for rows in (
        dataset.tracks,
        run.memberships,
        run.series.sightings,
        Dataset.objects.filter(pk=dataset.pk),
    ):
        assert not rows.exists()
    assert not Deletion.objects.exists()
    assert Project.objects.filter(pk=clustered.project.pk).exists() == (noun == "dataset")


def test_a_deleted_run_gives_way_to_the_one_before_and_the_last_takes_its_series(api, clustered, purge):
    purge()
    first, dataset, browser = clustered.run, clustered.dataset, signed_in(clustered.owner)
    kept, files = paths_in(first, correct(clustered, first)), stored_files(dataset.pk)
    second = work(regroup_run(clustered.owner, first, 2)).run
    paths = paths_in(second)
    waiting = regroup_run(clustered.owner, second, 4)
    assert statuses(api, paths) == {200}

    ask_to_delete(api, f"runs/{second.pk}")
    assert (statuses(api, paths), statuses(api, kept)) == ({404}, {200})
    assert Series.objects.get(dataset=dataset).current_run == first
    for page in (f"/datasets/{dataset.pk}", f"/api/v1/series/{first.series_id}/trend", "/notices"):
        response = (api if "api" in page else browser).get(page)
        assert (response.status_code, str(second.pk) in response.text) == (200, False)
    assert work(waiting, "failed").message == "The run to regroup has been deleted."

    delete(clustered.owner, waiting.run)
    purge()
    assert stored_files(dataset.pk) == files
    assert (first.memberships.count(), second.memberships.count()) == (36, 0)

    cluster = f"clusters/{first.found.first().cluster_id}"
    ask_to_delete(api, f"runs/{first.pk}")
    assert statuses(api, [*kept, cluster]) == {404}
    purge()
    assert not Series.objects.filter(pk=first.series_id).exists()
    assert (dataset.tracks.count(), len(stored_files(dataset.pk))) == (36, 1)


def test_a_correction_outlasts_the_run_that_it_was_made_in(clustered):
    second = work(regroup_run(clustered.owner, clustered.run, 2)).run
    correct(clustered, second)
    delete(clustered.owner, second)
    assert clustered.run.memberships.filter(reviewed=True).count() == 36


def test_a_run_that_is_deleted_while_it_computes_is_purged_once_its_worker_has_let_go(
    cast, purge, monkeypatch
):
    add_tracks(cast)
    job, fit, seen = start_run(cast.owner, cast.dataset, Settings(k=3)), Fusion.fit, []

    def delete_and_go_on(batch, progress):
        delete(cast.owner, job.run)
        purge()
        seen.append(len(stored_files(cast.dataset.pk)))
        return fit(batch, progress)

    monkeypatch.setattr(Fusion, "fit", delete_and_go_on)
    work(job, "cancelled")
    assert seen[0] > 1
    purge()
    assert len(stored_files(cast.dataset.pk)) == 1
    assert not Run.objects.filter(pk=job.run_id).exists()


def test_removing_an_upload_leaves_the_work_to_a_job(api, cast, django_capture_on_commit_callbacks):
    upload = add_tracks(cast).upload
    job = cast.dataset.jobs.get(pk=ask_to_delete(api, f"uploads/{upload.pk}").json()["job_id"])
    with django_capture_on_commit_callbacks(execute=True):
        work(job)
    assert (cast.dataset.tracks.count(), stored_files(cast.dataset.pk)) == (0, set())


def test_a_correction_that_only_a_deleted_run_took_up_goes_to_the_next(clustered):
    first, owner = clustered.run, clustered.owner
    second = work(regroup_run(owner, first, 2)).run
    correct(clustered, first)
    delete(owner, work(regroup_run(owner, second, 3)).run)
    assert work(regroup_run(owner, second, 3)).run.memberships.filter(reviewed=True).count() == 36


def test_a_regrouping_waits_while_an_upload_is_being_removed(clustered):
    removal = remove_upload(clustered.owner, clustered.dataset.uploads.get())
    Job.objects.filter(pk=removal.pk).update(state="running")
    work(regroup_run(clustered.owner, clustered.run, 2), "queued")
