"""The embedded PostgreSQL and Valkey, reachable only through sockets in a private folder."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from trajsite.local.binaries import ensure_binaries
from trajsite.local.home import Home, StartError, is_root
from trajsite.local.supervision import Program, supervised, wait_for_leftovers
from trajsite.local.tether import end_with

SERVICE_USER = "trajsite"
SERVICES = ("DATABASE_URL", "REDIS_URL")


def missing_services() -> list[str]:
    return [key for key in SERVICES if not os.environ.get(key)]


def require_services() -> None:
    """Without this, a process would wait for ever on services that nobody named."""
    if (missing := missing_services()) and not Home.from_environment().services_file.exists():
        raise StartError(f"Set {' and '.join(missing)}, or run the whole site with `trajsite up`.")


@contextmanager
def claimed(home: Home) -> Iterator[None]:
    """Locks the home folder, and cleans up after an earlier start that was killed."""
    with home.locked():
        home.services_file.unlink(missing_ok=True)
        wait_for_leftovers(home)
        _remove_sockets(home)
        yield


@contextmanager
def running_services(home: Home, wanted: Collection[str]) -> Iterator[dict[str, str]]:
    """Runs the `wanted` services of a claimed home, and gives their addresses."""
    if not wanted:
        yield {}
        return
    with socket_folder() as sockets:
        (home.folder("run") / "sockets").symlink_to(sockets)
        try:
            with embedded_services(home, sockets, wanted):
                yield {key: service_addresses(sockets)[key] for key in wanted}
        finally:
            _remove_sockets(home)


def _remove_sockets(home: Home) -> None:
    if (link := home.folder("run") / "sockets").is_symlink():
        shutil.rmtree(link.readlink(), ignore_errors=True)
        link.unlink()


@contextmanager
def socket_folder() -> Iterator[Path]:
    # A socket's path may have 108 bytes at most, which rules out the home folder and TMPDIR.
    with tempfile.TemporaryDirectory(prefix="trajsite-", dir="/tmp") as folder:
        yield Path(folder)


def service_addresses(sockets: Path) -> dict[str, str]:
    return {
        "DATABASE_URL": f"postgresql://trajsite@/postgres?host={sockets}&port=5432",
        "REDIS_URL": f"unix://{sockets}/valkey.sock",
    }


@contextmanager
def embedded_services(home: Home, sockets: Path, wanted: Collection[str]) -> Iterator[None]:
    """Runs the services behind the `wanted` keys of `service_addresses`."""
    binaries = ensure_binaries()
    builders = {"DATABASE_URL": _postgres, "REDIS_URL": _valkey}
    with supervised(home, "services", [builders[key](home, binaries, sockets) for key in wanted]):
        yield


def _postgres(home: Home, binaries: Path, sockets: Path) -> Program:
    data = home.database_folder
    user = _unprivileged_user(home, binaries) if is_root() else None
    if user:
        os.chown(sockets, user.pw_uid, user.pw_gid)
    if not data.exists():
        print("Creating the database (once) ...", flush=True)
        # Built aside and renamed, so that an interrupted first start leaves nothing half made.
        shutil.rmtree(home.path / "postgres.new", ignore_errors=True)
        draft = home.folder("postgres.new")
        if user:
            os.chown(draft, user.pw_uid, user.pw_gid)
        options = ["--username=trajsite", "--auth=trust", "--encoding=UTF8", "--locale=C"]
        options += ["--locale-provider=builtin", "--builtin-locale=C.UTF-8"]
        created = _run_as(user, binaries / "initdb", *options, draft)
        if created.returncode:
            raise StartError(f"Could not create the database in {draft}:\n{created.stderr}")
        draft.rename(data)
    # Every earlier process is gone, but PostgreSQL would refuse to start if its old PID had been reused.
    (data / "postmaster.pid").unlink(missing_ok=True)
    tuning = ["listen_addresses=", "shared_buffers=512MB", "work_mem=32MB", "max_wal_size=2GB", "jit=off"]
    # More parallel workers than spare cores would only take time from other people's requests.
    tuning += [f"max_parallel_workers={len(os.sched_getaffinity(0)) - 1}", "parallel_setup_cost=5000"]
    # Otherwise each new connection and parallel worker would load PostGIS again.
    tuning.append("shared_preload_libraries=postgis-3")
    return Program(
        "postgres",
        [binaries / "postgres", "-D", data, "-k", sockets, "-p", "5432", *(f"--{item}" for item in tuning)],
        stop_signal="INT",
        stop_within_s=60,
        orphan_signal="INT",
        user=user.pw_name if user else None,
        is_ready=lambda: (
            not _run_as(
                None, binaries / "pg_isready", "-h", sockets, "-U", "trajsite", "-d", "postgres"
            ).returncode
        ),
    )


def _valkey(home: Home, binaries: Path, sockets: Path) -> Program:
    socket = sockets / "valkey.sock"
    # Nothing is saved: jobs are rows in the database, and the sweep sends lost messages again.
    options = ["--port", "0", "--unixsocket", str(socket), "--save", "", "--dir", str(home.folder("run"))]
    return Program("valkey", [binaries / "valkey-server", *options], is_ready=socket.exists)


def _unprivileged_user(home: Home, binaries: Path) -> pwd.struct_passwd:
    """The account that runs PostgreSQL, which refuses to run as root."""
    try:
        user = pwd.getpwnam(SERVICE_USER)
    except KeyError:
        print(f"Adding the system user '{SERVICE_USER}' to run PostgreSQL ...", flush=True)
        subprocess.run(
            ["/usr/sbin/useradd", "--system", "--shell=/usr/sbin/nologin", SERVICE_USER], check=True
        )
        user = pwd.getpwnam(SERVICE_USER)
    home.path.chmod(home.path.stat().st_mode | 0o011)
    for folder, variable in ((home.path, "TRAJSITE_HOME"), (binaries, "TRAJSITE_CACHE")):
        if _run_as(user, "test", "-x", folder).returncode:
            raise StartError(
                f"PostgreSQL runs as the user '{SERVICE_USER}', who cannot reach {folder}. "
                f"Set {variable} to a folder outside any private one, for example under /var/lib."
            )
    return user


def _run_as(user: pwd.struct_passwd | None, *command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        user=user.pw_uid if user else None,
        group=user.pw_gid if user else None,
        extra_groups=[] if user else None,
        cwd="/",
        capture_output=True,
        text=True,
        check=False,
        preexec_fn=partial(end_with, os.getpid(), signal.SIGKILL),
    )
