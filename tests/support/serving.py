"""`velours serve` in a process of its own, on loopback."""

import json
import os
import subprocess
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from urllib.parse import urlsplit


@dataclass
class Site:
    url: str

    @property
    def port(self):
        return urlsplit(self.url).port

    def ask(self, path, body=None, method=None, **headers):
        """Gives the reply, with its `text`. A `body` is posted, as JSON unless it is bytes."""
        own = {} if body is None else {"Content-Type": "application/json"}
        own |= {name.replace("_", "-"): value for name, value in headers.items()}
        content = body if body is None or isinstance(body, bytes) else json.dumps(body)
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            connection.request(method or ("GET" if body is None else "POST"), path, content, own)
            reply = connection.getresponse()
            reply.bytes = reply.read()
        reply.text = reply.bytes.decode(errors="replace")
        return reply

    def json(self, path, body=None, status=200, **headers):
        reply = self.ask(path, body, **headers)
        assert reply.status == status, reply.text
        return json.loads(reply.text)


@contextmanager
def serving(*words, token=None):
    environment = os.environ | {"VELOURS_SERVE_TOKEN": token or ""}
    command = ["velours", "serve", "--port=0", *map(str, words)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            yield Site(process.stdout.readline().split()[-1])
        finally:
            process.terminate()
        assert process.wait(60) == 0
