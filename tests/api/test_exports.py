import json
import warnings

import numpy as np
import polars as pl
import pyogrio
import pytest
import shapely
from django.core.management import call_command

from clustering import downloads
from clustering.actions.clusters import describe_cluster
from clustering.actions.corrections import move_tracks
from clustering.formats.writers.result_rows import ResultRow
from clustering.formats.writers.results import FORMATS
from clustering.models import Job
from clustering.services import exports
from tests.api.test_runs import JSON
from tests.routes import as_csv, traffic
from tests.views.visitors import with_token
from tests.working import add_tracks, cluster_now, work

NAME = '<b>Øst</b> & "co"'


def read_back(path):
    """Rows by object id, and their geometries. The GDAL in pyogrio's wheel has no Parquet driver."""
    if path.suffix == ".parquet":
        assert json.loads(pl.read_parquet_metadata(path)["geo"])["primary_column"] == "geometry"
        columns = pl.read_parquet(path).to_dict(as_series=False)
        shapes = columns.pop("geometry")
    else:
        with warnings.catch_warnings(action="ignore"):
            about, _, shapes, fields = pyogrio.raw.read(path, datetime_as_string=True)
        columns = dict(zip(about["fields"], fields, strict=True))
    rows = [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
    return {row["object_id"]: row for row in rows}, shapely.from_wkb(shapes)


def download(api, run, folder, name, of="tracks"):
    path = folder / f"{of}{FORMATS[name].extension}"
    path.write_bytes(api.get(f"/api/v1/runs/{run.pk}/export", {"format": name, "of": of}).content)
    return path


def test_every_format_reads_back_with_the_corrections_and_is_cut_at_180_degrees(api, cast, tmp_path):
    tracks = traffic([12, 10, 8], lon=179.99)[0]
    add_tracks(cast, tracks)
    run = cluster_now(cast, k=3)
    moved = move_tracks(cast.owner, run, run.memberships.filter(track__object_id="ship-3"), None, None)
    describe_cluster(cast.owner, moved.cluster, {"name": NAME, "notes": "[1]\nbell\a", "approved": True})
    for name in FORMATS:
        rows, shapes = read_back(download(api, run, tmp_path, name))
        row = rows["ship-3"]
        assert set(ResultRow._fields) <= set(row), name
        assert (len(rows), row["cluster_name"], row["notes"][:8]) == (30, NAME, "[1]\nbell"), name
        assert (int(row["cluster"]), int(row["machine_cluster"]), int(row["positions"])) == (
            4,
            1,
            len(tracks[3]),
        )
        assert str(row["start"]).replace("T", " ").replace("+00:00", "Z") == "2024-06-01 12:00:00Z", name
        assert row["approved"] in (True, "true"), name
        assert len(read_back(download(api, run, tmp_path, name, "representatives"))[0]) == 4
        if name != "csv":
            assert np.abs(shapely.get_coordinates(shapes)[:, 0]).max() == 180
            assert shapely.length(shapes).max() < 0.5
            first = shapely.get_coordinates(shapes[list(rows).index("ship-3")])
            assert np.abs(first - tracks[3][["lon", "lat"]][0].tolist()).sum(axis=1).min() < 1e-6


@pytest.mark.parametrize("name", ["geojson", "gpkg", "kml", "parquet"])
def test_the_command_writes_what_the_site_does(api, clustered, tmp_path, name):
    source, output = tmp_path / "source.csv", tmp_path / f"out{FORMATS[name].extension}"
    source.write_bytes(as_csv(traffic([12, 12, 12])[0]))
    call_command("cluster", source, k=3, output=output)
    (ours, our_shapes), (theirs, their_shapes) = map(
        read_back, (output, download(api, clustered.run, tmp_path, name))
    )
    assert str(ours) == str(theirs)
    assert shapely.equals_exact(our_shapes, their_shapes).all()


def test_the_exported_settings_repeat_the_run(api, clustered):
    def run_with(body):
        started = api.post(f"/api/v1/datasets/{clustered.dataset.pk}/runs", body, JSON).json()
        return work(Job.objects.get(pk=started["job_id"])).run

    first = run_with({"k": 4, "seed": 7, "filter": {"attributes": {"route": ["r0", "r1"]}}})
    exported = api.get(f"/api/v1/runs/{first.pk}/export?format=settings").json()
    assert [upload["name"] for upload in exported["uploads"]] == ["tracks.csv"]
    results = [
        set(run.memberships.values_list("track", "cohort__cluster", "firmness"))
        for run in (first, run_with(exported["run"]))
    ]
    assert (results[0], len(results[0])) == (results[1], 24)


def test_the_command_can_write_only_representatives_and_replaces_an_old_file(tmp_path):
    source, output = tmp_path / "source.csv", tmp_path / "out.gpkg"
    source.write_bytes(as_csv(traffic([12, 12, 12])[0]))
    pyogrio.raw.write(output, None, [np.array([1])], ["old"], layer="old")
    call_command("cluster", source, k=3, output=output, representatives=True)
    assert pyogrio.list_layers(output).tolist() == [["tracks", "MultiLineString"]]
    rows, shapes = read_back(output)
    assert (sorted(row["cluster"] for row in rows.values()), len(shapes)) == ([1, 2, 3], 3)


def test_an_export_in_many_parts_and_pieces_is_the_same(clustered, monkeypatch, tmp_path):
    client = with_token(clustered.viewer)

    def tables():
        for name in ("csv", "geojson", "gpkg", "kml", "parquet"):
            response = client.get(f"/api/v1/runs/{clustered.run.pk}/export?format={name}")
            (path := tmp_path / f"result.{name}").write_bytes(b"".join(response))
            frame = (
                pl.read_parquet(path)
                if name == "parquet"
                else pyogrio.raw.read(path, datetime_as_string=True)[2:]
            )
            yield response.streaming, frame.rows() if name == "parquet" else str(frame)

    whole = [*tables()]
    monkeypatch.setattr(exports, "AT_ONCE", 7)
    monkeypatch.setattr(downloads, "PIECE_BYTES", 1000)
    with pytest.warns(Warning, match="asynchronous iterators"):
        assert [*tables()] == [(True, table) for _, table in whole]
