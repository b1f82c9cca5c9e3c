import sqlite3
from contextlib import closing

import polars as pl
import pyproj
import pytest
import shapely

from clustering.errors import InputError
from clustering.tracks.cleaning.building import build_tracks
from clustering.tracks.cleaning.options import CleaningOptions
from tests.formats.readings import assert_first_fix, faults, ids, labels, times, valid, zipped
from tests.formats.writers import collection, feature, kml, parquet, write_layer

NOON, LATER = "2021-09-07T12:00:00Z", "2021-09-07T12:01:00Z"
READ_NOON, READ_LATER = "2021-09-07 12:00:00", "2021-09-07 12:01:00"


def gpx(lat=50):
    return f"""<?xml version="1.0"?><gpx xmlns="http://www.topografix.com/GPX/1/0">
        <wpt lat="1" lon="2"/>
        <trk><name>Track 1</name><trkseg>
        <trkpt lat="{lat}" lon="8"><ele>9</ele><time>{NOON}</time><speed>3</speed><course>90</course></trkpt>
        <trkpt lat="{lat}" lon="8.003"><time>{LATER}</time></trkpt>
        <trkpt lat="" lon=""/>
        </trkseg></trk></gpx>"""


def test_gpx_track_points_are_positions_and_waypoints_are_not(read):
    reading = read(gpx(), "ride.gpx", id_column="meant for another file", speed_unit="kt")
    assert_first_fix(reading, "ride.gpx", READ_NOON, 50, 8, 9, 3, 90)
    assert faults(reading) == {2: "not_a_position", 6: "no_position"}


def test_two_peoples_files_never_merge_and_one_file_under_two_names_does(read):
    uploads = [read(gpx(50), "ride.gpx"), read(gpx(51), "ride.gpx"), read(gpx(50), "ride (1).gpx")]
    tracks = build_tracks([upload.positions for upload in uploads], CleaningOptions()).tracks
    assert sorted(tracks[i]["lat"].tolist() for i in range(len(tracks))) == [[50, 50], [51, 51]]


def test_track_1_in_two_tables_is_two_objects(read):
    uploads = [read(f"name,lat,lon\nTrack 1,{n},2\nTrack 1,{n},3\n", f"{n}.csv") for n in (5, 6)]
    tracks = build_tracks([upload.positions for upload in uploads], CleaningOptions(as_is=True)).tracks
    assert sorted(tracks.object_ids) == ["5.csv: Track 1", "6.csv: Track 1"]


def test_cut_off_xml_is_refused_with_its_line(read):
    with pytest.raises(InputError, match=r"cut short.*line 4"):
        read(gpx()[:220])


def test_tcx_is_in_metres_and_metres_a_second(read):
    content = f"""  <?xml version="1.0"?><TrainingCenterDatabase xmlns="urn:t">
        <Activities><Activity Sport="Biking">
        <Lap><Track><Trackpoint><Time>{NOON}</Time><Position><LatitudeDegrees>50</LatitudeDegrees>
        <LongitudeDegrees>8</LongitudeDegrees></Position><AltitudeMeters>100</AltitudeMeters>
        <Extensions><TPX xmlns="urn:x"><Speed>3</Speed></TPX></Extensions></Trackpoint></Track></Lap>
        </Activity></Activities></TrainingCenterDatabase>"""
    assert_first_fix(read(content), "upload", READ_NOON, 50, 8, 100, 3)


def test_a_kml_track_is_read_without_its_airports_also_from_kmz(read):
    content = kml(f"""<Placemark><Point><coordinates>1,2,0</coordinates></Point></Placemark>
        <Placemark><name>DLH1</name><gx:Track><when>{NOON}</when><when>{LATER}</when>
        <gx:coord>8 50 100</gx:coord><gx:coord>9 51 200</gx:coord></gx:Track></Placemark>""")
    assert_first_fix(read(content), "upload", READ_NOON, 50, 8, 100)
    reading = read(zipped({"doc.kml": content, "files/icon.png": b"\x89PNG"}))
    assert (times(reading), faults(reading), reading.notes()) == (
        [READ_NOON, READ_LATER],
        {1: "not_a_position"},
        [],
    )


def test_timed_kml_points_beat_the_line_that_redraws_them(read):
    points = "".join(
        f"<Placemark><TimeStamp><when>{when}</when></TimeStamp><Point><coordinates>8,{lat}</coordinates></Point>"
        "</Placemark>"
        for when, lat in ((NOON, 50), (LATER, 51))
    )
    line = "<Placemark><LineString><coordinates>8,50 8,51</coordinates></LineString></Placemark>"
    assert times(read(kml(f"<Folder>{points}</Folder><Folder>{line}</Folder>"))) == [READ_NOON, READ_LATER]
    assert valid(read(kml(line)), "lat") == [50, 51]


def test_a_line_drawn_on_the_ground_has_no_altitude(read):
    line = "<Placemark><LineString><coordinates>8,50,0 8,51,0</coordinates></LineString></Placemark>"
    assert_first_fix(read(kml(line)), "upload", None, 50, 8)


LINE = [[8, 50, 100], [9, 51, 200]]
TIMED_LINES = {
    "coordTimes": feature("LineString", LINE, time=NOON, coordTimes=[NOON, LATER]),
    "nested times": feature(
        "MultiLineString", [LINE[:1], LINE[1:]], coordinateProperties={"times": [[NOON], [LATER]]}
    ),
    "fourth coordinate": feature("LineString", [[*LINE[0], 1631016000], [*LINE[1], 1631016060]]),
    "MF-JSON": {
        "type": "Feature",
        "temporalGeometry": {"type": "MovingPoint", "coordinates": LINE, "datetimes": [NOON, LATER]},
    },
}


@pytest.mark.parametrize("line", TIMED_LINES.values(), ids=TIMED_LINES)
def test_geojson_vertices_get_their_times(read, line):
    reading = read(collection(feature("Point", [1, 2], time=NOON), line))
    assert_first_fix(reading, "upload", READ_NOON, 50, 8, 100)
    assert times(reading) == [READ_NOON, READ_LATER]


def test_each_line_is_an_object_and_its_one_time_is_its_start(read):
    lines = [
        feature("LineString", [[8, lat], [9, lat]], name="Run", time=NOON, label="x") for lat in (50, 51)
    ]
    reading = read(collection(*lines, feature("Polygon", [LINE])))
    assert (ids(reading), times(reading)) == (["Run 1", "Run 1", "Run 2", "Run 2"], [READ_NOON, None] * 2)
    assert dict(labels(reading)[0].attributes)["label"] == "x"
    assert faults(reading) == {3: "not_a_position"}


def test_a_line_with_too_few_times_is_not_guessed_at(read):
    short = feature("LineString", LINE, coordTimes=[NOON])
    assert faults(read(collection(TIMED_LINES["coordTimes"], short))) == {2: "malformed"}


def test_geojson_points_are_a_table_in_their_declared_system(read):
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::32619"}}
    point = feature("Point", [500000, 4649776.22], vehicle_id="007", timestamp=NOON)
    assert_first_fix(read(collection(point, crs=crs)), "007", READ_NOON, 42, -69)


def test_a_geopackage_is_turned_into_degrees(read, tmp_path):
    write_layer(
        tmp_path / "a.gpkg", [shapely.Point(500000, 4649776.22), None], mmsi=["007"] * 2, time=[NOON] * 2
    )
    reading = read((tmp_path / "a.gpkg").read_bytes())
    assert_first_fix(reading, "007", READ_NOON, 42, -69)
    assert faults(reading) == {2: "no_position"}


def test_a_geopackages_ports_and_redrawn_lines_are_no_tracks(read, tmp_path):
    path, places = tmp_path / "a.gpkg", [(12, 55), (12.1, 55), (12.2, 55)]
    write_layer(path, shapely.points(places), "EPSG:4326", "ports", name=["a", "b", "c"])
    write_layer(path, [shapely.LineString(places)], "EPSG:4326", "lines", name=["ferry"])
    assert [each.file for each in read(path.read_bytes()).understood] == ["upload, lines"]
    write_layer(path, shapely.points(places), "EPSG:4326", "fixes", mmsi=["7"] * 3, seen=[NOON] * 3)
    reading = read(path.read_bytes())
    assert [each.file for each in reading.understood] == ["upload, fixes"]
    assert sum("was not read" in note for note in reading.notes()) == 2


@pytest.mark.parametrize("code", [0, -1])
def test_a_geopackage_with_an_undefined_system_asks_for_one(read, tmp_path, code):
    path = tmp_path / "a.gpkg"
    write_layer(path, [shapely.Point(500000, 4649776.22)] * 2)
    with closing(sqlite3.connect(path)) as database, database:
        for table in ("gpkg_geometry_columns", "gpkg_contents"):
            database.execute(f"UPDATE {table} SET srs_id = {code}")
    with pytest.raises(InputError, match="Set --crs"):
        read(path.read_bytes())
    assert_first_fix(read(path.read_bytes(), crs="32619"), "upload", None, 42, -69)


def test_a_shapefile_is_read_from_a_zip_and_not_alone(read, tmp_path):
    line = shapely.LineString([(500000, 4649776.22), (500000, 4650000), (500100, 4650000)])
    write_layer(tmp_path / "a.shp", [line], track_id=["t1"])
    reading = read(zipped({f"in/{path.name.upper()}": path.read_bytes() for path in tmp_path.glob("a.*")}))
    assert_first_fix(reading, "t1", None, 42, -69)
    assert (len(reading.positions), reading.passed_over) == (3, [])
    with pytest.raises(InputError, match="Zip it with"):
        read((tmp_path / "a.shp").read_bytes())


def geoparquet(shape, encoding="WKB", **about):
    covering = {"bbox": {"xmin": ["box", "xmin"]}}
    geo = {
        "primary_column": "geom",
        "columns": {"geom": {"encoding": encoding, "covering": covering, **about}},
    }
    shapes = pl.Series([shape])
    # GeoPandas marks the column with an Arrow extension type.
    shapes = shapes.ext.to(pl.Extension(f"geoarrow.{encoding.lower()}", shapes.dtype))
    frame = pl.DataFrame({"mmsi": [7], "time": [NOON], "geom": shapes, "box": [{"xmin": 8.0}]})
    return parquet(frame, geo)


CORNER = {"x": 8.0, "y": 50.0}


@pytest.mark.parametrize(
    ("encoding", "shape"),
    [("WKB", shapely.Point(8, 50).wkb), ("point", CORNER), ("multilinestring", [[CORNER] * 2, [CORNER] * 2])],
)
def test_geoparquet_is_read_by_its_geometry(read, encoding, shape):
    reading = read(geoparquet(shape, encoding))
    assert_first_fix(reading, "7", READ_NOON, 50, 8)
    assert labels(reading)[0].attributes == ()


@pytest.mark.parametrize(
    "crs", [pyproj.CRS(32619).to_json_dict(), pyproj.CRS(32619).to_wkt()], ids=["1", "0.2"]
)
def test_geoparquet_is_turned_into_degrees(read, crs):
    assert_first_fix(
        read(geoparquet(shapely.Point(500000, 4649776.22).wkb, crs=crs)), "7", READ_NOON, 42, -69
    )


def test_a_geopackage_whose_layer_has_lost_its_geometry_is_refused(read, tmp_path):
    write_layer(path := tmp_path / "a.gpkg", [shapely.Point(1, 2)], mmsi=["7"])
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE gpkg_geometry_columns SET column_name = 'gone'")
    with pytest.raises(InputError, match="damaged"):
        read(path.read_bytes())
