import io
import re
import subprocess
import sys
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import polars as pl
import pytest
from django.core.management import call_command
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from tests.routes import as_csv, traffic
from trajsite import InputError, TrackClusterer, read_tracks

JUNE, ROUTES = traffic([14, 12, 10])
JULY, JULY_ROUTES = traffic([2, 2, 2], seed=1, prefix="late")


def frame_of(tracks):
    return pd.read_csv(io.BytesIO(as_csv(tracks)))


def timed(frame):
    return frame.assign(time=pd.to_datetime(frame.time))


def as_points(frame):
    points = geopandas.points_from_xy(frame.lon, frame.lat)
    return geopandas.GeoDataFrame(frame.drop(columns=["lat", "lon"]), geometry=points, crs=4326)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("python")
    (folder / "june.csv").write_bytes(as_csv(JUNE))
    (folder / "july.csv").write_bytes(as_csv(JULY))
    return folder


@pytest.fixture(scope="module")
def model():
    return TrackClusterer().fit(frame_of(JUNE))


def test_a_frame_gets_the_clusters_that_the_command_gives_its_file(model, folder):
    call_command("cluster", folder / "june.csv", output=folder / "out.csv", stderr=io.StringIO())
    written, table = pd.read_csv(folder / "out.csv", parse_dates=["start", "end"]), model.to_frame()
    for column in ("object_id", "start", "end", "positions", "cluster", "outlier", "representative"):
        assert table[column].tolist() == written[column].tolist()
    assert table.firmness.to_numpy() == pytest.approx(written.firmness.to_numpy(), abs=0.001)
    assert model.labels_.tolist() == ROUTES.tolist()
    assert model.scores()["columns"][0]["ari"] == 1


@pytest.mark.parametrize(
    "dress",
    [
        timed,
        lambda frame: timed(frame).set_index(["id", "time"]),
        lambda frame: timed(frame).set_index("time").rename_axis(None),
        lambda frame: timed(frame).assign(time=lambda f: f.time.dt.tz_convert("Asia/Kathmandu")),
        lambda frame: timed(frame).assign(time=lambda f: f.time.dt.tz_localize(None).dt.as_unit("s")),
        lambda frame: frame.convert_dtypes().astype({"id": "category"}).sample(frac=1, random_state=0),
        lambda frame: as_points(timed(frame)).set_index("time"),
        lambda frame: as_points(frame).to_crs(32631).rename_geometry("where"),
        lambda frame: pl.DataFrame(frame.to_dict("list")),
        lambda frame: pl.LazyFrame(frame.to_dict("list")),
        lambda frame: [frame[:150], frame[100:]],
    ],
)
def test_however_a_frame_holds_its_columns_the_tracks_are_the_same(dress):
    tracks = read_tracks(dress(frame_of(JULY)))
    assert (tracks.object_ids, tracks.attributes) == (JULY.object_ids, JULY.attributes)
    for name in ("time", "lat", "lon"):
        assert tracks.samples[name] == pytest.approx(JULY.samples[name], rel=0, abs=1e-7)


def test_tracks_are_picked_from_the_end_or_by_a_mask_and_keep_their_ids(model):
    tracks = read_tracks(frame_of(JULY))
    assert tracks[-1].tobytes() == tracks[5].tobytes()
    for picked in (tracks.take([-2]), tracks.take(np.arange(6) == 4)):
        assert (picked.object_ids, picked[0].tobytes()) == ([tracks.object_ids[4]], tracks[4].tobytes())
    with pytest.raises(InputError, match="no tracks"):
        model.predict(tracks.take([]))


def test_spare_columns_make_way_for_the_results(model):
    frame = model.to_frame(frame_of(JULY).assign(cluster="a", cluster_given="b", geometry="c"), geometry=True)
    assert frame.loc[0, ["cluster_given_given", "cluster_given", "geometry_given"]].tolist() == list("abc")


def test_lines_are_read_back_as_tracks():
    lines = read_tracks(frame_of(JULY)).to_frame(geometry=True)[["object_id", "geometry"]]
    tracks = read_tracks(lines.reset_index(drop=True), id_column="object_id", as_is=True)
    assert tracks.object_ids == JULY.object_ids
    assert tracks[3]["lat"][0] == JULY[3]["lat"][0]


def test_missing_values_are_reported_and_long_ids_keep_their_digits():
    frame = frame_of(JULY).assign(id=lambda f: pd.array(f.id.str[-1].astype(int) + 2**60, "Int64"))
    frame = frame.astype({"lat": "Float64"})
    frame.loc[3, "lat"] = frame.loc[5, "id"] = pd.NA
    tracks = read_tracks(frame)
    assert tracks.object_ids == [str(2**60 + number) for number in range(6)]
    assert tracks.report.rows_set_aside == 2


def test_times_with_no_zone_take_the_given_one():
    frame = timed(frame_of(JULY)).assign(time=lambda f: f.time.dt.tz_localize(None))
    assert read_tracks(frame, timezone="Europe/Paris").positions().time[0] == pd.Timestamp(
        "2024-06-01T10:00Z"
    )


def test_a_saved_model_places_new_tracks_in_the_same_clusters(model, folder):
    model.save(folder / "model.npz")
    loaded = TrackClusterer.load(folder / "model.npz")
    assert loaded.predict(folder / "july.csv").tolist() == JULY_ROUTES.tolist()
    assert loaded.transform(model.tracks_) == pytest.approx(model.features_, abs=1e-3)


def test_regrouping_leaves_the_first_clusterer_alone(model):
    two = model.regroup(2)
    assert (two.k, two.n_clusters_, model.k, model.n_clusters_) == (2, 2, None, 3)
    assert len(set(zip(ROUTES, two.labels_, strict=True))) == 3
    assert np.array_equal(two.features_, model.features_)


def test_a_clone_has_the_parameters_and_is_not_fitted(model):
    fresh = clone(model)
    assert fresh.get_params() == model.get_params()
    with pytest.raises(NotFittedError):
        fresh.predict(model.tracks_)


@pytest.mark.parametrize(
    ("parameters", "change", "reason"),
    [
        ({"by": "colour"}, {}, "by should be 'route'"),
        ({"read_options": {"time_zone": "UTC"}}, {}, "time_zone is not an option"),
        ({}, {"lat": "north"}, "Set lat_column to one of"),
        ({}, {"lon": "lat"}, "two columns named lat"),
    ],
)
def test_mistakes_are_explained_in_pythons_words(parameters, change, reason):
    with pytest.raises(InputError, match=reason):
        TrackClusterer(**parameters).fit(frame_of(JULY).rename(columns=change))


def test_the_manuals_example_runs_without_django(folder):
    manual = (Path(__file__).parents[2] / "docs/python.md").read_text()
    script = "import sys; sys.modules['django'] = None\n" + re.search("```python\n(.*?)```", manual, re.S)[1]
    script += "print(points.groupby('track').cluster.first().tolist(), placed.crs)"
    done = subprocess.run([sys.executable, "-c", script], cwd=folder, capture_output=True, text=True)
    assert done.stdout.endswith("[1, 1, 2, 2, 3, 3] EPSG:4326\n"), done.stderr
