"""A further file changes only the trips that it continues, and every report stays true."""

import io
from collections import Counter
from importlib import import_module
from itertools import cycle
from zipfile import ZipFile

import numpy as np
import pytest
from django.apps import apps
from django.core.files.base import ContentFile
from django.db import connection

from clustering.actions.corrections import judge_tracks
from clustering.actions.previews import preview_files
from clustering.actions.runs import place_new_tracks
from clustering.actions.uploads import clean_again, import_again, remove_upload, upload_file
from clustering.engine.archive import unflatten
from clustering.engine.routes.paths import Paths
from clustering.formats.options import ReadOptions
from clustering.models import RawPositions, Track, Upload
from clustering.services.imports import surroundings
from clustering.services.stored_features import features_of
from clustering.services.stored_models import model_of
from clustering.storage.bulk_rows import analyse, binary_query
from clustering.storage.files import load_arrays
from clustering.tracks.arrays import Tracks, as_datetime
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


BOAT = recording("boat", [(0, 0), (30_000, 150_000)], 120)


def boat_day(day):
    """Each shares an hour with the next."""
    return unnamed(between(BOAT, day * 9000, day * 9000 + 12_600))


def voyages(cast):
    return list(
        cast.dataset.tracks.current().order_by("started_at").values_list("object_id", "position_count")
    )


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (0, 2, 1), (1, 2, 0)])
def test_files_with_no_id_are_one_object_while_shared_hours_link_them(cast, tmp_path, order):
    paths, uploads = [tmp_path / f"day{day}.csv" for day in order], {}
    for day, path in zip(order, paths, strict=True):
        path.write_bytes(boat_day(day))
        uploads[day] = work(queue_upload(cast, boat_day(day), path.name)).upload
    assert voyages(cast) == [(paths[0].name, len(BOAT))]
    assert np.diff(read_tracks(*paths).offsets).tolist() == [len(BOAT)]
    assert_reports_add_up(cast)

    work(remove_upload(cast.owner, uploads[1]))
    assert voyages(cast) == [("day0.csv", 105), ("day2.csv", len(BOAT) - 150)]
    assert_reports_add_up(cast)


@pytest.mark.parametrize("trips", ["auto", "migration"])
def test_a_file_merges_two_objects_of_one_upload_until_it_is_read_in_another_zone(cast, trips):
    with ZipFile(archive := io.BytesIO(), "w") as days:
        for day in (0, 2):
            days.writestr(f"day{day}.csv", boat_day(day))
    work(
        upload_file(
            cast.owner,
            cast.dataset,
            ContentFile(archive.getvalue(), "days.zip"),
            ReadOptions(),
            CleaningOptions(trips=trips),
        )
    )
    apart = set(cast.dataset.tracks.values_list("object_key", "fingerprint"))
    rows = (row.split(",") for row in between(BOAT, 9000, 21_600))
    local = [f",{as_datetime(float(time)):%Y-%m-%d %H:%M:%S},{lat},{lon}" for _, time, lat, lon in rows]
    bridge = work(
        upload_file(
            cast.owner,
            cast.dataset,
            ContentFile(unnamed(local), "day1.csv"),
            ReadOptions(timezone="UTC"),
            CleaningOptions(),
        )
    ).upload
    assert [size for _, size in voyages(cast)] == [len(BOAT)]
    assert_reports_add_up(cast)

    work(import_again(cast.owner, bridge, ReadOptions(timezone="Asia/Tokyo"), CleaningOptions()))
    now = set(cast.dataset.tracks.current().values_list("object_key", "fingerprint"))
    assert (apart < now, len({key for key, _ in now})) == (True, 3)
    assert_reports_add_up(cast)


def test_a_run_has_a_merged_objects_trip_once(cast):
    for day in (0, 2):
        work(queue_upload(cast, boat_day(day), f"day{day}.csv"))
    run = cluster_now(cast, k=1)
    work(queue_upload(cast, boat_day(1), "day1.csv"))
    work(place_new_tracks(cast.owner, run))
    assert [*run.memberships.values_list("track__position_count", flat=True)] == [len(BOAT)]


@pytest.mark.parametrize("day", [0, 2])
def test_a_mark_holds_when_its_object_merges_with_another(cast, day):
    for each in (0, 2):
        work(queue_upload(cast, boat_day(each), f"day{each}.csv"))
    run = cluster_now(cast, k=1)
    judge_tracks(cast.owner, run, run.memberships.filter(track__object_id=f"day{day}.csv"), False, None)
    bridge = work(queue_upload(cast, boat_day(1), "day1.csv")).upload
    run = cluster_now(cast, k=1)
    assert run.memberships.get().reviewed

    judge_tracks(cast.owner, run, run.memberships.all(), True, None)
    work(remove_upload(cast.owner, bridge))
    assert [*cluster_now(cast, k=1).memberships.values_list("outlier", "reviewed")] == [(True, True)] * 2


def rows_read_so_far():
    """From the tables of tracks and positions and their indexes, in this transaction."""
    tables = [Track._meta.db_table, RawPositions._meta.db_table]
    [[rows]] = binary_query(
        "SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE oid = ANY(%(tables)s::regclass[])"
        " OR oid IN (SELECT indexrelid FROM pg_index WHERE indrelid = ANY(%(tables)s::regclass[]))",
        {"tables": tables},
    )
    return rows


@pytest.mark.parametrize("written", [feed, unnamed])
def test_a_days_import_reads_none_of_a_datasets_other_objects(cast, written):
    def import_day(day):
        rows = recording("boat", [(0, 0), (3000, 30_000)], 60, start=NOON + day * DAY)
        work(queue_upload(cast, written(rows), "export.csv"))

    # What earlier tests left in the tables and their indexes would be counted, and would sway the plans.
    connection.cursor().execute(f"TRUNCATE {Track._meta.db_table}, {RawPositions._meta.db_table} CASCADE")
    import_day(0)
    track, part = cast.dataset.tracks.values().get(), RawPositions.objects.values().get(dataset=cast.dataset)
    others = [{"id": None, "object_key": f"{track['object_key']}{n}"} for n in range(1000)]
    names = (
        {"object_id": each["object_key"] if written is feed else f"export.csv ({n})"}
        for n, each in enumerate(others, 2)
    )
    Track.objects.bulk_create(Track(**track | each | name) for each, name in zip(others, names, strict=True))
    days = Upload.objects.bulk_create(Upload(dataset=cast.dataset) for _ in range(200))
    RawPositions.objects.bulk_create(
        RawPositions(**part | each | {"upload_id": day.pk}) for each, day in zip(others, cycle(days))
    )
    for model in (Track, RawPositions):
        analyse(model, len(others))

    import_day(1)
    before = rows_read_so_far()
    import_day(2)
    assert rows_read_so_far() - before < 100
    assert cast.dataset.tracks.latest("pk").object_id == ("boat" if written is feed else "export.csv (1003)")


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


def test_a_removal_leaves_no_encoder_that_saw_its_tracks_and_placing_trains_one_once(cast):
    gone = add_tracks(cast, traffic([6, 6, 6])[0]).upload
    add_tracks(cast, traffic([6, 6], seed=1, prefix="member")[0])
    run = cluster_now(cast, by="shape", k=3)
    clusters = set(
        run.memberships.exclude(track__attributes__route="r2").values_list(
            "track__attributes__route", "cohort__cluster"
        )
    )
    late = add_tracks(cast, traffic([1], seed=2, prefix="late")[0]).upload
    work(place_new_tracks(cast.owner, run))
    references = model_of(run).encoder.frame.references
    work(remove_upload(cast.owner, late))
    np.testing.assert_array_equal(model_of(run).encoder.frame.references, references)

    work(remove_upload(cast.owner, gone))
    run.refresh_from_db()
    assert set(unflatten(load_arrays(run.model_file))) == {"settings", "recipe", "route_map", "partition"}
    add_tracks(cast, traffic([2, 2], seed=3, prefix="next")[0])
    work(place_new_tracks(cast.owner, run))
    placed = run.memberships.filter(track__object_id__startswith="next", outlier=False)
    assert sorted(placed.values_list("track__attributes__route", "cohort__cluster")) == sorted(
        [*clusters] * 2
    )
    assert len(model_of(run).encoder.frame.references) == 16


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
    ("stored", "later", "upgraded"),
    [("Zoe\u0301", "Zoe\u0301", True), ("Zoe\u0301", "Zo\u00e9", True), ("7.0", "7", False)],
)
def test_an_id_that_was_stored_as_its_file_spelled_it_is_continued(
    cast, monkeypatch, stored, later, upgraded
):
    way = [(0, 0), (3000, 30_000)]
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("clustering.formats.frame_conversion.plain_id", str)
        earlier_release.setattr("clustering.formats.conversion.with_bare_numbers", list)
        add(cast, between(recording(stored, way, 60), 0, 1500))
    if upgraded:
        RawPositions.objects.update(plain_key="")
        import_module("clustering.migrations.0012_flat_imports").note_plain_keys(
            apps, connection.schema_editor()
        )
    add(cast, between(recording(later, way, 60), 1500, 4000))
    [track] = cast.dataset.tracks.current()
    assert (track.object_id, len(track.upload_ids)) == (stored, 2)
