"""Sharing a run's blocks out, with blocks so small that 36 tracks make several."""

from datetime import timedelta

import numpy as np
import pytest

from clustering.actions.jobs import retry_job
from clustering.actions.runs import start_run
from clustering.actions.uploads import remove_upload
from clustering.engine import pipeline, sources
from clustering.engine.routes import lending
from clustering.engine.settings import Settings
from clustering.jobs import fan_out
from clustering.models import Block, SharedWork
from clustering.services.stored_models import model_of
from clustering.storage.files import load_arrays
from tests.routes import same_groups, traffic
from tests.working import add_tracks, cluster_now, loaded, work


@pytest.fixture
def job(cast, monkeypatch):
    monkeypatch.setattr(pipeline, "TRAINING_TRACKS", 16)
    monkeypatch.setattr(sources, "BLOCK_TRACKS", 5)
    add_tracks(cast)
    return start_run(cast.owner, cast.dataset, Settings(k=3))


def on_call_for_help(monkeypatch, answer):
    monkeypatch.setattr(fan_out, "send", lambda task, key, *more, **options: answer(key))


def assert_as_if_alone(job):
    alone = pipeline.cluster(loaded(job.dataset.tracks.all()), Settings(k=3))
    job.run.refresh_from_db()
    np.testing.assert_array_equal(load_arrays(job.run.features_file)["features"], alone.features)
    assert same_groups(
        job.run.memberships.order_by("track").values_list("cohort__cluster"), np.arange(36) // 12
    )
    assert not SharedWork.objects.filter(job=job).exists()


def test_helpers_do_blocks_and_the_features_are_the_same(job, monkeypatch):
    helped = []
    on_call_for_help(monkeypatch, lambda key: helped.append(fan_out.help_with(key)))
    work(job)
    assert helped
    assert_as_if_alone(job)


def test_the_block_of_a_helper_that_died_is_taken_over(job, monkeypatch):
    monkeypatch.setattr(fan_out, "OVERDUE", timedelta(seconds=0.2))
    on_call_for_help(monkeypatch, lambda key: fan_out._take(Block.objects.filter(work=key, taken_at=None)))
    assert_as_if_alone(work(job))


def test_a_retry_keeps_the_blocks_that_were_finished(cast, job, monkeypatch):
    encode, calls = fan_out.Encoder.transform, []

    def fail_on_the_third(*arguments):
        calls.append(1)
        assert len(calls) != 3
        return encode(*arguments)

    monkeypatch.setattr(fan_out.Encoder, "transform", fail_on_the_third)
    work(job, "failed")
    retry_job(cast.owner, job)
    work(job)
    assert len(calls) == 5
    assert_as_if_alone(job)


def test_removing_an_upload_deletes_what_a_failed_run_had_shared(cast, job, monkeypatch):
    monkeypatch.setattr(fan_out.Encoder, "transform", None)
    assert SharedWork.objects.filter(job=work(job, "failed")).exists()
    work(remove_upload(cast.owner, cast.dataset.uploads.get()))
    assert not SharedWork.objects.filter(job=job).exists()


def test_beyond_a_number_of_tracks_those_on_routes_borrow_features_from_their_own_route(cast, monkeypatch):
    monkeypatch.setattr(pipeline, "TRAINING_TRACKS", 8)
    monkeypatch.setattr(pipeline, "ENCODED_TRACKS", 12)
    monkeypatch.setattr(lending, "FEWEST_ENCODED", 6)
    add_tracks(cast, traffic([30, 20, 6, 1])[0])
    run, tracks = cluster_now(cast), loaded(cast.dataset.tracks.all())
    stored, routes = (
        load_arrays(run.features_file),
        np.array([each.attributes["route"] for each in cast.dataset.tracks.order_by("pk")]),
    )
    assert sorted(each.members for each in run.shown_clusters()) == [6, 20, 30]
    apart = np.linalg.norm(
        stored["features"][:, None] - model_of(run).encoder.encode(tracks)["features"], axis=2
    )
    lenders = apart.argmin(axis=1)
    assert (apart.min(axis=1).max() < 1e-3, (routes[lenders] == routes).all()) == (True, True)
    is_own = lenders == np.arange(len(tracks))
    assert (is_own[np.isin(routes, ["r2", "r3"])].all(), is_own.sum() < 30) == (True, True)
