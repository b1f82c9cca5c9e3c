"""Adding to a dataset, taking from it, and applying other settings."""

from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from django.core.files.base import ContentFile
from django.test import Client
from django.utils import timezone

from clustering.actions.accounts import issue_token
from clustering.actions.jobs import cancel_job, retry_job
from clustering.actions.previews import preview_files, preview_new_dataset
from clustering.actions.uploads import clean_again, import_again, remove_upload
from clustering.formats.options import ReadOptions
from clustering.models import Dataset, RawPositions, Upload
from clustering.services.imports import importing, rebuilding
from clustering.services.imports.pending_rows import PendingRows
from clustering.services.imports.previews import expire_previews
from clustering.tracks.arrays import Tracks
from clustering.tracks.cleaning.options import CleaningOptions
from tests.routes import NOON, as_csv, traffic
from tests.views.test_access import site_routes
from tests.working import add_tracks, cluster_now, loaded, queue_upload, work


def stretch(tracks, start, end):
    return Tracks.from_parts([tracks[i][start:end] for i in range(len(tracks))], tracks.object_ids)


def current(cast):
    return sorted(cast.dataset.tracks.current().values_list("object_id", "position_count", "fingerprint"))


def test_a_repeated_file_says_that_it_added_nothing(cast):
    add_tracks(cast)
    assert add_tracks(cast).message.startswith("Nothing was added: the dataset already has these positions.")


def test_overlapping_exports_in_small_batches_give_the_whole_trips(cast, monkeypatch):
    monkeypatch.setattr(rebuilding, "BATCH_ROWS", 100)
    tracks, _ = traffic([7], count=40)
    add_tracks(cast, stretch(tracks, 0, 25))
    report = add_tracks(cast, stretch(tracks, 15, 40)).upload.import_report
    assert [count for _, count, _ in current(cast)] == [40] * 7
    assert (report.rows_read, report.rows_kept, report.tracks) == (175, 105, 7)
    assert [(entry.reason, entry.rows) for entry in report.set_aside] == [("duplicate", 70)]


def test_a_new_column_reaches_unchanged_tracks_and_goes_with_its_upload(cast):
    tracks, _ = traffic([1, 1])
    add_tracks(cast, stretch(tracks, 0, None))
    before = list(cast.dataset.tracks.order_by("pk").values_list("pk", "attributes"))
    labelled = add_tracks(cast, tracks).upload
    stored = cast.dataset.tracks.order_by("pk").values_list("pk", "attributes")
    assert list(stored) == [(before[0][0], {"route": "r0"}), (before[1][0], {"route": "r1"})]
    work(remove_upload(cast.owner, labelled))
    assert list(stored.all()) == before


def test_removing_an_upload_leaves_none_of_its_positions_even_in_retired_tracks(
    cast, client, django_capture_on_commit_callbacks
):
    tracks, _ = traffic([3], count=40)
    first = add_tracks(cast, stretch(tracks, 0, 20)).upload
    early_run = cluster_now(cast, k=1)
    second = add_tracks(cast, stretch(tracks, 20, 40)).upload
    path = Path(first.file.path)
    with django_capture_on_commit_callbacks(execute=True):
        job = work(remove_upload(cast.owner, first))

    assert job.message == "Removed tracks.csv. The dataset gained 3 tracks and lost 3."
    left = loaded(cast.dataset.tracks.all())
    np.testing.assert_array_equal(left.samples["lat"], stretch(tracks, 20, 40).samples["lat"])
    assert set(RawPositions.objects.filter(upload__dataset=cast.dataset).values_list("upload")) == {
        (second.pk,)
    }
    assert not path.exists()
    early_run.refresh_from_db()
    assert early_run.lost_tracks
    client.force_login(cast.viewer)
    assert "removed upload" in client.get(f"/datasets/{cast.dataset.pk}?run={early_run.pk}").text
    assert client.get(f"/runs/{early_run.pk}/routes").json()["total"] == 0


def test_removing_one_of_two_copies_keeps_the_tracks_and_recounts_the_other(clustered):
    before, first = current(clustered), clustered.dataset.uploads.get()
    copy = add_tracks(clustered).upload
    work(remove_upload(clustered.owner, first))
    copy.refresh_from_db()
    clustered.run.refresh_from_db()
    assert current(clustered) == before
    assert (copy.import_report.rows_set_aside, copy.import_report.tracks) == (0, 36)
    assert not clustered.run.lost_tracks


def test_a_cancelled_removal_removes_nothing_later(cast):
    upload = add_tracks(cast).upload
    cancel_job(cast.owner, remove_upload(cast.owner, upload))
    work(clean_again(cast.owner, cast.dataset, CleaningOptions(keep_stops=True)))
    assert (cast.dataset.uploads.get(), len(current(cast))) == (upload, 36)


def test_an_import_that_breaks_while_storing_leaves_nothing_and_can_be_retried(cast, monkeypatch):
    monkeypatch.setattr(rebuilding, "BATCH_ROWS", 100)
    replace_tracks = importing.replace_tracks

    def break_on_the_second_batch(dataset, keys, rows, kin):
        assert not dataset.tracks.exists(), "The disk fails."
        return replace_tracks(dataset, keys, rows, kin)

    monkeypatch.setattr(importing, "replace_tracks", break_on_the_second_batch)
    job = work(queue_upload(cast, as_csv(traffic([9])[0])), "failed")
    assert (current(cast), job.upload.raw_positions.count(), job.upload.imported) == ([], 0, False)
    monkeypatch.undo()
    retry_job(cast.owner, job)
    work(job)
    assert len(current(cast)) == 9


def test_other_cleaning_is_applied_from_the_originals_and_can_be_undone(cast):
    tracks, _ = traffic([2], count=40)
    tracks[0]["time"][20:] += 86_400
    upload = add_tracks(cast, tracks).upload
    split = current(cast)
    assert [count for _, count, _ in split] == [20, 20, 40]
    work(clean_again(cast.owner, cast.dataset, CleaningOptions(min_positions=30)))
    upload.refresh_from_db()
    assert [(entry.reason, entry.rows) for entry in upload.import_report.set_aside] == [("short_trip", 40)]
    work(clean_again(cast.owner, cast.dataset, CleaningOptions(as_is=True, min_positions=2)))
    assert [count for _, count, _ in current(cast)] == [40, 40]
    work(clean_again(cast.owner, cast.dataset, CleaningOptions(as_is=False)))
    assert current(cast) == split


def test_cleaning_that_would_leave_no_tracks_changes_nothing(cast):
    add_tracks(cast)
    job = work(clean_again(cast.owner, cast.dataset, CleaningOptions(min_positions=999)), "failed")
    cast.dataset.refresh_from_db()
    assert "would leave no tracks" in job.message
    assert (len(current(cast)), cast.dataset.cleaning_options) == (36, {})


def test_reading_again_with_another_id_replaces_the_objects(cast):
    upload = add_tracks(cast, traffic([1, 1])[0]).upload
    work(import_again(cast.owner, upload, ReadOptions(id_column="route"), CleaningOptions()))
    assert [name for name, _, _ in current(cast)] == ["r0", "r1"]
    assert sorted(upload.raw_positions.values_list("object_key", flat=True)) == ["r0", "r1"]


def test_an_id_too_long_for_an_index_is_imported(cast):
    name = np.random.default_rng(0).bytes(4000).hex()
    add_tracks(cast, Tracks.from_parts([traffic([1])[0][0]], [name]))
    assert cast.dataset.tracks.get().object_id == name


def test_a_file_of_moored_boats_fails_with_its_report(cast):
    rows = "".join(f"tug,{NOON + 60 * minute},52,4\n" for minute in range(30))
    job = work(queue_upload(cast, f"id,time,lat,lon\n{rows}".encode()), "failed")
    assert "object never moved (30)" in job.message
    assert (job.upload.imported, job.upload.import_report.rows_read) == (False, 30)


@pytest.mark.parametrize(("hours", "left"), [(23, 2), (25, 0)])
def test_abandoned_previews_go_after_a_day_with_their_files_and_new_datasets(
    cast, django_capture_on_commit_callbacks, hours, left
):
    new = preview_new_dataset(cast.owner, cast.project, [ContentFile(b"lat,lon", "a.csv")])
    preview_files(cast.owner, cast.dataset, [ContentFile(b"lat,lon", "b.csv")])
    uploads = Upload.objects.filter(dataset__project=cast.project)
    paths = [Path(upload.file.path) for upload in uploads]
    uploads.update(created_at=timezone.now() - timedelta(hours=hours))
    with django_capture_on_commit_callbacks(execute=True):
        expire_previews()
    assert (uploads.count(), sum(path.exists() for path in paths)) == (left, left)
    assert set(Dataset.objects.filter(project=cast.project)) == {cast.dataset, *([new] if left else [])}


def test_tracks_that_another_time_zone_moves_keep_their_successors(cast):
    content = as_csv(traffic([3])[0]).replace(b"+00:00", b"")
    upload = work(queue_upload(cast, content)).upload
    run = cluster_now(cast, k=1)
    work(import_again(cast.owner, upload, ReadOptions(timezone="Asia/Tokyo"), CleaningOptions()))
    moves = {m.track.started_at - m.track.successors.get().started_at for m in run.memberships.all()}
    assert moves == {timedelta(hours=9)}


def test_cancelling_stops_an_import_between_batches_and_stores_nothing(cast, monkeypatch):
    monkeypatch.setattr(rebuilding, "BATCH_ROWS", 100)
    monkeypatch.setattr("clustering.jobs.context.REPORT_EVERY_S", 0)
    job, batches = queue_upload(cast, as_csv(traffic([10], count=50)[0])), []

    def cancel_in_the_third_batch(*arguments):
        batches.append(job.stages.get(name="clean").progress)
        if len(batches) == 3:
            cancel_job(cast.owner, job)

    monkeypatch.setattr(PendingRows, "write", cancel_in_the_third_batch)
    work(job, "cancelled")
    assert (batches, current(cast), job.upload.raw_positions.count()) == ([0, 0.2, 0.4], [], 0)


def test_a_question_from_beyond_the_previews_rows_is_asked_on_reopening(cast, client, monkeypatch):
    monkeypatch.setattr("clustering.formats.preview.ROWS", 10)
    monkeypatch.setattr("clustering.formats.readers.delimited.BLOCK_CHARACTERS", 20_000)
    content = as_csv(traffic([120])[0]) + "Bjørn,2024-06-01T12:00:00Z,52,4,r0\n".encode("cp1252")
    upload = work(queue_upload(cast, content), "failed").upload
    client.force_login(cast.owner)
    assert 'type="radio" name="encoding" value="cp1252"' in client.get(f"/uploads/{upload.pk}/preview").text
    assert "is not UTF-8" not in client.get(f"/uploads/{upload.pk}/preview?encoding=cp1252").text


def test_a_file_too_large_for_memory_gives_the_same_tracks(cast, monkeypatch):
    first = add_tracks(cast).upload
    expected = current(cast)
    work(remove_upload(cast.owner, first))
    monkeypatch.setattr("clustering.tracks.buffers.MOST_BYTES_IN_MEMORY", 5000)
    monkeypatch.setattr("clustering.tracks.positions.SORTED_AT_ONCE", 333)
    monkeypatch.setattr("clustering.formats.readers.delimited.BLOCK_CHARACTERS", 5000)
    add_tracks(cast)
    assert current(cast) == expected


@pytest.mark.parametrize("survivors", ["a cluster", "one outlier", "none"])
def test_every_page_of_a_run_that_lost_tracks_still_opens(cast, survivors):
    lost = add_tracks(cast, traffic([12, 12])[0]).upload
    if survivors != "none":
        add_tracks(cast, traffic([12 if survivors == "a cluster" else 1], lat=52.5, prefix="far")[0])
    cast.run = cluster_now(cast, k=3 if survivors == "a cluster" else 2)
    if survivors == "one outlier":
        cast.run.memberships.update(outlier=True)
    work(remove_upload(cast.owner, lost))
    client = Client(
        headers={"Authorization": f"Bearer {issue_token(cast.owner)}"}, raise_request_exception=False
    )
    client.force_login(cast.owner)
    run, page = cast.run.pk, f"datasets/{cast.dataset.pk}?run={cast.run.pk}"
    paths = [each.replace("<uuid:run_id>", str(run)) for each in site_routes() if "<uuid:run_id>" in each]
    paths = [f"{each}?start=1717250400&seconds=60" for each in paths]
    paths += [f"datasets/{cast.dataset.pk}/report?run={run}"]
    paths += [f"{page}&cluster={found.cluster.number}" for found in cast.run.found.all()]
    statuses = {path: client.get(f"/{path}").status_code for path in [page, *paths] if "<" not in path}
    assert {path: status for path, status in statuses.items() if status not in (200, 405)} == {}
