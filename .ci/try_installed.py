"""Tries the Trajsite that is installed for the Python that runs this, as its user would, in a throwaway home."""

import csv
import json
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from http.client import HTTPConnection
from pathlib import Path

import clustering
import trajsite

COMMAND = Path(sys.executable).with_name("trajsite")
DEMO_WITHIN_S = 600


def trajsite_says(*arguments):
    return subprocess.run([COMMAND, *arguments], stdout=subprocess.PIPE, text=True, check=True).stdout


def get(port, path, token=""):
    connection = HTTPConnection("127.0.0.1", port, timeout=120)
    connection.request("GET", path, headers={"Authorization": f"Bearer {token}"})
    response = connection.getresponse()
    assert response.status == 200, f"{path} answered {response.status}"
    return response.read().decode()


def try_pages(port, welcome):
    assets = re.findall(r'"(/static/[^"]+)"', get(port, welcome))
    assert "/static/css/site.css" in assets
    for asset in [*assets, "/static/plotly/plotly.min.js", "/static/world-atlas/land-10m.json"]:
        assert get(port, asset)


def try_demo(port):
    hand_over = (
        "from clustering.actions.accounts import create_first_account, issue_token;"
        "create_first_account(user := User(username='first')); print(issue_token(user))"
    )
    token = trajsite_says("shell", "--command", hand_over).split()[-1]

    def items(path):
        return json.loads(get(port, f"/api/v1/{path}", token))["items"]

    [demo] = [project for project in items("projects") if project["name"] == "Demo"]
    datasets = items(f"projects/{demo['id']}/datasets")
    assert datasets
    deadline = time.monotonic() + DEMO_WITHIN_S
    for dataset in datasets:
        while jobs := [job for job in items(f"datasets/{dataset['id']}/jobs") if job["state"] != "done"]:
            assert time.monotonic() < deadline, jobs
            assert all(job["state"] != "failed" for job in jobs), jobs
            time.sleep(0.5)
        [run] = items(f"datasets/{dataset['id']}/runs")
        clusters = items(f"runs/{run['id']}/clusters")
        assert len(clusters) > 1
        print(f"{dataset['name']}: {len(clusters)} clusters")


def try_site():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([COMMAND, "up", "--port", str(port)], stdout=subprocess.PIPE, text=True) as site:
        try:
            links = (re.search(r"/welcome/\w+", line) for line in site.stdout)
            try_pages(port, next(filter(None, links))[0])
            try_demo(port)
        finally:
            site.send_signal(signal.SIGINT)
        assert site.wait() == 0


def try_command():
    trajsite_says("cluster", Path(trajsite.__file__).parent / "demo/new_york_harbor.csv.gz", "-o", "out.csv")
    rows = list(csv.DictReader(Path("out.csv").read_text().splitlines()))
    assert len({row["cluster"] for row in rows}) > 1
    print(f"trajsite cluster: {len(rows)} tracks")


if __name__ == "__main__":
    for package in (trajsite, clustering):
        assert Path(package.__file__).is_relative_to(sys.prefix), (
            f"{package.__file__} is not the installed one"
        )
    for name in list(os.environ):
        if re.match("TRAJSITE_(?!CACHE)|DATABASE_URL|REDIS_URL|PYTHONPATH|DJANGO_", name):
            del os.environ[name]
    # Under /tmp, because as root PostgreSQL runs as another user, who must be able to reach it.
    with tempfile.TemporaryDirectory(prefix="trajsite-installed-", dir="/tmp") as home:
        os.environ["TRAJSITE_HOME"] = home
        os.chdir(home)
        try_site()
        try_command()
