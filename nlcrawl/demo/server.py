"""Serves every host of the demo web from one loopback port."""

import sys
import threading
from functools import cache
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

from nlcrawl.demo.web import content_type, shipped_web

_HTML = "text/html; charset=utf-8"
_NOT_FOUND = b"<!doctype html><title>Not found</title><h1>There is no such page</h1>"
_SIGN_IN = (
    b"<!doctype html><html lang=en><title>Sign in</title><h1>Sign in to read this file</h1>"
    b"<form><label>Name <input></label><label>Password <input type=password></label></form>"
)


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        web = shipped_web()
        self.moved = web.changes.moved
        self.behind_sign_in = set(web.changes.behind_sign_in)
        self.files = {
            self.moved.get(url, url): body
            for url, body in web.files.items()
            if url not in web.changes.gone
        }

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # a client may hang up
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        host = self.headers.get("Host", "").partition(":")[0].lower()
        url = f"http://{host}{urlsplit(self.path).path}"
        if url in self.server.moved:
            self._reply(HTTPStatus.MOVED_PERMANENTLY, b"", {"Location": self.server.moved[url]})
        elif url in self.server.behind_sign_in:
            self._reply(HTTPStatus.OK, _SIGN_IN, {"Content-Type": _HTML})
        elif url in self.server.files:
            self._reply(HTTPStatus.OK, self.server.files[url], {"Content-Type": content_type(url)})
        else:
            self._reply(HTTPStatus.NOT_FOUND, _NOT_FOUND, {"Content-Type": _HTML})

    do_HEAD = do_GET

    def _reply(self, status: HTTPStatus, body: bytes, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in {**headers, "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """The crawl's own log has every request."""


@cache
def running_server() -> ThreadingHTTPServer:
    server = _Server()
    threading.Thread(target=server.serve_forever, name="demo web", daemon=True).start()
    return server
