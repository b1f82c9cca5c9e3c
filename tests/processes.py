"""Workers and beat as separate processes, on the services that the environment names. This needs no Django."""

import json
import os
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress

import psutil

from trajsite.local.programs import beat_command, worker_command


def children(pid, recursive=False):
    return [child.pid for child in psutil.Process(pid).children(recursive)]


def family(pid):
    return [pid, *children(pid, recursive=True)]


def kill(pids):
    """All as if in the same instant, so that none gets to react to another's death."""
    for stop in (signal.SIGSTOP, signal.SIGKILL):
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, stop)


@contextmanager
def apart(command, **environment):
    """Runs a command as if on a machine of its own: no home, working folder or temporary file is shared."""
    with tempfile.TemporaryDirectory(prefix="trajsite-apart-") as folder:
        own = {"TRAJSITE_HOME": f"{folder}/home", "TMPDIR": folder}
        with subprocess.Popen(command, cwd=folder, env=os.environ | own | environment) as process:
            try:
                yield process
            finally:
                if process.poll() is None:
                    kill(family(process.pid))


def worker(storage, queues="long,quick", concurrency=1, *, core=None, name="worker"):
    """`storage` is Django's setting for the shared files, and `name` is what PostgreSQL knows its connections by."""
    pinned = [] if core is None else ["taskset", "--cpu-list", str(core)]
    command = [*pinned, *worker_command(queues, concurrency), f"--hostname={name}@%h"]
    return apart(command, TRAJSITE_STORAGE=json.dumps(storage), PGAPPNAME=name)


def beat():
    return apart(beat_command())
