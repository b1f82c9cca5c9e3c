"""What holds for any upload. `MORE_EXAMPLES=50 pytest tests/formats/test_properties.py` looks much harder."""

import csv
import io
import json
import re
from functools import cache
from itertools import accumulate

import numpy as np
import polars as pl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from clustering.errors import InputError
from clustering.formats.schema.detected import Extent
from clustering.formats.writers.set_aside import write_set_aside
from clustering.tracks.cleaning.building import build_tracks
from clustering.tracks.cleaning.options import CleaningOptions
from clustering.tracks.positions import Positions
from tests.formats.readings import ids, labels, valid, zipped
from tests.formats.writers import WRITERS, Fix, parquet
from tests.properties import examples

FIXES = [Fix(1631016000 + 60 * i, 55.5 + i / 100, -12.25) for i in range(4)]
ODD_VALUES = [
    *("", " ", "0", "-1", "1.5", "1,5", "91", "181", "-0.0", "1e9", "1e400", "9" * 30, "nan", "inf", "-inf"),
    *(
        "null",
        "true",
        "[]",
        "{}",
        "[[1,2],[3,4]]",
        '"',
        '""',
        ",",
        ";",
        "\n",
        "\r",
        "\0",
        "\\",
        "*",
        "^a$",
        "$1",
    ),
    *("N", "W", "12:00", "25:61", "07/09/2021", "13/09/21 1:00 pm", "2021-10-31 02:30:00", "2021-02-30"),
    *(
        "0001-01-01T00:00:00Z",
        "9999-12-31",
        "20210907",
        "55°30'N",
        "POINT (1 2)",
        "1 2",
        "٣",
        "²",
        "é",
        "İ",
        "😀",
    ),
    *("\\ud800", "\\u0000", "\\u0000line", "&#0;", "<a/>", "lat", "time", "id", "geometry x", "index"),
]
NAMES = [
    *("id", "mmsi", "name", "track", "trip_id", "time", "timestamp", "date", "start_time", "time_ms"),
    *("Time (UTC+99)", "time (CST)", "year", "month", "day", "hour", "minute", "lat", "lon", "x", "y"),
    *("position", "wkt", "alt (ft)", "speed", "sog", "heading", "kind", "index", "len", "literal", "", "*"),
    *("column 1", "\0line", "\0fault", "\0part", "^a$", "geometry x", "geometry time"),
]
KEYS = [
    *("type", "features", "geometry", "geometries", "properties", "coordinates", "coordTimes", "crs"),
    *("temporalGeometry", "datetimes", "icao", "trace", "columns", "data", "0", *NAMES),
]
KINDS = [
    "Feature",
    "FeatureCollection",
    "GeometryCollection",
    "Point",
    "MultiPoint",
    "LineString",
    "MovingPoint",
]

odd_values = st.sampled_from(ODD_VALUES)
json_values = st.recursive(
    st.one_of(
        st.none(), st.booleans(), st.integers(-200, 200), st.floats(), odd_values, st.sampled_from(KINDS)
    ),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
    max_leaves=8,
)
read_options = st.fixed_dictionaries(
    {},
    optional={
        "timezone": st.just("Europe/Paris"),
        "day_order": st.sampled_from(["day-first", "year-first"]),
        "time_unit": st.sampled_from(["ms", "excel-days"]),
        "axes": st.just("swapped"),
        "crs": st.sampled_from(["32619", "1"]),
        **dict.fromkeys(
            ("id_column", "time_column", "date_column"), st.sampled_from(["none", "lat", "kind"])
        ),
    },
)


@cache
def sample(name):
    return WRITERS[name](FIXES)


def as_bytes(content):
    return (
        zipped(content)
        if isinstance(content, dict)
        else content.encode()
        if isinstance(content, str)
        else content
    )


def assert_storable(value):
    """PostgreSQL stores neither NULs nor halves of characters."""
    assert rb"\u0000" not in json.dumps(value, ensure_ascii=False).encode().replace(rb"\\", b"")


def assert_read_or_refused(read, content, **options):
    try:
        reading = read(as_bytes(content), **options)
    except InputError as error:
        assert_storable(str(error))
        return
    built = build_tracks([reading.positions], CleaningOptions())
    report, tracks = built.report(), built.tracks
    write_set_aside(built.positions, built.reasons, download := io.BytesIO())
    set_aside = sum(entry.rows for entry in report.set_aside)
    assert len(reading.positions) == report.rows_read == len(tracks.samples) + set_aside
    assert len(pl.read_csv(download.getvalue(), infer_schema=False)) == set_aside

    west, south, east, north = Extent.of(reading.positions).bbox
    assert (-180 <= west <= east <= 180, -90 <= south <= north <= 90) == (True, True)
    assert not np.isnan([valid(reading, "lat"), valid(reading, "lon")]).any()
    assert Positions.decode(reading.positions.encode()).labels == reading.positions.labels
    assert_storable(
        [reading.positions.labels, reading.notes(), [one.model_dump() for one in reading.understood]]
    )


@st.composite
def damaged(draw, content):
    if isinstance(content, dict):
        part = draw(st.sampled_from([*content, None]))
        return content | {part: draw(damaged(content[part]))} if part else draw(damaged(zipped(content)))
    content, random = as_bytes(content), draw(st.randoms(use_true_random=True))
    for _ in range(random.randint(1, 3)):
        # Databases are mostly zeros, which nothing reads.
        words = [word.span() for word in re.finditer(rb"[\w.:-]+|[^\0]", content)] or [(0, 0)]
        start, end = random.choice(words)
        head, tail, odd = content[:start], content[end:], random.choice(ODD_VALUES).encode()
        content = random.choice(
            [
                head,
                head + content[random.choice(words)[0] :],
                head + odd + tail,
                head + odd + tail,
                head + random.randbytes(1) + content[start + 1 :],
                head + random.choice([b"\0", b"\xff", b"9"]) * (end - start) + tail,
            ]
        )
    return content


@st.composite
def journeys(draw):
    start = draw(st.integers(10**9 // 60, 2 * 10**9 // 60))
    minutes = accumulate(draw(st.lists(st.integers(1, 600), min_size=1, max_size=5)), initial=start)
    lats, lons = (st.integers(-limit * 10**5, limit * 10**5).map(lambda n: n / 10**5) for limit in (90, 180))
    # A position at 0, 0 is set aside.
    return [
        Fix(60 * minute, draw(lats), draw(lons.filter(lambda lon: abs(lon) > 1e-4))) for minute in minutes
    ]


@pytest.mark.parametrize("name", WRITERS)
@examples(3)
@given(fixes=journeys())
def test_fixes_anywhere_on_earth_come_back_from_every_format(read, name, fixes):
    reading = read(as_bytes(WRITERS[name](fixes)))
    found = np.column_stack([valid(reading, field) for field in Fix._fields])
    assert found == pytest.approx(np.array(fixes), abs=2e-5, rel=0)
    assert len(set(ids(reading))) == 1


@pytest.mark.parametrize("name", WRITERS)
@examples(6)
@given(data=st.data())
def test_a_damaged_file_is_read_or_refused(read, name, data):
    assert_read_or_refused(read, data.draw(damaged(sample(name))))


@st.composite
def tables(draw):
    """Columns by name. Each has values that suit some role, with odd ones among them."""
    size = draw(st.integers(1, 6))
    usual = [[f"5{i}.5" for i in range(6)], [fix.when() for fix in FIXES], ["a", "b"], ["1", "2", "12"]]
    position = draw(st.sampled_from([["lat", "lon"], ["lat", "lon"], ["position"]]))
    columns = dict.fromkeys(position, usual[0] if len(position) == 2 else ["1,2", "[[1,2],[3,4]]"])
    others = st.dictionaries(st.sampled_from(NAMES), st.sampled_from([*usual, ODD_VALUES]), max_size=5)
    return {
        name: draw(st.lists(st.sampled_from(values * 60 + ODD_VALUES), min_size=size, max_size=size))
        for name, values in (draw(others) | columns).items()
    }


def as_csv(columns, separator=","):
    writer = csv.writer(text := io.StringIO(), delimiter=separator)
    writer.writerows([list(columns), *zip(*columns.values(), strict=True)])
    return text.getvalue()


@examples(50)
@given(
    tables(),
    st.sampled_from([as_csv, json.dumps, lambda columns: parquet(pl.DataFrame(columns))]),
    read_options,
)
@example({"*": ["07/09/2021 12:00", "07/09/2021 12:01"], "lat": [1, 2], "lon": [3, 4]}, json.dumps, {})
@example({"\0fault": [200, 0], "\0line": ["a", "b"], "lat": [1, 2], "lon": [3, 4]}, json.dumps, {})
def test_any_table_is_read_or_refused(read, columns, write, options):
    assert_read_or_refused(read, write(columns), **options)


TYPED_COLUMNS = [
    pl.Series(values, dtype=pl.Int64).cast(kind, strict=False)
    for values in ([1, 2, None], [-(2**62), 2**62, 2**31 - 1])
    for kind in (
        *(pl.Boolean, pl.UInt8, pl.Float32, pl.Decimal(38, 2), pl.Date, pl.Time, pl.Duration("ms"), pl.Null),
        *(pl.Datetime("ms"), pl.Datetime("ns", "Asia/Tokyo"), pl.Binary),
    )
]


@examples(25)
# By number, because Hypothesis prints what it draws, and polars cannot print every date.
@given(st.dictionaries(st.sampled_from(NAMES), st.integers(0, len(TYPED_COLUMNS) - 1), max_size=4))
def test_parquet_columns_of_any_type_are_read_or_refused(read, numbers):
    columns = {name: TYPED_COLUMNS[number] for name, number in numbers.items()}
    assert_read_or_refused(read, parquet(pl.DataFrame({"lat": [1, 2, 3], "lon": [4, 5, 6]} | columns)))


def test_parquet_dates_beyond_any_calendar_are_read_or_refused(read):
    far = {"time": pl.Series([1, 2, 2**62]).cast(pl.Datetime)}
    far |= dict.fromkeys(("kind", "speed"), pl.Series([2**31 - 1] * 3).cast(pl.Date))
    assert_read_or_refused(read, parquet(pl.DataFrame({"lat": [1, 2, 3], "lon": [4, 5, 6]} | far)))


@st.composite
def altered(draw, value):
    """The JSON value with one part replaced or added."""
    if not (value and isinstance(value, list | dict)) or draw(st.integers(0, 5)) == 5:
        return draw(json_values)
    if isinstance(value, list):
        index = draw(st.integers(0, len(value) - 1))
        return [*value[:index], draw(altered(value[index])), *value[index + 1 :]]
    key = draw(st.sampled_from(list(value) * 30 + KEYS))
    return value | {key: draw(altered(value.get(key)))}


@pytest.mark.parametrize("name", ["JSON", "GeoJSON points", "GeoJSON line", "MF-JSON", "readsb"])
@examples(10)
@given(data=st.data())
def test_json_of_any_shape_is_read_or_refused(read, name, data):
    assert_read_or_refused(read, json.dumps(data.draw(altered(json.loads(sample(name))).flatmap(altered))))


texts = st.text(st.characters(codec="utf-8", exclude_characters="\0\r"), min_size=1).filter(
    lambda text: text == text.strip()
)


@examples(20)
@given(st.lists(st.tuples(texts, texts), min_size=1, max_size=4), st.sampled_from(",;\t|"))
def test_every_row_of_a_table_is_counted_and_keeps_its_text(read, rows, separator):
    names, kinds = zip(*rows, strict=True)
    columns = {"vehicle_id": names, "lat": [50] * len(rows), "lon": [8] * len(rows), "kind": kinds}
    reading = read(as_csv(columns, separator))
    assert (len(reading.positions), ids(reading)) == (len(rows), list(names))
    if not reading.understood[0].unused:
        assert [label.attributes for label in labels(reading)] == [(("kind", kind),) for kind in kinds]
