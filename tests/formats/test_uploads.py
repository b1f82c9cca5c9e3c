import bz2
import csv
import gzip
import io
import json
import lzma
import sqlite3
import tarfile
import tempfile
from contextlib import closing

import polars as pl
import pytest
import shapely

from clustering.errors import InputError
from clustering.formats.limits import LimitError, Limits
from clustering.formats.loading import load_tracks, read_file
from clustering.formats.options import QuestionError, ReadOptions
from clustering.formats.readers import delimited
from clustering.formats.writers.set_aside import write_set_aside
from clustering.tracks.cleaning.building import build_tracks
from clustering.tracks.cleaning.options import CleaningOptions
from tests.formats.readers.test_maps import gpx, write_layer
from tests.formats.readings import ids, labels, times, workbook, zipped

TABLE = b"mmsi,time,lat,lon\n7,1600000000,50,8\n7,1600000060,50,8.01\n"


def tarred(*entries):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, content, link in entries:
            entry = tarfile.TarInfo(name)
            entry.size, entry.linkname = len(content), link
            entry.type = tarfile.SYMTYPE if link else tarfile.REGTYPE
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


@pytest.mark.parametrize(
    "pack", [gzip.compress, bz2.compress, lzma.compress, lambda table: tarred(("a.csv", table, ""))]
)
def test_compression_is_undone_whatever_the_name(read, pack):
    assert ids(read(pack(TABLE), "data.csv")) == ["7", "7"]


def test_an_archive_of_mixed_formats_is_read_and_names_what_it_passed_over(read):
    files = {"a.csv.gz": gzip.compress(TABLE), "b.zip": zipped({"r.gpx": gpx()}), "guide.pdf": b"%PDF\xff"}
    reading = read(zipped(files | {"__MACOSX/._a.csv": b"\0\5"}), "all.zip")
    assert ids(reading) == ["7", "7", "all.zip/b.zip/r.gpx", "all.zip/b.zip/r.gpx"]
    assert reading.passed_over == [
        "all.zip/guide.pdf is a PDF document, not a track file that Trajsite reads."
    ]


@pytest.mark.parametrize("pack", [zipped, lambda files: tarred(*((*each, "") for each in files.items()))])
def test_damaged_files_do_not_block_an_archive_and_each_one_is_listed(read, pack):
    broken = {f"{number}.gpx.gz": gzip.compress(gpx().encode())[:-20] for number in range(5)}
    reading = read(pack(broken | {"a.csv": TABLE, "map.png": b"\x89PNG"}), "all")
    assert ids(reading) == ["7", "7"]
    assert [reason.split()[0] for reason in reading.passed_over] == [
        f"all/{name}" for name in [*broken, "map.png"]
    ]


def test_small_files_that_are_converted_together_are_read_as_they_are_alone(read):
    files = {
        f"{n}.gpx": gpx().replace('lat="', 'lat="-' if n % 2 else 'lat="').replace("2021", f"20{n}")
        for n in range(10, 16)
    }
    together = read(zipped(files | {"12.txt": "<gpx/>"}), "all")
    alone = [read(content, f"all/{name}") for name, content in files.items()]
    assert labels(together) == [label for reading in alone for label in labels(reading)]
    assert times(together) == [time for reading in alone for time in times(reading)]
    assert (together.understood[0].files, together.passed_over) == (
        6,
        ["all/12.txt has no rows with positions."],
    )


@pytest.mark.parametrize(
    ("content", "kind"),
    [(b"\xff\xd8\xff\xe0\0\x10JFIF", "a JPEG picture"), (bytes(range(256)), "in an unknown format")],
)
def test_a_file_of_another_kind_is_called_that(read, content, kind):
    with pytest.raises(InputError, match=f"upload is {kind}, not a track file"):
        read(content)


def test_a_question_about_one_file_of_an_archive_is_asked(read):
    with pytest.raises(QuestionError, match=r"b\.csv"):
        read(zipped({"a.csv": TABLE, "b.csv": "time,lat,lon\n07/09/2021 10:00,1,2\n"}))


def test_a_table_in_another_encoding_is_not_passed_over_in_an_archive(read):
    with pytest.raises(QuestionError, match="--encoding"):
        read(zipped({"a.csv": TABLE, "b.csv": "name,lat,lon\nÆrø,1,2\n".encode("cp1252")}))


@pytest.mark.parametrize("content", [gzip.compress(TABLE)[:-12], zipped({"a.csv": TABLE})[:-30]])
def test_a_download_that_was_cut_short_is_refused(read, content):
    with pytest.raises(InputError, match="damaged or cut short"):
        read(content)


@pytest.mark.parametrize(
    ("content", "limit", "message"),
    [
        (TABLE, {"file_bytes": 10}, "upload is over the limit"),
        (gzip.compress(b"0" * 3_000_000), {"unpacked_bytes": 10**6}, "unpacked, is over the limit of 1 MB"),
        (zipped({"a": b"0" * 3_000_000}), {"unpacked_bytes": 10**6}, "unpacked, is over the limit of 1 MB"),
        (zipped(dict.fromkeys("abc", TABLE)), {"archive_files": 2}, "limit of 2 files"),
        (zipped({"a": zipped({"b": gzip.compress(TABLE)})}), {"nesting": 2}, "limit of 2 archives"),
        (zipped(dict.fromkeys("abc", TABLE)), {"rows": 5}, "limit on rows"),
        (gpx(), {"document_bytes": 100}, "read whole"),
        (workbook(Far={1: {"A": 1}, 1048576: {"XFD": 1}}), {}, "limit of 50,000,000 cells"),
    ],
    ids=range(8),
)
def test_an_upload_over_a_limit_is_refused(read, content, limit, message):
    with pytest.raises(LimitError, match=message):
        read(content, limits=Limits(**limit))


@pytest.fixture
def private(tmp_path):
    """A file on the server that no upload may read."""
    (tmp_path / "private.csv").write_bytes(TABLE)
    return tmp_path / "private.csv"


def test_xml_entities_are_refused(read, private):
    content = gpx().replace("?>", f'?><!DOCTYPE gpx [<!ENTITY x SYSTEM "{private.as_uri()}">]>')
    with pytest.raises(InputError, match="declares XML entities"):
        read(content.replace("Track 1", "&x;"))


def test_a_kml_link_is_not_followed(read, private):
    with pytest.raises(InputError, match="no rows"):
        read(f"<kml><NetworkLink><Link><href>{private.as_uri()}</href></Link></NetworkLink></kml>")


@pytest.mark.parametrize("start", [b"", b"\0\0\x27\x0a", b"SQLite format 3\0"])
def test_a_gdal_virtual_file_is_refused_under_any_disguise(read, private, start):
    layer = f"""<OGRVRTDataSource><OGRVRTLayer name="private"><SrcDataSource>{private}</SrcDataSource>
        <GeometryField encoding="PointFromColumns" x="lon" y="lat"/></OGRVRTLayer></OGRVRTDataSource>"""
    with pytest.raises(InputError, match=r"not GPX|damaged"):
        read(zipped({"a.shp": start + layer.encode(), "a.dbf": b"", "a.shx": b""}))


def test_a_geopackages_views_are_not_run(read, tmp_path):
    write_layer(path := tmp_path / "a.gpkg", [shapely.Point(500000, 4649776)], mmsi=["7"])
    with closing(sqlite3.connect(path)) as database:
        database.executescript("ALTER TABLE a RENAME TO b; CREATE VIEW a AS SELECT * FROM b")
    with pytest.raises(InputError, match="no rows"):
        read(path.read_bytes())


def test_paths_and_links_in_archives_reach_nothing(read, private, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    other = TABLE.replace(b"7,", b"8,")
    assert set(ids(read(zipped({"../../private.csv": other, str(private): other})))) == {"8"}
    assert set(ids(read(tarred(("link.csv", b"", str(private)), ("a.csv", other, ""))))) == {"8"}
    assert (private.read_bytes(), list(scratch.iterdir())) == (TABLE, [])


def test_a_coordinate_system_can_only_be_a_code():
    with pytest.raises(ValueError, match="not an EPSG code"):
        ReadOptions(crs="+proj=longlat +nadgrids=grid.tif")


def test_a_files_coordinate_system_cannot_name_a_grid_file(read, private):
    column = {"crs": f"+proj=longlat +ellps=clrk66 +nadgrids={private}"}
    geo = json.dumps({"primary_column": "geom", "columns": {"geom": column}})
    pl.DataFrame({"geom": [shapely.Point(8, 50).wkb]}).write_parquet(
        out := io.BytesIO(), metadata={"geo": geo}
    )
    with pytest.raises(InputError, match="refers to other files"):
        read(out.getvalue())


@pytest.mark.parametrize("start", ["lat,lon,note\n10,20,a\n", 'lat,lon,note\n10,20,"a\n', "lat,lon,"])
def test_a_line_over_the_limit_is_refused_wherever_the_blocks_end(read, start):
    with pytest.raises(LimitError, match="8,000,000 characters"):
        read(start + "x" * 9_000_000 + "\n10,20,a\n")


def test_a_line_at_the_limit_is_read(read):
    assert len(read("lat,lon,note\n10,20,a\n" + "10,21,".ljust(8_000_000, "x") + "\n").positions) == 2


def test_a_preview_stops_early(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 600)
    (path := tmp_path / "a.csv").write_text("lat,lon\n" + "10,20\n" * 1000)
    assert len(read_file(path, "a.csv", ReadOptions(), enough=150).positions) == 202


def test_files_are_loaded_together_and_zero_tracks_come_with_the_reason(tmp_path):
    (first := tmp_path / "1.csv").write_bytes(TABLE)
    (second := tmp_path / "2.csv").write_text("MMSI;Time;Lat;Lon\n7;2020-09-13 12:28:40;50;8,02\n")
    tracks, report = load_tracks([first, second], ReadOptions(), CleaningOptions())
    assert (tracks.object_ids, tracks[0]["lon"].tolist(), report.rows_kept) == (["7"], [8, 8.01, 8.02], 3)
    with pytest.raises(InputError, match=r"no tracks.*only position of its trip \(1\)"):
        load_tracks([second], ReadOptions(), CleaningOptions())


def test_rows_set_aside_are_written_with_no_cell_that_a_spreadsheet_would_run(read):
    rows = b"=1+1,1600000000,-400,8\n7,@SUM(A1),50,8\n7,1600000060,50,8.01\n"
    built = build_tracks([read(TABLE + rows, "+a.csv").positions], CleaningOptions())
    write_set_aside(built.positions, built.reasons, out := io.BytesIO())
    assert list(csv.reader(out.getvalue().decode().splitlines())) == [
        ["file", "line", "reason", "object_id", "time", "lat", "lon", "unreadable"],
        [
            "'+a.csv",
            "4",
            "latitude or longitude out of range",
            "'=1+1",
            "2020-09-13T12:26:40Z",
            "-400.0",
            "8.0",
            "",
        ],
        ["'+a.csv", "5", "unreadable time", "7", "", "50.0", "8.0", "'@SUM(A1)"],
        ["'+a.csv", "6", "duplicate", "7", "2020-09-13T12:27:40Z", "50.0", "8.01", ""],
    ]


def test_a_preview_unpacks_only_the_start_and_an_import_reports_rising_progress(tmp_path, monkeypatch):
    monkeypatch.setattr("clustering.formats.unpacking.GLIMPSE_BYTES", 1)
    monkeypatch.setattr("clustering.formats.readers.delimited.BLOCK_CHARACTERS", 500_000)
    path, shares = tmp_path / "long", []
    path.write_bytes(gzip.compress(b"lat,lon\n" + b"52.123456,4.123456\n" * 200_000))
    glimpse = read_file(path, "long.csv.gz", ReadOptions(), enough=10**9)
    assert (len(glimpse.positions), glimpse.positions.faults.any(), glimpse.whole) == (110_376, False, False)
    assert len(read_file(path, "long.csv.gz", ReadOptions(), progress=shares.append).positions) == 200_000
    assert (len(shares) > 8, shares, shares[-1]) == (True, sorted(shares), 1)
