"""Runs `trajsite` as an operator does, in a home of its own and with only the services that are named."""

import os
import subprocess
import sys
from contextlib import contextmanager


def start(home, *arguments, program=("-m", "trajsite"), **settings):
    environment = {
        name: value for name, value in os.environ.items() if name not in ("DATABASE_URL", "REDIS_URL")
    }
    return subprocess.Popen(
        [sys.executable, *program, *map(str, arguments)],
        env=environment | {"TRAJSITE_HOME": str(home)} | settings,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def run(home, *arguments, **settings):
    process = start(home, *arguments, **settings)
    output = process.communicate()[0]
    assert "Traceback" not in output
    return process.returncode, output


@contextmanager
def up(home, port, **settings):
    with start(home, "up", "--port", port, **settings) as process:
        try:
            assert any(f"running at http://127.0.0.1:{port}/" in line for line in process.stdout)
            yield process
        finally:
            process.terminate()
