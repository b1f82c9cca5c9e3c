"""Each of the site's clients against a real Valkey, with the settings that REDIS_URL gives."""

import asyncio
import runpy
import socket
import subprocess
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from types import SimpleNamespace
from urllib.parse import quote

import pytest
from celery import Celery
from channels_redis.pubsub import RedisPubSubChannelLayer
from django.core.management import call_command
from kombu.exceptions import OperationalError
from redis import Redis, RedisError

from clustering.actions.projects import create_dataset, create_project
from clustering.errors import InputError
from clustering.jobs import queue
from clustering.management import health_checks
from clustering.models import User
from tests import commands, processes
from tests.installations import installation
from tests.jobs.test_recovery import finished
from tests.routes import as_csv, traffic
from tests.waiting import free_port, wait_for
from tests.working import queue_upload
from trajsite.local.binaries import ensure_binaries
from trajsite.local.programs import worker_command

PASSWORD = "p@ss/w;rd+1"
QUOTED = quote(PASSWORD, safe="")


@pytest.fixture
def valkey(authority, home):
    """Starts a server with a password, on a socket in `home` and on the TLS port that it returns."""

    def start(certified_name="127.0.0.1", client_certificates="no"):
        authority.issue_cert(certified_name).private_key_and_cert_chain_pem.write_to_path(pem := home / "pem")
        port = free_port()
        options = {
            "bind": "127.0.0.1",
            "port": 0,
            "tls-port": port,
            "unixsocket": home / "socket",
            "save": "",
        }
        options |= {"tls-cert-file": pem, "tls-key-file": pem, "tls-ca-cert-file": authority.file}
        options |= {"tls-auth-clients": client_certificates, "requirepass": PASSWORD}
        arguments = [part for name, value in options.items() for part in (f"--{name}", str(value))]
        server = running.enter_context(subprocess.Popen([binaries / "valkey-server", *arguments], cwd=home))
        running.callback(server.kill)
        wait_for(lambda: listens(port) and (home / "socket").exists(), 30)
        return port

    binaries = ensure_binaries()
    with ExitStack() as running:
        yield start


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


@pytest.fixture
def clients(monkeypatch, settings):
    """Points this process's Celery and health checks at an address, and gives a channel layer on it."""

    def connect(url):
        monkeypatch.setenv("REDIS_URL", url)
        read = runpy.run_path(find_spec("trajsite.settings").origin)
        app = Celery(set_as_current=False, fixups=[])
        app.config_from_object(read, namespace="CELERY")
        settings.REDIS_URL = read["REDIS_URL"]
        monkeypatch.setattr(health_checks, "app", app)
        monkeypatch.setattr(queue, "app", app)
        return SimpleNamespace(
            celery=app, layer=RedisPubSubChannelLayer(**read["CHANNEL_LAYERS"]["default"]["CONFIG"])
        )

    return connect


async def echo(layer):
    try:
        await layer.send(channel := await layer.new_channel(), {"type": "jobs.changed"})
        return await asyncio.wait_for(layer.receive(channel), 60)
    finally:
        await layer.flush()


@pytest.mark.parametrize(
    "address",
    [
        "rediss://:{password}@127.0.0.1:{port}/3?ssl_ca_certs={authority}",
        "rediss://127.0.0.1:{port}?db=3&username=default&password={password}&ssl_ca_certs={authority}",
        "rediss://:{password}@127.0.0.1:{port}/0?db=3&ssl_cert_reqs=required&ssl_ca_certs={authority}",
        "unix://:{password}@{home}/socket?db=3",
    ],
)
def test_every_client_follows_the_address(valkey, clients, authority, home, address, client, db):
    url = address.format(password=QUOTED, port=valkey(), authority=authority.file, home=home)
    site = clients(url)
    assert ("verified certificate" in health_checks.broker()) == url.startswith("rediss")
    assert client.get("/healthz").status_code == 200
    assert asyncio.run(echo(site.layer)) == {"type": "jobs.changed"}
    queue.send("clustering.run_job", "key", "long")
    with Redis(unix_socket_path=str(home / "socket"), password=PASSWORD, db=3) as third:
        assert third.llen("long") == 1


def test_a_server_may_demand_a_client_certificate(valkey, clients, authority, home):
    url = f"rediss://:{QUOTED}@127.0.0.1:{valkey(client_certificates='yes')}?ssl_ca_certs={authority.file}"
    clients(url)
    with pytest.raises(InputError):
        health_checks.broker()
    ours = authority.issue_cert("trajsite.example.org")
    ours.cert_chain_pems[0].write_to_path(home / "cert")
    ours.private_key_pem.write_to_path(home / "key")
    clients(f"{url}&ssl_certfile={home}/cert&ssl_keyfile={home}/key")
    assert "verified certificate" in health_checks.broker()


@pytest.mark.parametrize(
    ("name", "trusted", "reason"),
    [("broker.example.org", True, "IP address mismatch"), ("127.0.0.1", False, "certificate verify failed")],
)
def test_every_client_refuses_a_wrong_certificate(
    valkey, clients, authority, client, db, name, trusted, reason
):
    site = clients(
        f"rediss://:{QUOTED}@127.0.0.1:{valkey(name)}" + f"?ssl_ca_certs={authority.file}" * trusted
    )
    with pytest.raises(OperationalError, match=reason), site.celery.connection_for_read() as connection:
        connection.ensure_connection(max_retries=0)
    with pytest.raises(RedisError, match=reason):
        asyncio.run(site.layer.group_send("dataset", {"type": "jobs.changed"}))
    with pytest.raises(InputError, match=reason):
        health_checks.broker()
    assert client.get("/healthz").status_code == 503


@pytest.mark.slow
def test_a_worker_takes_jobs_over_tls_even_when_it_is_past_its_memory_cap(
    valkey, clients, authority, django_db_setup, django_db_blocker, capfd
):
    url = f"rediss://:{QUOTED}@127.0.0.1:{valkey()}?db=3&ssl_ca_certs={authority.file}"
    clients(url)
    with django_db_blocker.unblock(), installation() as site:
        call_command("migrate", verbosity=0)
        site.owner = User.objects.create_user("ann")
        site.dataset = create_dataset(site.owner, create_project(site.owner, "Harbour"), "Crossings")
        services = {"REDIS_URL": url, "DATABASE_URL": site.url}
        # A CUDA context can put a process over the cap for good.
        command = [*worker_command("long", 1), "--max-memory-per-child=1"]
        with processes.apart(command, TRAJSITE_HOME=str(site.home), **services):
            for prefix in ("early", "late"):
                job = queue_upload(site, as_csv(traffic([3], prefix=prefix)[0]))
                assert finished(job).state == "done"
            code, output = commands.run(site.home, "doctor", "long-workers", **services)
        assert (code, site.dataset.tracks.count()) == (0, 6)
    assert "answers over TLS, with a verified certificate" in output
    log = capfd.readouterr().err
    assert "ForkPoolWorker-2] Task clustering.run_job" in log
    assert "Progress could not be sent" not in log
