"""Keeps a set of programs running under supervisord for the length of a `with` block."""

import configparser
import fcntl
import os
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from trajsite.local.home import Home, StartError
from trajsite.local.tether import end_with

READY_WITHIN_S = 180
GONE_WITHIN_S = 90
FIRST_TRIES = 3
# -P keeps the current folder out of the import path.
PYTHON = [sys.executable, "-P", "-m"]


@dataclass(frozen=True)
class Program:
    name: str
    command: Sequence[str | Path]
    stop_signal: str = "TERM"
    stop_within_s: int = 5
    user: str | None = None
    is_ready: Callable[[], bool] = lambda: True
    # The signal that it gets if supervisord dies. No second signal follows, so this one must stop it.
    orphan_signal: str = "KILL"


@contextmanager
def supervised(
    home: Home, name: str, programs: Sequence[Program], environment: Mapping[str, str] | None = None
) -> Iterator[None]:
    """Starts the programs, waits until each is ready, restarts any that dies, and stops them all."""
    logs = home.folder("logs")
    own_log = logs / f"{name}-supervisor.log"
    own_log.write_text("")
    config = home.folder("run") / f"{name}.conf"
    lock = config.with_suffix(".lock")
    lock.touch()
    _write_config(config, own_log, lock, programs)
    supervisor = subprocess.Popen(
        [*PYTHON, "supervisor.supervisord", "--configuration", config],
        env=environment,
        cwd="/",
        stdin=subprocess.DEVNULL,
        # Its own session keeps Ctrl-C from it, so that the database outlives its clients.
        start_new_session=True,
        # If this process is killed outright, the kernel tells supervisord to stop.
        preexec_fn=partial(end_with, os.getpid(), signal.SIGTERM),
    )
    try:
        deadline = time.monotonic() + READY_WITHIN_S
        for program in programs:
            while not program.is_ready():
                keeps_failing = own_log.read_text().count(f"exited: {program.name} ") >= FIRST_TRIES
                if keeps_failing or supervisor.poll() is not None or time.monotonic() > deadline:
                    raise StartError(_failure(program.name, logs / f"{program.name}.log"))
                time.sleep(0.1)
        yield
    finally:
        supervisor.terminate()
        supervisor.wait()
        _wait_until_free(lock)


def wait_for_leftovers(home: Home) -> None:
    """The programs of a start that was killed take a moment to stop."""
    for lock in home.folder("run").glob("*.lock"):
        _wait_until_free(lock)


def _wait_until_free(lock: Path) -> None:
    deadline = time.monotonic() + GONE_WITHIN_S
    with lock.open() as file:
        while time.monotonic() < deadline:
            with suppress(BlockingIOError):
                return fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            time.sleep(0.05)
    raise StartError(f"Some of Trajsite's processes have not stopped. `fuser -v {lock}` lists them.")


def _failure(name: str, log: Path) -> str:
    tail = log.read_text(errors="replace").splitlines()[-10:] if log.exists() else []
    return "\n".join([f"The {name} process did not start. The end of {log}:", *tail])


def _write_config(file: Path, own_log: Path, lock: Path, programs: Sequence[Program]) -> None:
    sections: dict[str, dict[str, object]] = {
        "supervisord": {
            "nodaemon": True,
            "silent": True,
            "logfile": own_log,
            "pidfile": file.with_suffix(".pid"),
            "umask": "077",
        }
    }
    for program in programs:
        tether = [*PYTHON, end_with.__module__, lock, f"SIG{program.orphan_signal}"]
        sections[f"program:{program.name}"] = {
            "command": shlex.join(map(str, [*tether, program.user or "", *program.command])),
            "autorestart": True,
            "startsecs": 2,
            # PostgreSQL cannot start again on a full disk until someone makes room. Each pause is a second longer.
            "startretries": 10**6,
            "stopsignal": program.stop_signal,
            "stopwaitsecs": program.stop_within_s,
            "stopasgroup": program.stop_signal == "KILL",
            "killasgroup": True,
            "redirect_stderr": True,
            "stdout_logfile": own_log.with_name(f"{program.name}.log"),
            "stdout_logfile_maxbytes": "10MB",
            "stdout_logfile_backups": 2,
        }
    # One group is stopped all at once; separate programs would be stopped a second apart.
    sections["group:all"] = {"programs": ",".join(program.name for program in programs)}
    config = configparser.ConfigParser(interpolation=None)
    for section, values in sections.items():
        config[section] = {key: str(value).replace("%", "%%") for key, value in values.items()}
    with file.open("w") as output:
        config.write(output)
