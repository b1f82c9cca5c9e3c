"""A restore as the manual has it: a role with no special rights, a password, and a bucket named by AWS_ variables."""

import json
import os
import re
import subprocess
from pathlib import Path
from zipfile import ZipFile

import boto3
import psycopg
import pytest
from moto.server import ThreadedMotoServer

from tests.commands import run
from tests.installations import backed_up_site
from tests.waiting import free_port
from trajsite.local.binaries import ensure_binaries
from trajsite.local.home import Home, is_root
from trajsite.local.services import _run_as, _unprivileged_user

pytestmark = pytest.mark.slow
MANUAL = (Path(__file__).parents[2] / "docs/deployment.md").read_text()


@pytest.fixture
def original(django_db_setup, django_db_blocker, tmp_path):
    with django_db_blocker.unblock(), backed_up_site(tmp_path) as site:
        yield site


@pytest.fixture
def external_database(home):
    """The address of an empty database, on a server of its own that asks for passwords over TCP."""
    binaries, port, data = ensure_binaries(), free_port(), home / "server"
    data.mkdir(mode=0o700)
    if user := _unprivileged_user(Home(home), binaries) if is_root() else None:
        os.chown(data, user.pw_uid, user.pw_gid)
    options = [
        "--username=admin",
        "--auth-local=trust",
        "--auth-host=scram-sha-256",
        "--no-sync",
        "--locale=C",
    ]
    _run_as(user, binaries / "initdb", *options, data).check_returncode()
    control = [binaries / "pg_ctl", "--pgdata", data, "--log", data / "log"]
    _run_as(user, *control, "-o", f"-h 127.0.0.1 -p {port} -k {data}", "start").check_returncode()
    try:
        psql = [
            binaries / "psql",
            "-h",
            data,
            "-p",
            str(port),
            "-U",
            "admin",
            "-v",
            "ON_ERROR_STOP=1",
            "postgres",
        ]
        subprocess.run(psql, input=re.search(r"(?s)```sql\n(.+?)```", MANUAL)[1], text=True, check=True)
        yield f"postgresql://trajsite:choose-one@127.0.0.1:{port}/trajsite"
    finally:
        _run_as(user, *control, "--mode=immediate", "stop")


@pytest.fixture
def bucket(monkeypatch):
    """An empty bucket on a local stand-in for S3, which only the environment leads to."""
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    variables = {
        "ENDPOINT_URL": "http://{}:{}".format(*server.get_host_and_port()),
        "ACCESS_KEY_ID": "a",
        "SECRET_ACCESS_KEY": "b",
        "DEFAULT_REGION": "us-east-1",
        "EC2_METADATA_DISABLED": "true",
        "CONFIG_FILE": os.devnull,
        "SHARED_CREDENTIALS_FILE": os.devnull,
    }
    for name, value in variables.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    yield boto3.Session().resource("s3", endpoint_url=variables["ENDPOINT_URL"]).create_bucket(Bucket="moved")
    server.stop()


def test_a_site_is_restored_into_an_external_database_and_a_bucket(original, external_database, bucket, home):
    storage = {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": {"bucket_name": bucket.name}}
    site = {"DATABASE_URL": external_database, "TRAJSITE_STORAGE": json.dumps(storage)}
    code, output = run(home, "restore", original.backup, **site)
    assert code == 0, output

    rows, _, files = original.contents
    assert {Path("files", each.key): each.get()["Body"].read() for each in bucket.objects.all()} == files
    assert not (home / "files").exists()
    with psycopg.connect(external_database, options="-c timezone=UTC") as database:
        for table, expected in rows.items():
            restored = database.execute(f'SELECT whole::text FROM "{table}" whole').fetchall()
            assert sorted(restored) == sorted(expected), table

    code, output = run(home, "doctor", "files", **site)
    assert (code, f"all {len(files)} are there" in output) == (0, True), output
    assert run(home, "backup", home / "again.zip", **site)[0] == 0
    with ZipFile(original.backup) as first, ZipFile(home / "again.zip") as second:
        assert first.namelist() == second.namelist()
