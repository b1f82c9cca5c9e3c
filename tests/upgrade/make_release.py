"""Stores what a release's users would have: python -m tests.upgrade.make_release OUT.tar.xz

Run it in a checkout of the release, and add the result to tests/upgrade/releases. All its data is simulated.
"""

import json
import re
import sys
import tarfile
import tempfile
from pathlib import Path

import requests

from tests.commands import run, up
from tests.routes import NOON, as_csv, traffic
from tests.upgrade.site_api import SiteApi
from tests.waiting import free_port

MODELS = {"route": [], "shape": ["--by", "shape"], "behaviour": ["--by", "behaviour"]}
MODELS["paper"] = ["--method", "paper"]
FORMATS = ("csv", "geojson", "gpkg", "kml", "parquet")
PASSWORD = "tern-harbour-9"


def save_models(home, out):
    for name, options in MODELS.items():
        model = out / f"{name}.npz"
        assert not run(home, "cluster", out / "first.csv", "-k", 4, *options, "--save-model", model)[0]
        assert not run(home, "cluster", out / "later.csv", "--model", model, "-o", out / f"{name}.csv")[0]


def join(link):
    """Makes the second account, as its invitation's page does."""
    browser = requests.Session()
    form = {"username": "editor", "password1": PASSWORD, "password2": PASSWORD}
    form["csrfmiddlewaretoken"] = re.search(r'csrfmiddlewaretoken" value="(\w+)', browser.get(link).text)[1]
    assert browser.post(link, form, allow_redirects=False).status_code == 302


def correct(owner, editor, run_id):
    """Ships 0 to 11 take the first route, 12 to 23 the second, and so on. The second and fifth share a cluster."""
    tracks = {int(each["object_id"][5:]): each for each in owner.get(f"/runs/{run_id}/tracks")}
    north, south, west, pair = (tracks[ship]["cluster_id"] for ship in (0, 36, 24, 12))
    assert tracks[48]["cluster_id"] == pair
    for cluster, name in ((north, "North"), (south, "South"), (west, "West")):
        owner.call("PATCH", f"/clusters/{cluster}", json={"name": name})
    editor.call("PATCH", f"/clusters/{north}", json={"colour": "#123456", "notes": "Ærø", "approved": True})
    editor.post(f"/runs/{run_id}/merge", clusters=[south], into=west)
    owner.finished(owner.post(f"/runs/{run_id}/split", cluster=pair))
    owner.post(f"/runs/{run_id}/move", tracks=[tracks[0]["id"]], into=west)
    made = editor.post(f"/runs/{run_id}/move", tracks=[tracks[1]["id"], tracks[2]["id"]], into=None)
    editor.call("PATCH", f"/clusters/{made['cluster_id']}", json={"name": "Pilots"})
    owner.post(f"/runs/{run_id}/mark", tracks=[tracks[3]["id"]], outlier=True)
    owner.post(f"/runs/{run_id}/mark", tracks=[tracks[4]["id"]], outlier=False)
    mistake = editor.post(f"/runs/{run_id}/mark", tracks=[tracks[5]["id"]], outlier=True)
    editor.post(f"/corrections/{mistake['id']}/undo")


def record(api, project, dataset, out):
    """Each answer of the API, and each export in a file, by the address that gives it."""
    paths = [f"/projects/{project}/{part}" for part in ("members", "history", "datasets")]
    paths += [f"/datasets/{dataset}/{part}" for part in ("uploads", "runs", "series", "jobs", "schedules")]
    downloads = []
    for each in api.get(f"/datasets/{dataset}/runs"):
        parts = ("clusters", "tracks", "corrections", "changes", "export?format=settings")
        paths += [f"/runs/{each['id']}/{part}" for part in parts]
        downloads += [
            f"/runs/{each['id']}/export?of={of}&format={name}"
            for of in ("tracks", "representatives")
            for name in FORMATS
        ]
    exports = {path: f"export-{number}.{path.rpartition('=')[2]}" for number, path in enumerate(downloads)}
    for path, name in exports.items():
        (out / name).write_bytes(api.call("GET", path).content)
    return {"answers": {path: api.get(path) for path in paths}, "exports": exports}


def save_site(home, out):
    port = free_port()
    with up(home, port):
        owner = SiteApi(home, port, "owner")
        # Without the demo, the backup is small and has only simulated data.
        without_demo = (
            "from clustering.services.deletion.soft_delete import soft_delete_datasets;"
            "soft_delete_datasets(Dataset.objects.all()); User.objects.update(is_superuser=True)"
        )
        assert not run(home, "shell", "-c", without_demo)[0]
        project = owner.post("/projects", name="Harbour watch")["id"]
        join(owner.post(f"/projects/{project}/invitations", role="editor")["link"])
        dataset = owner.post(f"/projects/{project}/datasets", name="Crossings")["id"]
        owner.upload(dataset, "first.csv", (out / "first.csv").read_bytes())
        owner.finished(owner.post(f"/datasets/{dataset}/runs", by="shape", k=5))
        first = owner.finished(owner.post(f"/datasets/{dataset}/runs", k=4))
        correct(owner, SiteApi(home, port, "editor"), first)
        current = owner.finished(owner.post(f"/runs/{first}/regroup", k=4))
        weekly = {"every": "week", "at": "04:30", "time_zone": "Europe/Paris"}
        owner.post(f"/datasets/{dataset}/schedules", when=weekly, settings={"k": 4}, work="place")
        expected = record(owner, project, dataset, out) | {"dataset": dataset, "run": current}
        assert not run(home, "backup", out / "backup.zip")[0]

        owner.upload(dataset, "later.csv", (out / "later.csv").read_bytes())
        owner.finished(owner.post(f"/runs/{current}/place"))
        (out / "expected.json").write_text(json.dumps(expected | {"placed": owner.cluster_names(current)}))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir="/tmp") as home, tempfile.TemporaryDirectory() as folder:
        out = Path(folder)
        (out / "first.csv").write_bytes(as_csv(traffic([12] * 5)[0]))
        (out / "later.csv").write_bytes(as_csv(traffic([2] * 6, seed=1, prefix="late", start=NOON + 9e4)[0]))
        save_models(home, out)
        save_site(home, out)
        with tarfile.open(sys.argv[1], "w:xz") as archive:
            for file in sorted(out.iterdir()):
                archive.add(file, file.name)
