"""`trajsite up` as an operator runs it, each time in a home of its own."""

import os
import re
import signal
import socket
import subprocess
from contextlib import suppress
from http.client import HTTPConnection
from pathlib import Path

import pytest

from tests.commands import run, up
from tests.processes import family, kill
from tests.waiting import free_port, wait_for


def status(port, path, token=""):
    connection = HTTPConnection("127.0.0.1", port)
    connection.request("GET", path, headers={"Authorization": f"Bearer {token}"})
    return connection.getresponse().status


def processes_of(home):
    """Those that were started with this home. PostgreSQL and Valkey hide their environment, but work in it."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if bytes(home) in (process / "environ").read_bytes() or (
                process / "cwd"
            ).readlink().is_relative_to(home):
                found.append(process.name)
    return found


@pytest.mark.slow
def test_the_site_starts_again_however_it_was_killed_and_leaves_no_process_behind(home):
    port = free_port()
    with up(home, port) as process:
        link = re.search(r"/welcome/\w+", process.stdout.readline() + process.stdout.readline())[0]
        assert (status(port, "/healthz"), status(port, link)) == (200, 200)
        token = run(home, "token", "nightly", "--create")[1].splitlines()[-1]
        code, output = run(home, "up", "--port", free_port())
        assert code == 1
        assert "already running" in output
        assert len(processes_of(home)) > 8
        assert run(home, "backup", home / "backup.zip") == (0, f"{home / 'backup.zip'}\n")
        assert "already running" in run(home, "restore", home / "backup.zip")[1]
        # The next start comes at once, while the orphans of these two may still hold the port and the data.
        os.kill(int((home / "run/site.pid").read_text()), signal.SIGKILL)
        process.kill()

    with up(home, port) as process:
        assert status(port, "/api/v1/projects", token) == 200
        sockets = (home / "run/sockets").readlink()
        kill(family(process.pid))

    # After a restart of the machine, another of its user's processes may have PostgreSQL's old number.
    pid_file = home / "postgres/postmaster.pid"
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, user=pid_file.stat().st_uid) as unrelated:
        pid_file.write_text(f"{unrelated.pid}\n" + pid_file.read_text().partition("\n")[2])
        with up(home, port) as process:
            assert status(port, "/api/v1/projects", token) == 200
            assert not sockets.exists()
            os.kill(int((home / "run/services.pid").read_text()), signal.SIGKILL)
            assert process.wait() == 1
            assert "supervisor stopped" in process.stdout.read()
        assert unrelated.poll() is None
    wait_for(lambda: not processes_of(home), seconds=5)
    assert "Start `trajsite up` first" in run(home, "token", "nightly")[1]
    assert run(home, "worker")[1].startswith("Set DATABASE_URL and REDIS_URL")


def test_a_busy_port_gets_a_plain_message(home):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        assert run(home, "up", "--port", port) == (
            1,
            f"Port {port} is in use. Choose another with: up --port NUMBER\n",
        )


def test_a_home_that_postgres_cannot_reach_gets_a_plain_message(home):
    # Root's PostgreSQL runs as a user who may not enter this folder; others may not write in it.
    home.chmod(0o500)
    code, output = run(home / "inside", "up", "--port", free_port())
    home.chmod(0o700)
    assert code == 1
    assert ("Set TRAJSITE_HOME" if os.geteuid() == 0 else "Permission denied") in output
