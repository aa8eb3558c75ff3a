"""S3 servers that misbehave, each a few lines on loopback."""

import socket
import ssl
import subprocess
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from vov_assets.store.locations import open_folder
from vov_assets.utils.errors import OutageError, SettingsError
from vov_assets_tests.cluster.services import SECRET, use_endpoint
from vov_assets_tests.servers import LOOPBACK

pytestmark = pytest.mark.cluster
STORE = "s3://farm/store"


def reply(handler, status, body):
    handler.send_response(status)
    handler.send_header("Content-Length", str(len(body)))
    handler.send_header("Connection", "close")
    handler.end_headers()
    handler.wfile.write(body.encode())


def answering(status, code, tls=None):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            reply(self, status, f"<Error><Code>{code}</Code><Message>{SECRET}</Message></Error>")

    return serving(Handler, tls)


@contextmanager
def serving(handler, tls=None):
    with ThreadingHTTPServer((LOOPBACK, 0), handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True) if tls else server.socket
        Thread(target=server.serve_forever, daemon=True).start()
        use_endpoint(f"http{'s' * bool(tls)}://{LOOPBACK}:{server.server_port}")
        try:
            yield
        finally:
            server.shutdown()


def test_a_server_that_never_answers_is_given_up_within_a_tick(monkeypatch):
    from vov_assets.store import s3

    patience = s3.READ_SECONDS
    monkeypatch.setattr(s3, "READ_SECONDS", 0.2)
    with socket.create_server((LOOPBACK, 0), backlog=99) as silent:
        use_endpoint(f"http://{LOOPBACK}:{silent.getsockname()[1]}")
        with pytest.raises(OutageError):
            open_folder(STORE).names()
        silent.setblocking(False)
        tries = 0
        with pytest.raises(BlockingIOError):  # noqa: PT012
            while True:
                silent.accept()[0].close()
                tries += 1
    assert 0 < tries * patience <= 30


@pytest.mark.parametrize(
    ("status", "code", "kind"),
    [
        (400, "InvalidToken", SettingsError),
        (400, "AuthorizationHeaderMalformed", SettingsError),
        (403, "RequestTimeTooSkewed", SettingsError),
        (503, "ServiceUnavailable", OutageError),
    ],
)
def test_only_what_may_pass_by_itself_is_an_outage(status, code, kind):
    with answering(status, code), pytest.raises(kind, match=code) as raised:
        open_folder(STORE).names()
    assert SECRET not in str(raised.value)


def test_a_certificate_that_is_not_trusted_is_no_outage(tmp_path):
    request = f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN={LOOPBACK} -keyout key.pem -out cert.pem"
    subprocess.run(request.split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    with answering(200, "", tls), pytest.raises(SettingsError, match="AWS_CA_BUNDLE"):
        open_folder(STORE).names()


@pytest.mark.parametrize(("then", "is_first"), [(200, True), (412, False), (409, None)])
def test_a_conditional_write_that_meets_another_is_tried_again(tmp_path, monkeypatch, then, is_first):
    monkeypatch.setattr("vov_assets.store.s3._CONFLICT_PAUSES", (0, 0, 0))
    conditions = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"  # The client waits for its "100 Continue".

        def do_GET(self):
            reply(self, 200, "<ListBucketResult/>")

        def do_PUT(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            conditions.append(self.headers["If-None-Match"])
            status = 409 if len(conditions) == 1 else then
            code = {409: "ConditionalRequestConflict", 412: "PreconditionFailed"}.get(status)
            reply(self, status, f"<Error><Code>{code}</Code></Error>" if code else "")

    (local := tmp_path / "month").write_text("closed")
    with serving(Handler):
        if is_first is None:
            with pytest.raises(OutageError, match="another machine is writing it"):
                open_folder(STORE).put_new(local, "closed.parquet")
        else:
            assert open_folder(STORE).put_new(local, "closed.parquet") == is_first
    assert conditions == ["*"] * (3 if is_first is None else 2)
