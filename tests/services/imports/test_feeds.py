"""A further file changes only the trips that it continues, and every report stays true."""

from collections import Counter

import numpy as np
import pytest
from django.core.files.base import ContentFile

from clustering.actions.previews import preview_files
from clustering.actions.runs import place_new_tracks
from clustering.actions.uploads import clean_again, import_again, remove_upload
from clustering.engine.routes.paths import Paths
from clustering.formats.options import ReadOptions
from clustering.models import Track
from clustering.services.imports import surroundings
from clustering.services.stored_features import features_of
from clustering.services.stored_models import model_of
from clustering.tracks.arrays import Tracks
from clustering.tracks.cleaning.options import CleaningOptions
from clustering.tracks.reasons import Reason
from tests.movers import DAY, bus, feed, migrant, recording
from tests.routes import NOON, as_csv, traffic
from tests.services.corrections.test_no_drift import filtered_run
from tests.services.imports.test_rebuilding import stretch
from tests.services.imports.test_settled_trips import add, trips
from tests.working import add_tracks, cluster_now, loaded, queue_upload, work
from trajsite import read_tracks


def assert_reports_add_up(cast):
    tracks = cast.dataset.tracks.current()
    uploads = cast.dataset.uploads.filter(imported=True)
    assert sum(each.report["rows_kept"] for each in uploads) == sum(each.position_count for each in tracks)
    for upload in uploads:
        own, report = tracks.from_upload(upload), upload.import_report
        stored = Counter(b"".join(upload.raw_positions.values_list("reasons", flat=True)))
        assert (report.rows_read, report.rows_kept) == (stored.total(), stored.pop(0, 0))
        assert {each.reason: each.rows for each in report.set_aside} == {
            Reason(n).code: rows for n, rows in stored.items()
        }
        assert (report.tracks, report.objects) == (own.count(), len({each.object_key for each in own}))


def between(rows, since, until):
    return [row for row in rows if since <= float(row.split(",")[1]) - NOON < until]


@pytest.mark.parametrize("seed", range(3))
def test_reports_add_up_to_what_is_stored_whatever_comes_and_goes(cast, seed):
    random = np.random.default_rng(seed)
    rows = (
        bus("a", 9)
        + bus("b", 6, layover=700, noise=30)
        + recording("c", [(0, 0), (30_000, 0), (9000, 50_000)], 900)
    )
    uploads = [add(cast, recording("far", [(0, 9e5), (900, 9.1e5)], 60))]
    for since in random.permutation(8) * 4500:
        uploads.append(add(cast, between(rows, since, since + random.choice([4500, 6000]))))
        if (step := random.integers(5)) == 0:
            work(remove_upload(cast.owner, uploads.pop(random.integers(1, len(uploads)))))
        elif step == 1:
            work(import_again(cast.owner, random.choice(uploads), ReadOptions(), CleaningOptions()))
        assert_reports_add_up(cast)
    samples = loaded(cast.dataset.tracks.current()).samples
    assert len(np.unique(samples[["time", "lat", "lon"]])) == len(samples)
    work(clean_again(cast.owner, cast.dataset, CleaningOptions()))
    assert_reports_add_up(cast)


def test_a_file_that_would_shift_an_objects_thresholds_leaves_its_settled_trips_alone(cast):
    hop = [(600, 900), (1200, 900), (600, 0), (1200, 0)]
    add(cast, recording("boat", [(0, 0), *hop * 3], 60, noise=3))
    settled = trips(cast)
    later = add(cast, recording("boat", [(0, 0), (20_000, 1e6)], 20, start=NOON + DAY))
    assert (len(settled), settled <= trips(cast), len(trips(cast))) == (6, True, 7)
    work(remove_upload(cast.owner, later))
    assert trips(cast) == settled


def test_a_days_import_loads_no_more_history_than_the_day_before(cast, monkeypatch):
    seen, decode = [], surroundings.stored_part
    monkeypatch.setattr(surroundings, "stored_part", lambda *row: seen.append(row[1]) or decode(*row))
    for day in range(6):
        seen.clear()
        upload = add(cast, bus("a", 6, start=NOON + day * DAY))
    assert seen == [cast.dataset.uploads.exclude(pk=upload.pk).last().pk]


def test_a_trip_that_comes_a_fix_a_file_is_one_track_and_the_job_says_so(cast):
    add(cast, bus("other", 1))
    for row in recording("slow", [(0, 0), (8 * DAY, 80_000)], DAY):
        job = work(queue_upload(cast, feed([row])))
    assert cast.dataset.tracks.current().get(object_key="slow").position_count == 8
    assert job.message.endswith("It continued 1 trip.")
    assert_reports_add_up(cast)


def test_a_migration_that_comes_in_monthly_files_ends_where_the_bird_stays(cast):
    rows = migrant("a", 2)
    add(cast, between(rows, 0, 330 * DAY))
    for day in range(330, 520, 19):
        add(cast, between(rows, day * DAY, (day + 19) * DAY))
    starts, ends = loaded(cast.dataset.tracks.current()).time_spans()
    assert (ends - starts) / DAY == pytest.approx([21] * 3, abs=4)


def unnamed(rows):
    return "\n".join(["time,lat,lon", *(row.partition(",")[2] for row in rows)]).encode()


@pytest.mark.parametrize(("order", "objects"), [((0, 1, 2), 1), ((2, 1, 0), 1), ((0, 2, 1), 2)])
def test_files_with_no_id_that_share_an_hour_are_one_object_and_nothing_is_doubled(
    cast, tmp_path, order, objects
):
    rows = recording("boat", [(0, 0), (30_000, 150_000)], 120)
    paths = [tmp_path / f"day{day}.csv" for day in order]
    for day, path in zip(order, paths, strict=True):
        path.write_bytes(unnamed(between(rows, day * 9000, day * 9000 + 12_600)))
        work(queue_upload(cast, path.read_bytes(), path.name))
    tracks = loaded(cast.dataset.tracks.current())
    assert (len(set(tracks.object_ids)), len(tracks.samples)) == (objects, len(rows))
    assert np.diff(read_tracks(*paths).offsets).tolist() == [len(rows)]


def test_the_preview_allows_for_what_the_dataset_has(cast, client):
    tracks, _ = traffic([3], count=40)
    add_tracks(cast, stretch(tracks, 0, 25))
    preview_files(cast.owner, cast.dataset, [ContentFile(as_csv(stretch(tracks, 15, 40)), "a.csv")])
    client.force_login(cast.owner)
    page = client.get(f"/datasets/{cast.dataset.pk}/preview").text
    assert "Continues 3 trips" in page
    assert "Keeps 45 of 75 rows" in page


def test_a_removed_uploads_values_leave_retired_tracks_too(cast):
    tracks, _ = traffic([2], count=40)
    add_tracks(cast, stretch(tracks, 0, 20))
    cluster_now(cast, k=1)
    half = stretch(tracks, 0, 20)
    labelled = add_tracks(
        cast, Tracks(half.samples, half.offsets, half.object_ids, [{"owner": "secret"}] * 2)
    ).upload
    add_tracks(cast, stretch(tracks, 20, 40))
    assert cast.dataset.tracks.filter(attributes__owner="secret").count() == 4
    work(remove_upload(cast.owner, labelled))
    assert [*cast.dataset.tracks.values_list("attributes", flat=True)] == [{}] * 4


def test_placing_leaves_the_features_file_alone_and_a_removal_takes_its_rows_out(clustered):
    run, file = clustered.run, clustered.run.features_file.name
    first = clustered.dataset.uploads.get()
    late = add_tracks(clustered, traffic([6, 6], seed=1, prefix="late", start=NOON + 3 * DAY)[0]).upload
    work(place_new_tracks(clustered.owner, run))
    window = filtered_run(clustered, last_days=1)
    run.refresh_from_db()
    assert (run.features_file.name, len(features_of(run)["features"])) == (file, 48)
    assert len(features_of(window)["anchor_features"])

    work(remove_upload(clustered.owner, first))
    for each in (run, window):
        each.refresh_from_db()
    assert set(features_of(run)["track_ids"]) == {track.pk for track in Track.objects.from_upload(late)}
    assert not len(features_of(window)["anchor_features"])


def test_a_removal_takes_its_lines_out_of_the_model_and_routes_go_on_with_the_tracks_that_are_left(cast):
    first = add_tracks(cast, traffic([8, 8, 8])[0]).upload
    add_tracks(cast, traffic([0, 6], seed=1, prefix="member")[0])
    run = cluster_now(cast)
    unplaced = add_tracks(cast, traffic([0, 0, 3], seed=2, prefix="unplaced")[0]).upload
    for upload in (first, unplaced):
        work(remove_upload(cast.owner, upload))
        run.refresh_from_db()
        model = model_of(run)
        left = Paths.of_tracks(loaded(cast.dataset.tracks.all())).points
        assert sorted(model.screen.exemplars.tolist()) == sorted(left.tolist())

    add_tracks(cast, traffic([2, 2], seed=3, prefix="late")[0])
    work(place_new_tracks(cast.owner, run))
    placed = set(run.memberships.values_list("track__attributes__route", "outlier"))
    assert placed == {("r0", True), ("r1", False)}


def test_rows_that_lost_to_a_removed_upload_make_their_trip(cast):
    add(cast, bus("other", 1))
    parked = add(cast, recording("a", [(0, 0), (1800, 0)], 60, noise=0))
    add(cast, recording("a", [(0, 100), (1800, 550)], 60, noise=0))
    work(remove_upload(cast.owner, parked))
    assert cast.dataset.tracks.current().get(object_key="a").position_count == 30
    assert_reports_add_up(cast)


@pytest.mark.parametrize(("moored", "decimals"), [(0, 5), (9000, 6)], ids=["fewer decimals", "at rest"])
def test_an_object_with_no_id_is_found_again_and_outlasts_its_first_files_name(cast, moored, decimals):
    rows = recording("boat", [(0, 0), (9000, 50_000), (moored, 50_000), (12_000, 99_000)], 120, noise=0)
    first = work(queue_upload(cast, unnamed(between(rows, 0, 15_000)), "secret.csv")).upload
    cells = (row.split(",") for row in between(rows, 11_000, 40_000))
    later = [f",{time},{float(lat):.{decimals}f},{float(lon):.{decimals}f}" for _, time, lat, lon in cells]
    work(queue_upload(cast, unnamed(later), "later.csv"))
    assert set(loaded(cast.dataset.tracks.current()).object_ids) == {"secret.csv"}
    work(remove_upload(cast.owner, first))
    assert set(loaded(cast.dataset.tracks.all()).object_ids) == {"later.csv"}


@pytest.mark.parametrize(
    ("stored", "later"), [("Zoe\u0301", "Zoe\u0301"), ("Zoe\u0301", "Zo\u00e9"), ("7.0", "7")]
)
def test_an_id_that_was_stored_as_its_file_spelled_it_is_continued(cast, monkeypatch, stored, later):
    way = [(0, 0), (3000, 30_000)]
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("clustering.formats.frame_conversion.plain_id", str)
        earlier_release.setattr("clustering.formats.conversion.with_bare_numbers", list)
        add(cast, between(recording(stored, way, 60), 0, 1500))
    add(cast, between(recording(later, way, 60), 1500, 4000))
    [track] = cast.dataset.tracks.current()
    assert (track.object_id, len(track.upload_ids)) == (stored, 2)
