"""Servers on loopback, with the habits and the faults of real ones."""

import contextlib
import gzip
import http.client
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        # A client that wants only the headers hangs up.
        with contextlib.suppress(ConnectionError):
            super().handle()

    def send_head(self, status, headers):
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def stall(self):
        """Keeps the connection open, and says no more."""
        self.server.ended.wait()
        self.close_connection = True


@contextlib.contextmanager
def serving(handler, **attributes):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        vars(server).update(attributes)
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.requests = []
        server.ended = threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.ended.set()
            server.shutdown()


def web_server():
    """Serves the current folder.

    Its `habits` hold for every reply. Each reply but a `zarr.json` takes one of its `faults`.
    `sent` lists the paths whose bytes it has sent.
    """
    return serving(Files, habits=set(), faults=[], sent=[])


class Files(Handler):
    def do_GET(self):
        path = Path(self.path[1:])
        server = self.server
        fault = server.faults.pop() if path.name != "zarr.json" and server.faults else None
        server.requests.append(self.path)
        if isinstance(fault, int):
            return self.send_error(fault)
        if not path.is_file():
            return self.send_error(404)
        if fault == "says nothing":
            return self.stall()

        headers = {}
        if "has tags" in server.habits:
            headers["ETag"] = f'"{path.stat().st_mtime_ns}"'
            if self.headers["If-None-Match"] == headers["ETag"]:
                return self.send_head(304, headers)
        body = path.read_bytes()
        if "gzips" in server.habits:
            headers["Content-Encoding"] = "gzip"
            body = gzip.compress(body, compresslevel=1, mtime=0)
        if fault == "cuts its gzip":
            body = body[:-5]
        if fault == "uses brotli":
            headers["Content-Encoding"] = "br"
        status = 200
        if self.headers["Range"] and "ignores ranges" not in server.habits:
            status = 206
            span = self.wanted_span(len(body))
            if fault == "another range":
                span = range(len(span)) if span.start else range(1, len(span))
            headers["Content-Range"] = f"bytes {span[0]}-{span[-1]}/{len(body)}"
            body = body[span.start : span.stop]
        if fault == "says less":
            body = body[:-8]
        if "has no lengths" in server.habits:
            headers["Transfer-Encoding"] = "chunked"
            body = chunked(body)
        else:
            headers["Content-Length"] = len(body)
        server.sent.append(self.path)
        self.send_head(status, headers)
        return self.send_body(body, fault)

    def wanted_span(self, size):
        first, last = self.headers["Range"].removeprefix("bytes=").split("-")
        if first:
            return range(size)[int(first) : int(last) + 1]
        return range(size)[-int(last) :]

    def send_body(self, body, fault):
        if fault in ("hangs up", "stalls"):
            self.wfile.write(body[:-8])
            self.close_connection = True
            if fault == "stalls":
                self.stall()
        elif fault == "trickles":
            step = len(body) // 30 + 1
            for start in range(0, len(body), step):
                time.sleep(0.05)
                self.wfile.write(body[start : start + step])
        else:
            self.wfile.write(body)


def chunked(body):
    """A body in the chunked transfer coding."""
    pieces = [body[start : start + 4000] for start in range(0, len(body), 4000)]
    return b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in [*pieces, b""])


@dataclass
class Request:
    method: str
    path: str
    headers: http.client.HTTPMessage
    size: int

    @property
    def is_conditional(self):
        return "If-Match" in self.headers or "If-None-Match" in self.headers

    @property
    def is_part(self):
        return "partNumber=" in self.path


def gateway_to(url):
    """Stands before the S3 mock at `url`, to make it another service.

    Its `rule` sees each `Request` first, and may change its headers. It returns a status to refuse
    with, "says nothing", or None. `missing` is the status for a key that does not exist.
    """
    upstream = url.removeprefix("http://")
    return serving(Gateway, upstream=upstream, rule=lambda _: None, missing=404)


class Gateway(Handler):
    def relay(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        request = Request(self.command, self.path, self.headers, len(body))
        self.server.requests.append(request)
        verdict = self.server.rule(request)
        if verdict == "says nothing":
            return self.stall()
        if verdict:
            return self.refuse(verdict)
        with contextlib.closing(http.client.HTTPConnection(self.server.upstream)) as connection:
            connection.request(self.command, self.path, body, dict(self.headers))
            reply = connection.getresponse()
            page = reply.read()
        if reply.status == 404:
            return self.refuse(self.server.missing)
        framing = ("content-length", "transfer-encoding", "connection")
        headers = {name: value for name, value in reply.getheaders() if name.lower() not in framing}
        self.send_head(reply.status, headers | {"Content-Length": len(page)})
        return self.wfile.write(page)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    def refuse(self, status):
        code = {403: "AccessDenied", 404: "NoSuchKey", 501: "NotImplemented"}.get(status, "Other")
        page = f"<Error><Code>{code}</Code></Error>".encode()
        self.send_head(status, {"Content-Length": len(page)})
        self.wfile.write(page)
