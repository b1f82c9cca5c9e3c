"""What the environment may say, and what a site on an https address does."""

import json
import os
import stat
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection

import pytest
from websockets.exceptions import InvalidStatus

from tests.views.visitors import open_socket, signed_in
from tests.waiting import free_port
from trajsite.environment import Environment
from trajsite.local.home import Home
from trajsite.local.site import site_programs
from trajsite.local.supervision import supervised

SERVER = "https://tracks.example.org"


def trajsite(*arguments, **variables):
    command = [sys.executable, "-m", "trajsite", *arguments]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("TRAJSITE_URL", "tracks.example.org"),
        ("TRAJSITE_URL", "https://example.org/tracks"),
        ("TRAJSITE_URL", "https://example.org:port"),
        ("TRAJSITE_URL", "https://*"),
        ("TRAJSITE_SECRET_KEY", "short-but-secret"),
        ("TRAJSITE_SECRET_KEY", "ab" * 40),
        ("TRAJSITE_OPEN_SIGN_UP", "perhaps"),
        ("TRAJSITE_DETECTOR", "orb"),
        ("TRAJSITE_USER_STORAGE", "plenty"),
        ("TRAJSITE_USER_STORAGE", "100"),
        ("TRAJSITE_USER_JOBS", "0"),
        ("TRAJSITE_STORAGE", "/mnt/files"),
        ("TRAJSITE_STORAGE", '{"location": "/mnt/files"}'),
        ("TRAJSITE_STORAGE", '{"OPTIONS": {"location": "files"}}'),
        ("TRAJSITE_TILES", "tiles.invalid/{z}/{x}/{y}.png"),
        ("EMAIL_URL", "mail.example.org"),
        ("EMAIL_URL", "smtp://mail.example.org:port"),
        ("DATABASE_URL", "mysql://user:secret@host/name"),
        ("REDIS_URL", "valkey:6379"),
        ("REDIS_URL", "redis://:secret@valkey:port"),
        ("REDIS_URL", "redis://valkey/first"),
        ("REDIS_URL", "redis://valkey?db=first"),
        ("REDIS_URL", "redis://valkey?db=-1"),
        ("REDIS_URL", "redis://valkey?socket_timeout=5"),
        ("REDIS_URL", "redis://valkey?ssl_ca_certs=/"),
        ("REDIS_URL", "rediss://valkey?ssl_cert_reqs=none"),
        ("REDIS_URL", "rediss://valkey?ssl_check_hostname=false"),
        ("REDIS_URL", "rediss://valkey?ssl_ca_certs=/missing.pem"),
        ("REDIS_URL", "rediss://valkey?ssl_ca_path=."),
        ("REDIS_URL", "unix://"),
        ("TRAJSITE_MAIL_FROM", "Tracks, Inc. <tracks@example.org>"),
    ],
)
def test_a_bad_setting_stops_the_start_with_a_hint(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(SystemExit, match=f"^{name} must be .*$") as stop:
        Environment.read()
    assert "secret" not in str(stop.value)


def test_settings_are_read_as_people_write_them(monkeypatch):
    written = {"URL": "HTTPS://Tracks.Example.org:443/", "USER_STORAGE": "1.5 TB", "DETECTOR": "SIFT"}
    for name, value in (written | {"USER_JOBS": "", "TILES": ""}).items():
        monkeypatch.setenv(f"TRAJSITE_{name}", value)
    given = Environment.read()
    assert (given.TRAJSITE_URL, given.TRAJSITE_USER_STORAGE) == (SERVER, 15 * 10**11)
    assert (given.TRAJSITE_DETECTOR, given.TRAJSITE_USER_JOBS, given.TRAJSITE_TILES) == ("sift", 200, "")


@pytest.mark.parametrize(
    ("site", "login", "given", "sender"),
    [
        (SERVER, "ann%40example.org", "", "Trajsite <trajsite@tracks.example.org>"),
        ("http://127.0.0.1:8000", "ann%40example.org", "", "Trajsite <ann@example.org>"),
        ("http://localhost", "ann@example.org", "", "Trajsite <ann@example.org>"),
        ("http://[::1]", "apikey", "Tracks <t@example.org>", "Tracks <t@example.org>"),
    ],
)
def test_mail_comes_from_an_address_with_a_domain(monkeypatch, site, login, given, sender):
    monkeypatch.setenv("TRAJSITE_URL", site)
    monkeypatch.setenv("EMAIL_URL", f"smtp+tls://{login}:secret@mail.example.org:587")
    monkeypatch.setenv("TRAJSITE_MAIL_FROM", given)
    assert sender == Environment.read().TRAJSITE_MAIL_FROM


def test_a_mail_server_with_no_such_address_stops_the_start(monkeypatch):
    monkeypatch.setenv("EMAIL_URL", "smtp+tls://apikey:secret@mail.example.org:587")
    with pytest.raises(SystemExit, match=r"^TRAJSITE_MAIL_FROM must be"):
        Environment.read()


def test_a_storage_backend_that_is_not_installed_stops_the_start():
    stopped = trajsite("check", TRAJSITE_STORAGE='{"BACKEND": "nowhere.Storage"}')
    assert stopped.returncode == 1
    assert stopped.stderr.startswith("TRAJSITE_STORAGE must be an installed backend")


def test_files_can_be_kept_outside_the_home_folder(tmp_path):
    storage = json.dumps({"OPTIONS": {"location": str(tmp_path)}})
    save = "import io, django.core.files.storage as s; s.default_storage.save('a/b', io.StringIO('kept'))"
    trajsite("shell", "--command", save, TRAJSITE_STORAGE=storage).check_returncode()
    assert (tmp_path / "a/b").read_text() == "kept"
    assert [stat.S_IMODE((tmp_path / name).stat().st_mode) for name in ("a", "a/b")] == [0o700, 0o600]


def test_djangos_deployment_check_passes_on_an_https_address():
    variables = {"TRAJSITE_URL": SERVER, "DEBUG": "true", "DJANGO_ALLOW_ASYNC_UNSAFE": ""}
    checked = trajsite("check", "--deploy", "--fail-level=WARNING", **variables)
    assert (checked.returncode, checked.stderr) == (0, "")


def test_an_https_site_answers_only_its_health_check_over_plain_http(live_site, cast, tmp_path):
    def get(path, **headers):
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("GET", path, headers=headers)
            return connection.getresponse()

    port = free_port()
    web = [program for program in site_programs(port) if program.name == "web"]
    with supervised(Home(tmp_path), "https", web, os.environ | {"TRAJSITE_URL": SERVER}):
        assert get("/healthz").status == 200
        assert get("/sign-in").headers["Location"] == f"{SERVER}/sign-in"
        proxied = get("/sign-in", **{"Host": "tracks.example.org", "X-Forwarded-Proto": "https"})
        assert (proxied.status, proxied.headers["Strict-Transport-Security"]) == (200, "max-age=31536000")
        assert "; Secure" in proxied.headers["Set-Cookie"]
        assert get("/sign-in", **{"Host": "other.example.org", "X-Forwarded-Proto": "https"}).status == 400

        socket = (f"http://127.0.0.1:{port}", f"/datasets/{cast.dataset.pk}/progress", signed_in(cast.owner))
        with open_socket(*socket, origin=SERVER) as opened:
            assert "html" in opened.recv(60)
        with pytest.raises(InvalidStatus, match="403"):
            open_socket(*socket)
