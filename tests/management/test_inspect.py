import json
import subprocess
import sys

import pytest
from django.core.management import load_command_class

TABLE = """\
mmsi,time,lat,lon,sog,type
7,07/09/2021 12:00,50,179.99,10,ferry
7,07/09/2021 12:02,50.01,-179.99,10,ferry
7,07/09/2021 12:02,50.01,-179.99,10,ferry
8,07/09/2021 12:03,91,181,0,tug
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "ais.csv").write_text(TABLE)
    return tmp_path / "ais.csv"


def inspect(*arguments):
    load_command_class("clustering", "inspect").run_from_argv(["trajsite", "inspect", *map(str, arguments)])


def test_json_counts_valid_positions_before_cleaning(path, capsys):
    inspect(path, "--json", "--day-order", "day-first", "--timezone", "Asia/Shanghai")
    printed = json.loads(capsys.readouterr().out)
    assert (printed["positions"], printed["objects"], printed["bbox"]) == (3, 1, [-179.99, 50, 179.99, 50.01])
    assert (printed["first"], printed["last"]) == ("2021-09-07T04:00:00Z", "2021-09-07T04:02:00Z")
    assert (printed["understood"][0]["speed_unit"], printed["report"]["rows_kept"]) == ("kt", 2)


def test_one_untimed_position_is_enough(path, capsys):
    path.write_text("lat,lon\n1,2\n")
    inspect(path, "--json")
    printed = json.loads(capsys.readouterr().out)
    assert (printed["positions"], printed["first"], printed["report"]["tracks"]) == (1, None, 0)


def test_the_text_shows_the_reading_and_the_rows_set_aside(path, capsys):
    inspect(path, "--day-order", "month-first", "--set-aside", path.with_name("rest.csv"))
    printed = capsys.readouterr().out
    assert "time       time (month-first, taken as UTC)" in printed
    assert "duplicate: line 4" in printed
    assert len(path.with_name("rest.csv").read_text().splitlines()) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "Set --day-order to one of: day-first, month-first."),
        ("--timezone Mars/Olympus", "--timezone: 'Mars/Olympus' is not a time zone."),
        ("--gap-minutes 0", "--gap-minutes should be greater than 0."),
        ("--id-column ship", "has no column 'ship'. Set --id-column to one of: mmsi (7), time ("),
        ("--day-order day-first --set-aside ais.csv", "is one of the files being read"),
    ],
)
def test_a_refusal_names_the_option_that_settles_it(path, capsys, monkeypatch, options, message):
    monkeypatch.chdir(path.parent)
    with pytest.raises(SystemExit, match="1"):
        inspect(path, *options.split())
    assert message in capsys.readouterr().err
    assert path.read_text() == TABLE


@pytest.mark.parametrize(
    ("module", "heavy"),
    [
        ("clustering.management.commands.inspect", {"polars", "numpy"}),
        ("clustering.formats.loading", {"numba", "django", "lxml", "pyogrio", "pyproj", "pyais"}),
    ],
)
def test_importing_stays_light(module, heavy):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert heavy.isdisjoint(loaded.split())
