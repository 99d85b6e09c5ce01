"""aiosmtpd on loopback."""

import asyncio
import email
import email.policy
import socket
import ssl
import subprocess
from contextlib import contextmanager

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

PASSWORD = "s3cret p@ss:word"


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    file = tmp_path_factory.mktemp("tls") / "server.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    words = [*request.split(), "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", file, "-out", file]
    subprocess.run(words, check=True, capture_output=True)
    return file


class Server:
    def __init__(self, certificate):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(certificate)
        self.inbox, self.logins, self.unknown = [], [], set()
        self.seconds_to_accept = 0
        self.step = {
            "type": "send_mail",
            "in": {"report": "report"},
            "from": "Belt 2 <belt@example.org>",
            "to": "quality@example.org",
            "server": f"127.0.0.1:{self.port}",
            "user": "belt",
            "ca_file": certificate,
        }

    @contextmanager
    def running(self, security="starttls"):
        options = {
            "starttls": {"tls_context": self.tls, "require_starttls": True, "auth_required": True},
            "tls": {"ssl_context": self.tls, "auth_require_tls": False},
            "none": {"auth_require_tls": False},
        }[security]
        controller = Controller(self, "127.0.0.1", self.port, authenticator=self.log_in, **options)
        controller.start()
        try:
            yield
        finally:
            controller.stop()

    def log_in(self, server, session, envelope, mechanism, given):
        self.logins.append(given.login)
        return AuthResult(success=given.password == PASSWORD.encode(), handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.unknown:
            return "550 no such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.inbox.append((envelope.rcpt_tos, read(envelope.content)))
        await asyncio.sleep(self.seconds_to_accept)
        return "250 OK"


def read(content):
    message = email.message_from_bytes(content, policy=email.policy.strict)
    assert content.isascii()
    assert max(map(len, content.split(b"\r\n"))) <= 998
    return message


@pytest.fixture
def server(certificate, monkeypatch):
    monkeypatch.setenv("VELOURS_SMTP_PASSWORD", PASSWORD)
    return Server(certificate)
