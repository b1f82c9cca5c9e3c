"""`trajsite up`, used only through its API, as it loses its processes or its disk, and with files in a bucket."""

import json
import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psycopg
import pytest
import requests

from clustering.jobs.failure_causes import DISK_FULL
from tests.commands import run, up
from tests.processes import family, kill
from tests.routes import as_csv, traffic
from tests.waiting import free_port, wait_for
from trajsite.pooling import POOL

pytestmark = pytest.mark.faults


class Visitor:
    def __init__(self, home, port, **settings):
        self.address, self.session = f"http://127.0.0.1:{port}/api/v1", requests.Session()
        self.session.trust_env = False
        self.session.headers["Authorization"] = (
            f"Bearer {run(home, 'token', 'ada', '--create', **settings)[1].split()[-1]}"
        )
        project = self.post("/projects", json={"name": "Ships"}).json()["id"]
        self.dataset = (
            "/datasets/" + self.post(f"/projects/{project}/datasets", json={"name": "All"}).json()["id"]
        )

    def get(self, path):
        return self.session.get(self.address + path).json()

    def post(self, path, **content):
        return self.session.post(self.address + path, **content)

    def upload(self, count, prefix):
        content = as_csv(traffic([count // 3] * 3, prefix=prefix)[0])
        return self.post(f"{self.dataset}/uploads", files={"file": (f"{prefix}.csv", content)})

    def cluster(self):
        return self.post(f"{self.dataset}/runs", json={"k": 3})

    def job(self, started):
        return self.get(f"/jobs/{started.json()['job_id']}")

    def outcome(self, started):
        wait_for(lambda: self.job(started).get("state") in ("done", "failed"), pause=0.5)
        return self.job(started)["message"]


def test_all_that_was_acknowledged_is_done_once_after_every_process_is_killed(home):
    port = free_port()
    with up(home, port) as process:
        ada = Visitor(home, port)
        ada.upload(2400, "first")
        running = ada.cluster()
        wait_for(lambda: ada.job(running)["state"] == "running")
        ada.upload(36, "second")
        queued = ada.cluster()
        assert ada.job(running)["state"] == "running"
        kill(family(process.pid))
    with up(home, port):
        assert ada.outcome(running).endswith("tracks in 3 clusters.")
        assert ada.outcome(queued) == "2,436 tracks in 3 clusters."
        assert [len(ada.get(f"{ada.dataset}/{kind}")["items"]) for kind in ("uploads", "runs")] == [2, 2]


def database_pid(home):
    return int((home / "postgres/postmaster.pid").read_text().split()[0])


def test_no_request_fails_on_a_connection_from_before_the_database_restarted(home):
    with up(home, port := free_port()):
        ada = Visitor(home, port)

        def statuses():
            with ThreadPoolExecutor(16) as pool:
                return set(
                    pool.map(lambda _: ada.session.get(ada.address + ada.dataset).status_code, range(99))
                )

        assert statuses() == {200}
        kill(family(database_pid(home)))
        wait_for(lambda: run(home, "doctor", "database")[0] == 0)
        assert statuses() == {200}


def test_downloads_that_nobody_reads_leave_connections_for_others(home):
    with up(home, port := free_port()):
        ada = Visitor(home, port)
        # Larger than the sockets' buffers, once its rows are set aside.
        content = "id,lat,lon\na,1,2\na,1,3\n" + f"{'b' * 400},0,0\n" * 40_000
        sent = ada.post(f"{ada.dataset}/uploads", files={"file": ("zeros.csv", content)})
        ada.outcome(sent)
        address = f"{ada.address}/uploads/{sent.json()['id']}/set-aside"
        paused = [ada.session.get(address, stream=True) for _ in range(POOL["max_size"] + 1)]
        assert {each.status_code for each in paused} == {200}
        assert len(paused[0].content) > 16e6


def test_a_site_with_its_files_in_a_bucket_works_is_backed_up_and_deletes_them(home, bucket):
    stored = {"TRAJSITE_STORAGE": json.dumps(bucket.setting)}
    with up(home, port := free_port(), **stored):
        ada = Visitor(home, port, **stored)
        ada.upload(36, "first")
        started = ada.cluster()
        assert ada.outcome(started) == "36 tracks in 3 clusters."
        result = f"/runs/{started.json()['id']}"
        one, other, _ = (each["id"] for each in ada.get(f"{result}/clusters")["items"])
        assert ada.post(f"{result}/merge", json={"clusters": [one], "into": other}).ok
        ada.upload(3, "second")
        assert ada.outcome(ada.post(f"{result}/place")).startswith("Placed 3 tracks")
        assert run(home, "doctor", "storage", "files", **stored)[0] == 0
        backup = home / "all.zip"
        assert run(home, "backup", backup, **stored)[0] == 0

        def own_files():
            return {name for name in bucket.names() if ada.dataset.split("/")[-1] in name}

        before = own_files()
        assert len(before) == 5
        assert ada.session.delete(ada.address + ada.dataset).ok
        wait_for(lambda: not own_files())
    assert not (home / "files").exists()
    assert run(home / "new", "restore", backup, **stored)[0] == 0
    assert own_files() == before


@pytest.fixture
def small_disk(home):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=400m", "small", home]).returncode:
        pytest.skip("Making a small disk needs the right to mount one.")
    yield home
    subprocess.run(["umount", "--lazy", home], check=True)


def fill(disk, leaving):
    with (disk / "ballast").open("ab") as ballast, suppress(OSError):
        os.posix_fallocate(ballast.fileno(), ballast.tell(), shutil.disk_usage(disk).free - leaving)


def start_new_log_file(home):
    """With no room for its next write-ahead log file PostgreSQL stops, which is the test's last case."""
    sockets = str((home / "run/sockets").readlink())
    with psycopg.connect(host=sockets, user="trajsite", dbname="postgres", autocommit=True) as database:
        database.execute("SELECT pg_switch_wal()")
        database.execute("CHECKPOINT")


def test_a_full_disk_refuses_work_with_the_reason_and_the_site_goes_on_once_there_is_room(small_disk):
    home, port = small_disk, free_port()
    with up(home, port, TMPDIR=str(home)):
        ada = Visitor(home, port)
        ada.upload(36, "kept")
        assert ada.outcome(ada.cluster()) == "36 tracks in 3 clusters."
        size = len(as_csv(traffic([1000] * 3)[0]))

        # The file does not fit; then it fits twice, as receiving it takes, but its tracks do not.
        fill(home, leaving=size // 2)
        refused = ada.upload(3000, "large")
        assert (refused.status_code, refused.json()["detail"]) == (507, DISK_FULL)
        (home / "ballast").unlink()
        start_new_log_file(home)
        fill(home, leaving=size * 5 // 2)
        accepted = ada.upload(3000, "large")
        assert ada.outcome(accepted) == DISK_FULL

        fill(home, leaving=0)
        kill(family(database_pid(home)))
        # Long enough for it to fail to start more often than supervisor allows by default.
        time.sleep(15)
        (home / "ballast").unlink()
        assert ada.outcome(accepted) == DISK_FULL
        assert ada.post(f"/jobs/{accepted.json()['job_id']}/retry").ok
        assert ada.outcome(ada.cluster()) == "3,036 tracks in 3 clusters."
