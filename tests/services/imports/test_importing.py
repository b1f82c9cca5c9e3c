import io
import json
from datetime import UTC, datetime
from uuid import uuid4

import numpy as np
from django.contrib.gis.geos import Polygon
from django.db import connection

from clustering.actions.projects import create_dataset
from clustering.actions.uploads import clean_again, remove_upload
from clustering.models import Track
from clustering.services.imports.pending_rows import PendingRows
from clustering.services.imports.track_store import TrackRow
from clustering.tracks.arrays import Tracks
from clustering.tracks.cleaning.options import CleaningOptions
from tests.routes import traffic
from tests.working import add_tracks, cluster_now, loaded, queue_upload, work


def test_tracks_keep_every_sample_and_can_be_found_by_area(cast):
    tracks, _ = traffic([3])
    add_tracks(cast, tracks)
    add_tracks(cast, traffic([2], lat=-30, prefix="far")[0])
    found = Track.objects.filter(dataset=cast.dataset, line__intersects=Polygon.from_bbox((3, 51, 5, 53)))
    stored = loaded(found)
    assert stored.object_ids == tracks.object_ids
    assert [track.attributes for track in found.order_by("pk")] == tracks.attributes
    for column in ("time", "lat", "lon"):
        np.testing.assert_array_equal(stored.samples[column], tracks.samples[column])


def test_the_same_file_twice_adds_nothing(cast):
    add_tracks(cast)
    before = list(cast.dataset.tracks.values_list("pk", "retired_at"))
    add_tracks(cast)
    assert list(cast.dataset.tracks.values_list("pk", "retired_at")) == before


def test_a_trip_that_continues_in_the_next_file_retires_its_first_half(cast):
    tracks, _ = traffic([2])
    add_tracks(cast, Tracks.from_parts([tracks[0][:20], tracks[1]], tracks.object_ids))
    run = cluster_now(cast, k=1)
    add_tracks(cast, Tracks.from_parts([tracks[0][20:]], tracks.object_ids[:1]))
    half = run.memberships.get(track__object_id="ship-0").track
    assert half.retired_at
    assert half.successors.get().position_count == len(tracks[0])


def test_a_file_without_positions_fails_with_the_reason_and_stores_nothing(cast):
    job = work(queue_upload(cast, b"name,age\nAda,36\n"), "failed")
    assert "latitude" in job.message
    assert not cast.dataset.tracks.exists()


def test_batches_come_back_from_disk_as_they_were():
    rest = ("Ærø", datetime(1851, 6, 25, 0, 0, 0, 250_000, UTC), None, 2, 0.1, b"\0line", b"\xffsamples")
    track = TrackRow("key", "digest", {"kind": "storm"}, ["upload"], rest)
    batches = [
        PendingRows(
            [track], [3], [(uuid4(), "7.0", "7", b"\1", b"\0", -np.inf, 1.5)], {7: b"\2"}, {4: {"a": "b"}}
        ),
        PendingRows([], [], [], {}, {}),
    ]
    spool = io.BytesIO()
    for batch in batches:
        batch.write(spool)
    assert list(PendingRows.read_all(spool)) == batches


def walk(lon, header="time,lat,lon"):
    rows = (f"2021-09-17 10:{minute:02},{52 + minute / 500},{lon}" for minute in range(30))
    return "\n".join([header, *rows, ""]).encode()


def names_by_longitude(cast):
    tracks = loaded(cast.dataset.tracks.current())
    return {tracks[i]["lon"][0]: name for i, name in enumerate(tracks.object_ids)}


def test_objects_from_files_of_one_name_get_ids_that_differ_and_last(cast):
    for lon in (4, 5, 6):
        work(queue_upload(cast, walk(lon), "export.csv"))
    assert names_by_longitude(cast) == {4: "export.csv", 5: "export.csv (2)", 6: "export.csv (3)"}
    work(remove_upload(cast.owner, cast.dataset.uploads.first()))
    work(clean_again(cast.owner, cast.dataset, CleaningOptions(as_is=True)))
    assert names_by_longitude(cast) == {5: "export.csv (2)", 6: "export.csv (3)"}


def test_the_database_plans_for_a_new_dataset_and_run_at_their_real_size(clustered):
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE clustering_track, clustering_membership")
    clustered.dataset = create_dataset(clustered.owner, clustered.project, "New")
    add_tracks(clustered, traffic([110] * 3, count=20)[0])
    for rows in (clustered.dataset.tracks, cluster_now(clustered, k=3).memberships):
        assert json.loads(rows.all().explain(format="json"))[0]["Plan"]["Plan Rows"] > 200
