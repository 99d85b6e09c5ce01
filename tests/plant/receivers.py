"""Receivers on loopback: a webhook's, Mosquitto, and MediaMTX."""

import base64
import hashlib
import itertools
import json
import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from servers import free_ports, serving
from standardwebhooks import Webhook
from support.clock import wait_until

SECRET = "whsec_" + base64.b64encode(b"a made-up secret of the tests").decode()
PASSWORD = "made/up p@ssword#1"  # MediaMTX takes no colon


class Hook:
    """It checks each signature with the specification's own library. `answer` gives the status for a message."""

    def __init__(self):
        [self.port] = free_ports(1)
        self.messages, self.attempts, self.answer = [], [], lambda message: 204
        self.step = {"type": "send_webhook", "in": {"composition": "shares"}, "url": f"http://127.0.0.1:{self.port}/in"}

    def running(self):
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                message = Webhook(SECRET).verify(self.rfile.read(int(self.headers["Content-Length"])), self.headers)
                assert (self.headers["webhook-id"], self.headers["Content-Type"]) == (message["id"], "application/json")
                hook.attempts.append(message)
                status = hook.answer(message)
                if status < 300:
                    hook.messages.append(message)
                with suppress(OSError):
                    self.send_response(status)
                    self.end_headers()

            def log_message(self, *words):
                pass

        return serving(ThreadingHTTPServer(("127.0.0.1", self.port), Handler))


def is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


@contextmanager
def program(words, port, folder):
    with (
        (folder / "server.log").open("a") as log,
        subprocess.Popen(words, cwd=folder, stdout=log, stderr=log) as process,
    ):
        try:
            wait_until(lambda: process.poll() is not None or is_listening(port))
            assert process.poll() is None, (folder / "server.log").read_text()
            yield
        finally:
            process.terminate()


class Broker:
    """Mosquitto with TLS and a login. The user may only publish below plant/."""

    def __init__(self, folder, certificate):
        self.folder, self.messages = folder, []
        self.port, self.plain_port = free_ports(2)
        subprocess.run(["mosquitto_passwd", "-c", "-b", folder / "users", "belt", PASSWORD], check=True)
        (folder / "rights").write_text("topic readwrite #\nuser belt\ntopic write plant/#\n")
        (folder / "mosquitto.conf").write_text(
            f"user root\npersistence true\nallow_anonymous true\npassword_file users\nacl_file rights\n"
            f"listener {self.plain_port} 127.0.0.1\n"
            f"listener {self.port} 127.0.0.1\ncertfile {certificate}\nkeyfile {certificate}\n"
        )
        self.step = {"type": "send_mqtt", "in": {"composition": "shares"}, "broker": f"127.0.0.1:{self.port}"}
        self.step |= {"topic": "plant/2", "user": "belt", "ca_file": certificate}
        with self.started():
            subprocess.run(
                [*self.subscriber(), "-E"], check=True
            )  # so that the broker keeps what comes before it is back

    def subscriber(self):
        return f"mosquitto_sub -h 127.0.0.1 -p {self.plain_port} -c -i test -q 1 -t # -v".split()

    def started(self):
        daemon = Path(shutil.which("mosquitto_sub")).parents[1] / "sbin/mosquitto"
        return program([daemon, "-c", "mosquitto.conf"], self.port, self.folder)

    @contextmanager
    def running(self):
        def listen(lines):
            for line in lines:
                topic, text = line.split(" ", 1)
                self.messages.append(json.loads(text) | {"topic": topic})

        with self.started(), subprocess.Popen(self.subscriber(), stdout=subprocess.PIPE, text=True) as process:
            listener = threading.Thread(target=listen, args=[process.stdout])
            listener.start()
            try:
                yield
            finally:
                process.terminate()
                listener.join()


class Camera:
    """MediaMTX, which wants a login of its readers, and FFmpeg's synthetic picture through it."""

    def __init__(self, folder):
        self.folder = folder
        self.seeds = itertools.count(1)  # pictures that came again after a restart would count as frozen
        [self.port] = free_ports(1)
        self.url = f"rtsp://127.0.0.1:{self.port}/belt"
        hashed = "sha256:" + base64.b64encode(hashlib.sha256(PASSWORD.encode()).digest()).decode()
        users = [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {"user": "viewer", "pass": hashed, "permissions": [{"action": "read"}]},
        ]
        settings = {"rtspAddress": f"127.0.0.1:{self.port}", "rtspTransports": ["tcp"], "authInternalUsers": users}
        others = dict.fromkeys(["rtmp", "hls", "webrtc", "srt", "api", "metrics", "pprof", "playback"], False)
        (folder / "mediamtx.yml").write_text(json.dumps(settings | others | {"paths": {"belt": {}}}))

    @contextmanager
    def running(self):
        source = f"life=size=96x54:rate=10:ratio=0.4:seed={next(self.seeds)}:life_color=white:mold=10,scale=192:108"
        words = (
            f"ffmpeg -v error -nostdin -re -f lavfi -i {source} -c:v libx264 -tune zerolatency -g 5 -pix_fmt yuv420p"
        )
        with (
            program(["mediamtx", "mediamtx.yml"], self.port, self.folder),
            subprocess.Popen([*words.split(), "-f", "rtsp", "-rtsp_transport", "tcp", self.url]) as publisher,
        ):
            try:
                yield
            finally:
                publisher.kill()
