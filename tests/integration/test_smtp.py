"""Mail through a real server, with the settings that EMAIL_URL gives."""

import runpy
import ssl
from contextlib import ExitStack
from email import message_from_bytes
from importlib.util import find_spec
from types import SimpleNamespace
from urllib.parse import quote

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from clustering.actions.mailing import mail_on_behalf
from tests.waiting import free_port

LOGIN, PASSWORD = "tracks@example.org", "p@ss/w:rd+1"

pytestmark = [
    pytest.mark.parametrize("scheme", ["smtp+tls", "smtp+ssl"]),
    # aiosmtpd warns of its own attribute, and knows only STARTTLS as encryption.
    pytest.mark.filterwarnings("ignore:Session.login_data", "ignore:Requiring AUTH while not requiring TLS"),
]


@pytest.fixture
def server(scheme, authority, cast, settings, monkeypatch):
    """`mail` starts a server that demands TLS and a login, and has the site send one message to it."""
    logins, inbox = [], []

    def authenticate(_server, _session, _envelope, _mechanism, given):
        logins.append(given.login.decode())
        return AuthResult(success=given == (LOGIN.encode(), PASSWORD.encode()), handled=False)

    async def receive(_server, _session, envelope):
        inbox.append(envelope)
        return "250 OK"

    def mail(password=PASSWORD, certified_name="127.0.0.1", trusted=True):
        context, port = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), free_port()
        authority.issue_cert(certified_name).configure_cert(context)
        starttls = {"tls_context": context, "require_starttls": True}
        tls = starttls if scheme == "smtp+tls" else {"ssl_context": context, "auth_require_tls": False}
        handler = SimpleNamespace(handle_DATA=receive)
        controller = Controller(
            handler,
            "127.0.0.1",
            port,
            authenticator=authenticate,
            auth_required=True,
            ready_timeout=60,
            **tls,
        )
        controller.start()
        running.callback(controller.stop)
        if trusted:
            monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
        monkeypatch.setenv(
            "EMAIL_URL", f"{scheme}://{quote(LOGIN)}:{quote(password, safe='')}@127.0.0.1:{port}"
        )
        for name, value in runpy.run_path(find_spec("trajsite.settings").origin).items():
            if name.startswith("EMAIL_") or name == "DEFAULT_FROM_EMAIL":
                setattr(settings, name, value)
        return mail_on_behalf(cast.owner, "ada@example.org", "Welcome", "Come in.")

    with ExitStack() as running:
        yield SimpleNamespace(mail=mail, logins=logins, inbox=inbox)


def test_mail_arrives_from_the_login_while_the_site_has_no_name(server):
    assert server.mail()
    [envelope] = server.inbox
    assert (envelope.mail_from, envelope.rcpt_tos) == (LOGIN, ["ada@example.org"])
    assert message_from_bytes(envelope.content)["Subject"] == "Welcome"


def test_a_wrong_password_is_logged(server, caplog):
    assert not server.mail(password="wrong")
    assert not server.inbox
    assert "Mail could not be sent: (535" in caplog.text


@pytest.mark.parametrize("fault", [{"certified_name": "mail.example.org"}, {"trusted": False}])
def test_a_server_with_a_wrong_certificate_is_told_no_password(server, caplog, fault):
    assert not server.mail(**fault)
    assert not server.logins
    assert "certificate verify failed" in caplog.text
