"""Stands in front of a real search server, to watch what is sent to it and to get in the way."""

import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer


class Relay(ThreadingTCPServer):
    """`meddle(request)` gives a status and a body to answer with, or None to let the request through."""

    daemon_threads = True

    def __init__(self, port, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.port = port
        self.origin = f"http{'s' if tls else ''}://127.0.0.1:{self.server_address[1]}"
        self.requests = []
        self.meddle = lambda request: None
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        pass  # the tests kill both sides


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(self)
        status, body = self.server.meddle(self) or self.pass_on()
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body)

    def pass_on(self):
        connection = HTTPConnection("127.0.0.1", self.server.port)
        try:
            headers = {name: value for name, value in self.headers.items() if name in ("Content-Type", "Accept")}
            connection.request(self.command, self.path, self.body or None, headers)
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    do_GET = do_POST = do_PUT = answer

    def log_message(self, *_):
        pass
