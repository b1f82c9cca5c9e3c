"""The same fixes written in every format. A writer gives a file, or the files of a zip by name."""

import gzip
import io
import json
import struct
import tarfile
import zipfile
from datetime import UTC, datetime
from functools import reduce
from operator import xor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import polars as pl
import pyais
import pyogrio
import shapely
from fitdecode.utils import compute_crc

from tests.formats.readings import workbook


class Fix(NamedTuple):
    time: int
    lat: float
    lon: float

    def when(self, spelling="%Y-%m-%dT%H:%M:%SZ"):
        return datetime.fromtimestamp(self.time, UTC).strftime(spelling)

    def in_minutes(self, spelling):
        """Latitude and longitude, each spelled from its whole degrees, its minutes and its hemisphere."""
        for degrees, digits, sides in ((self.lat, 2, "NS"), (self.lon, 3, "EW")):
            whole, thousandths = divmod(round(abs(degrees) * 60_000), 60_000)
            yield spelling.format(f"{whole:0{digits}}", thousandths / 1000, sides[degrees < 0])


def checked(sentence):
    return f"{sentence}*{reduce(xor, sentence[1:].encode()):02X}"


def ais(**fields):
    fix = {"type": 1, "mmsi": 219000734, "lat": 55.5, "lon": -12.25, "speed": 10, "course": 90, "heading": 91}
    return pyais.encode_dict(fix | fields, sentence_type="VDM")


def fit(*records):
    """Records of timestamp, position_lat, position_long, altitude and speed."""
    fields = [(253, 4, 0x86), (0, 4, 0x85), (1, 4, 0x85), (2, 2, 0x84), (6, 2, 0x84)]
    body = struct.pack("<BBBHB", 0x40, 0, 0, 20, len(fields)) + b"".join(map(bytes, fields))
    body += b"".join(struct.pack("<BIiiHH", 0, *record) for record in records)
    content = struct.pack("<BBHI4s", 12, 16, 2100, len(body), b".FIT") + body
    return content + struct.pack("<H", compute_crc(content))


def kml(body):
    spaces = 'xmlns="http://www.opengis.net/kml/2.2" xmlns:gx="http://www.google.com/kml/ext/2.2"'
    return f"<kml {spaces}><Document>{body}</Document></kml>"


def feature(kind, coordinates, **properties):
    return {
        "type": "Feature",
        "properties": properties,
        "geometry": {"type": kind, "coordinates": coordinates},
    }


def collection(*features, **members):
    return json.dumps({"type": "FeatureCollection", "features": features, **members})


def write_layer(path, shapes, crs="EPSG:32619", layer=None, **fields):
    wkb, values = shapely.to_wkb(shapes), [np.array(column, object) for column in fields.values()]
    pyogrio.raw.write(
        path, wkb, values, list(fields), layer=layer, geometry_type=shapes[0].geom_type, crs=crs
    )


def parquet(frame, geo=None):
    frame.write_parquet(
        buffer := io.BytesIO(), compression="uncompressed", metadata=geo and {"geo": json.dumps(geo)}
    )
    return buffer.getvalue()


def _records(fixes):
    return [{"vehicle_id": "a", "time": f.when(), "lat": f.lat, "lon": f.lon, "speed": 3} for f in fixes]


def _each(head, line, tail=""):
    return lambda fixes: head + "".join(line(fix) + "\n" for fix in fixes) + tail


def _layer(fixes, name):
    with TemporaryDirectory() as folder:
        points = [shapely.Point(f.lon, f.lat) for f in fixes]
        write_layer(Path(folder, name), points, "EPSG:4326", time=[f.when() for f in fixes])
        return {path.name: path.read_bytes() for path in sorted(Path(folder).iterdir())}


def _excel(fixes):
    rows = [("time", "lat", "lon"), *(((f.time / 86400 + 25569,), f.lat, f.lon) for f in fixes)]
    content = workbook(one={n: dict(zip("ABC", row, strict=True)) for n, row in enumerate(rows, 1)})
    with zipfile.ZipFile(io.BytesIO(content)) as book:
        return {name: book.read(name) for name in book.namelist()}


def _geoparquet(fixes):
    frame = pl.DataFrame([{"time": f.when(), "shape": shapely.Point(f.lon, f.lat).wkb} for f in fixes])
    return parquet(frame, {"primary_column": "shape", "columns": {"shape": {"encoding": "WKB"}}})


def _tar(fixes):
    content, entry = _csv(fixes).encode(), tarfile.TarInfo("in/a.csv")
    entry.size = len(content)
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()[:2048]


def _igc(fixes):
    def record(f):
        lat, lon = (angle.replace(".", "") for angle in f.in_minutes("{}{:06.3f}{}"))
        return f"B{f.when('%H%M%S')}{lat}{lon}A0010000120"

    return _each(f"AXXX\nHFDTE{fixes[0].when('%d%m%y')}\nHFGIDGLIDERID:D-KCSS\n", record)(fixes)


def _rmc(f):
    position = ",".join(f.in_minutes("{}{:06.3f},{}"))
    return f"$GPRMC,{f.when('%H%M%S')},A,{position},10.0,90.0,{f.when('%d%m%y')},,,A"


def _line(fixes):
    return [[f.lon, f.lat, 9] for f in fixes], [f.when() for f in fixes]


def _moving_point(fixes):
    shape = dict(zip(("coordinates", "datetimes"), _line(fixes), strict=True))
    return json.dumps({"type": "Feature", "temporalGeometry": {"type": "MovingPoint", **shape}})


_csv = _each("vehicle_id,time,lat,lon,speed,kind\n", lambda f: f'a,{f.when()},{f.lat},{f.lon},3,"x, y"')

WRITERS = {
    "CSV": _csv,
    "CSV in Europe": _each(
        "Title\nid;date;time;lat;lon\n",
        lambda f: f"7;{f.when('%d %b %Y;%H:%M:%S')};{f.lat};{f.lon}".replace(".", ","),
    ),
    "CSV with WKT": _each("mmsi\tepoch\twkt\n", lambda f: f"7\t{f.time * 1000}\tPOINT ({f.lon} {f.lat})"),
    "gzip": lambda fixes: gzip.compress(_csv(fixes).encode(), mtime=0),
    "zip": lambda fixes: {"a.csv": _csv(fixes).encode(), "read me.txt": b"Tracks"},
    "tar": _tar,
    "Excel": _excel,
    "Parquet": lambda fixes: parquet(pl.DataFrame(_records(fixes))),
    "GeoParquet": _geoparquet,
    "JSON": lambda fixes: json.dumps({"id": "a", "points": _records(fixes)}),
    "JSON Lines": lambda fixes: "".join(json.dumps(record) + "\n" for record in _records(fixes)),
    "GeoJSON points": lambda fixes: collection(
        *(feature("Point", [f.lon, f.lat], time=f.when()) for f in fixes)
    ),
    "GeoJSON line": lambda fixes: collection(
        feature("LineString", _line(fixes)[0], coordTimes=_line(fixes)[1])
    ),
    "MF-JSON": _moving_point,
    "readsb": lambda fixes: json.dumps(
        {
            "icao": "0123e4",
            "timestamp": 0,
            "trace": [[*f, 1000, 200, 90, 0, 0, {"flight": "A"}] for f in fixes],
        }
    ),
    "GeoPackage": lambda fixes: _layer(fixes, "a.gpkg")["a.gpkg"],
    "Shapefile": lambda fixes: _layer(fixes, "a.shp"),
    "GPX": _each(
        "<gpx><trk><name>a</name><trkseg>",
        lambda f: f'<trkpt lat="{f.lat}" lon="{f.lon}"><ele>9</ele><time>{f.when()}</time></trkpt>',
        "</trkseg></trk></gpx>",
    ),
    "TCX": _each(
        '<TrainingCenterDatabase><Activity Sport="Biking">',
        lambda f: (
            f"<Trackpoint><Time>{f.when()}</Time><LatitudeDegrees>{f.lat}</LatitudeDegrees>"
            f"<LongitudeDegrees>{f.lon}</LongitudeDegrees></Trackpoint>"
        ),
        "</Activity></TrainingCenterDatabase>",
    ),
    "KML": lambda fixes: kml(
        _each(
            '<Placemark><ExtendedData><Data name="kind"><value>x</value></Data></ExtendedData><gx:Track>',
            lambda f: f"<when>{f.when()}</when><gx:coord>{f.lon} {f.lat} 9</gx:coord>",
            "</gx:Track></Placemark>",
        )(fixes)
    ),
    "FIT": lambda fixes: fit(
        *(
            (f.time - 631065600, int(f.lat / 180 * (2**31 - 2)), int(f.lon / 180 * (2**31 - 2)), 0, 0)
            for f in fixes
        )
    ),
    "IGC": _igc,
    "AIS NMEA": _each("", lambda f: f"\\c:{f.time}*00\\{ais(lat=f.lat, lon=f.lon)[0]}"),
    # The checksum is optional, and without it damage reaches the fields.
    "GPS NMEA": _each("", _rmc),
    "GeoLife": _each(
        "Geolife trajectory\nWGS 84\nAltitude is in Feet\nReserved 3\n0,2,255\n0\n",
        lambda f: f"{f.lat},{f.lon},0,100,0,{f.when('%Y-%m-%d,%H:%M:%S')}",
    ),
    "HURDAT2": _each(
        "AL011851, UNNAMED, 1,\n",
        lambda f: (
            f"{f.when('%Y%m%d, %H%M')},  , HU, {abs(f.lat):.5f}{'NS'[f.lat < 0]}, "
            f"{abs(f.lon):.5f}{'EW'[f.lon < 0]}, 80,"
        ),
    ),
}
