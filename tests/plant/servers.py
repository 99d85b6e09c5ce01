"""Servers on loopback: SeaweedFS, a relay that can cut what passes through it, and HTTPS."""

import itertools
import json
import os
import socket
import socketserver
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

ACCESS_KEY, SECRET_KEY = "AKIDVELOURSTEST", "made/up+secret/of-the-tests"


# Each worker has its own, below those that the system hands out, so that nobody takes one before its server starts.
FIRST_PORT = 20_000 + 200 * (int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw")) % 60)
PORTS = itertools.cycle(range(FIRST_PORT, FIRST_PORT + 200))


def is_free(port):
    with suppress(OSError), socket.create_server(("127.0.0.1", port)):
        return True
    return False


def free_ports(count):
    return list(itertools.islice(filter(is_free, PORTS), count))


@contextmanager
def seaweedfs(folder):
    """Gives a client of it, which has made the bucket "plant". It checks every signature."""
    user = {
        "name": "test",
        "credentials": [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}],
        "actions": ["Admin", "Read", "Write", "List"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [user]}))
    names = [f"{part}.port{grpc}" for part in ("s3", "master", "volume", "filer") for grpc in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    words = [
        "weed",
        "server",
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
        "-s3.ip.bind=127.0.0.1",
        "-master.telemetry=false",
        f"-dir={folder}",
    ]
    words += [
        "-s3",
        "-s3.config=s3.json",
        "-s3.port.iceberg=0",
        "-master.volumeSizeLimitMB=64",
        "-volume.max=32",
        "-volume.minFreeSpace=0",
    ]
    words += [f"-{name}={port}" for name, port in ports.items()]
    # In its first seconds, while it still adds volumes, SeaweedFS may answer an upload with InternalError.
    retries = {"mode": "standard", "total_max_attempts": 4}
    config = Config(signature_version="s3v4", retries=retries, request_checksum_calculation="when_required")
    keys = {"aws_access_key_id": ACCESS_KEY, "aws_secret_access_key": SECRET_KEY, "region_name": "us-east-1"}
    # The wait has a client of its own, as it can use up a client's whole quota of retries.
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    waiting, client = (boto3.client("s3", endpoint_url=endpoint, config=config, **keys) for _ in range(2))
    with (folder / "log").open("w") as log, subprocess.Popen(words, cwd=folder, stdout=log, stderr=log) as process:
        try:
            deadline = time.monotonic() + 120
            while not has_bucket(waiting):
                assert process.poll() is None and time.monotonic() < deadline, (folder / "log").read_text()[-3000:]
                time.sleep(0.3)
            yield client
        finally:
            process.kill()


def has_bucket(client):
    with suppress(BotoCoreError, ClientError):
        client.create_bucket(Bucket="plant")
    with suppress(BotoCoreError, ClientError):
        return client.put_object(Bucket="plant", Key="ready", Body=b"x" * 5000)
    return False


@contextmanager
def serving(server):
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, args=[0.05]).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


class Relay(socketserver.ThreadingTCPServer):
    """Drops the next `cuts` connections whose request has `victim`, after 700 bytes of the answer."""

    request_queue_size = 64

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), RelayHandler)
        self.port, self.victim, self.cuts, self.is_down = port, b"", 0, False
        self.requests, self.bytes_down = [], 0


class RelayHandler(socketserver.BaseRequestHandler):
    def handle(self):
        if self.server.is_down:
            return
        self.allowance = None
        with socket.create_connection(("127.0.0.1", self.server.port)) as store, suppress(OSError):
            self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self.pass_answers, args=[store], daemon=True).start()
            while request := self.request.recv(65536):
                self.server.requests.append(request.split(b" ")[1].decode())
                if self.server.cuts > 0 and self.server.victim in request:
                    self.server.cuts -= 1
                    self.allowance = 700
                store.sendall(request)

    def pass_answers(self, store):
        with suppress(OSError):
            while self.allowance != 0 and (piece := store.recv(65536)):
                if self.allowance is not None:
                    piece = piece[: self.allowance]
                    self.allowance -= len(piece)
                self.server.bytes_down += len(piece)
                self.request.sendall(piece)
            self.request.shutdown(socket.SHUT_RDWR)


class Https(ThreadingHTTPServer):
    """Answers each path with its bytes, or through its function."""

    def __init__(self, certificate):
        super().__init__(("127.0.0.1", 0), HttpsHandler)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate)
        self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.host, self.paths, self.requests = f"127.0.0.1:{self.server_port}", {}, []

    def handle_error(self, request, address):
        """Clients hang up on purpose."""


class HttpsHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        answer = self.server.paths.get(self.path.partition("?")[0])
        if callable(answer):
            answer(self)
        else:
            self.answer(404 if answer is None else 200, answer or self.path.encode())

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
