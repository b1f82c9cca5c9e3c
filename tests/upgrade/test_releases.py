"""What users stored with each release still opens whole, and work goes on from it. See make_release.py."""

import json
import shutil
from collections import defaultdict
from pathlib import Path

import polars as pl
import pyogrio
import pytest
from lxml import etree

from tests.commands import run, start, up
from tests.routes import same_groups
from tests.upgrade.make_release import MODELS
from tests.upgrade.site_api import SiteApi
from tests.waiting import free_port

RELEASES = sorted((Path(__file__).parent / "releases").glob("*.tar.xz"))
# Leaves the database as the release had it, so that it is the next start that migrates.
RESTORE_UNMIGRATED = """
import sys
from pathlib import Path
from clustering.management.backups import restoring
from clustering.management.commands.restore import Command
restoring.call_command = lambda *arguments, **options: None
Command().handle(path=Path(sys.argv[1]))
"""


@pytest.fixture(scope="module", params=RELEASES, ids=lambda path: path.name.split(".")[0])
def release(request, tmp_path_factory):
    shutil.unpack_archive(request.param, folder := tmp_path_factory.mktemp("release"))
    return folder


def as_far_as(expected, found):
    """`found` without the fields that later versions have added."""
    if isinstance(expected, dict) and isinstance(found, dict):
        return {name: as_far_as(value, found[name]) for name, value in expected.items() if name in found}
    if isinstance(expected, list) and isinstance(found, list) and len(found) == len(expected):
        return list(map(as_far_as, expected, found))
    return found


def columns(path):
    if path.suffix in (".csv", ".parquet"):
        return getattr(pl, f"read_{path.suffix[1:]}")(path).to_dict(as_series=False)
    if path.suffix == ".kml":
        found = defaultdict(list)
        for element in etree.parse(path).iter(
            "{*}SimpleData", "{*}name", "{*}styleUrl", "{*}coordinates", "{*}LineStyle"
        ):
            found[element.get("name", element.tag)].append("".join(element.itertext()))
        return found
    about, _, geometry, fields = pyogrio.raw.read(path, datetime_as_string=True)
    return dict(zip([*about["fields"], "geometry"], map(list, [*fields, geometry]), strict=True))


def assert_shows_what_it_showed(api, release, expected):
    for path, answer in expected["answers"].items():
        found = api.get(path)
        if path.endswith("format=settings"):
            found["trajsite"] = answer["trajsite"]
        if path.endswith("/schedules"):
            # Its time may have come since.
            answer = [{name: each[name] for name in ("id", "author", "orders", "paused")} for each in answer]
        if path.endswith("/corrections"):
            # A run once had copies of the corrections, with ids of their own. Each is now its original.
            kept = ("kind", "summary", "username", "created_at", "undone_at")
            answer, found = (
                sorted([each[name] or "" for name in kept] for each in some if not each["undone_at"])
                for some in (answer, found)
            )
        if path.endswith("/history"):
            found = found[-len(answer) :]
        assert as_far_as(answer, found) == answer, path
    for path, name in expected["exports"].items():
        (now := release / f"now-{name}").write_bytes(api.call("GET", path).content)
        before = columns(release / name)
        assert as_far_as(before, columns(now)) == before, path


@pytest.mark.parametrize("name", MODELS)
def test_a_saved_model_places_tracks_as_it_did(release, home, name):
    command = ["cluster", release / "later.csv", "--model", release / f"{name}.npz", "-o", home / "out.csv"]
    assert run(home, *command)[0] == 0
    before, now = pl.read_csv(release / f"{name}.csv"), pl.read_csv(home / "out.csv")
    for column in before:
        wanted = pytest.approx(column.to_list(), abs=0.02) if column.dtype.is_float() else column.to_list()
        assert now[column.name].to_list() == wanted, column.name


def test_a_backup_restores_whole_and_its_series_goes_on(release, home):
    expected, port = json.loads((release / "expected.json").read_text()), free_port()
    dataset, current = expected["dataset"], expected["run"]
    assert run(home, "restore", release / "backup.zip")[0] == 0
    with up(home, port):
        assert_shows_what_it_showed(SiteApi(home, port, "owner"), release, expected)
        api = SiteApi(home, port, "editor")
        [schedule] = api.get(f"/datasets/{dataset}/schedules")
        api.post(f"/schedules/{schedule['id']}/pause")
        reviewed = api.cluster_names(current)

        api.upload(dataset, "later.csv", (release / "later.csv").read_bytes())
        api.finished({"id": current, "job_id": api.post(f"/schedules/{schedule['id']}/run")["last_job_id"]})
        assert api.cluster_names(current) == expected["placed"]

        regrouped = api.finished(api.post(f"/runs/{current}/regroup", k=5))
        reclustered = api.finished(api.post(f"/datasets/{dataset}/runs"))
        for later in (regrouped, reclustered):
            # Clusters that nobody named are now named after their places.
            names = as_far_as(reviewed, api.cluster_names(later))
            assert all(
                names[key] == each for key, each in reviewed.items() if not each[0].startswith("Cluster ")
            )
            assert same_groups([(*names[key],) for key in reviewed], [*map(tuple, reviewed.values())])
        [north] = (each for each in api.get(f"/runs/{reclustered}/clusters") if each["name"] == "North")
        assert (north["colour"], north["notes"], north["approved"]) == ("#123456", "Ærø", True)


def test_an_installation_starts_in_place(release, home):
    restoring = start(home, release / "backup.zip", program=["-c", RESTORE_UNMIGRATED])
    assert "Restored the site" in restoring.communicate()[0]
    with up(home, port := free_port()):
        expected = json.loads((release / "expected.json").read_text())
        assert_shows_what_it_showed(SiteApi(home, port, "owner"), release, expected)
        assert run(home, "doctor", "migrations", "files")[0] == 0
