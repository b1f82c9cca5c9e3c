"""The command lines of the site's processes, for `up` and for the commands that each run one of them."""

import http.client
import os
import signal
import subprocess
from collections.abc import Mapping
from contextlib import closing
from functools import partial
from typing import NoReturn

from trajsite.local.home import StartError
from trajsite.local.supervision import PYTHON, Program
from trajsite.local.tether import end_with

HOST = "127.0.0.1"
QUEUES = ("long", "quick")
CONCURRENCY = 2

CELERY = [*PYTHON, "celery", "--app=trajsite.celery"]

# Left alone, glibc hands each large array back to the system, and the next one has to fault its pages in again.
KEEP_HEAP = [f"MALLOC_MMAP_THRESHOLD_={2**25}", f"MALLOC_TOP_PAD_={2**26}"]


def web_command(host: str, port: int) -> list[str]:
    options = ["--lifespan=off", "--no-access-log", "--timeout-graceful-shutdown=2"]
    # Longer than proxies keep an idle connection, so that none is closed just as it is used.
    options.append("--timeout-keep-alive=75")
    return [*PYTHON, "uvicorn", "trajsite.web:application", f"--host={host}", f"--port={port}", *options]


def worker_command(queue: str, concurrency: int) -> list[str]:
    # The process id tells apart the workers of one queue on one machine.
    name = f"--hostname={queue}-{os.getpid()}@%h"
    # Named in the settings, the tasks would load torch into beat too.
    options = ["--include=clustering.tasks", "--loglevel=info", "--without-mingle", "--without-gossip"]
    # Pages and short work get the cores first.
    priority = ["nice"] if queue == "long" else []
    return [
        "env",
        *KEEP_HEAP,
        *priority,
        *CELERY,
        "worker",
        f"--queues={queue}",
        f"--concurrency={concurrency}",
        name,
        *options,
    ]


def beat_command() -> list[str]:
    return [*CELERY, "beat", "--loglevel=warning"]


def set_up(module: list[str], environment: Mapping[str, str], failure: str) -> str:
    step = subprocess.run(
        [*PYTHON, *module],
        env=environment,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=partial(end_with, os.getpid(), signal.SIGKILL),
    )
    if step.returncode:
        raise StartError(f"{failure}; the reason is above.")
    return step.stdout


def warm_up() -> None:
    set_up(["clustering.management.warm_up"], os.environ, "The numeric code could not be compiled")


def become(command: list[str]) -> NoReturn:
    os.umask(0o077)
    os.execvp(command[0], command)


def site_programs(port: int, concurrency: int = CONCURRENCY) -> list[Program]:
    # Workers are killed outright: a job resumes from its last saved stage at the next start.
    return [
        Program("web", web_command(HOST, port), is_ready=lambda: _is_healthy(port)),
        Program("worker", worker_command("long", concurrency), "KILL"),
        Program("quick-worker", worker_command("quick", concurrency), "KILL"),
        Program("beat", beat_command()),
    ]


def _is_healthy(port: int) -> bool:
    try:
        with closing(http.client.HTTPConnection(HOST, port, timeout=5)) as connection:
            connection.request("GET", "/healthz")
            return connection.getresponse().status == 200
    except OSError:
        return False
