"""A loopback server that plays back whatever it is told to."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class ReplayServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []  # the client's port and the body of each
        self.play([])
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def play(self, chunks, status=200, chunked=True, **headers):
        """`chunks` may be a function of the path. An Event is waited for, and None hangs up."""
        headers = {"content_type": "text/event-stream"} | headers
        self.script = chunks, status, chunked, {k.replace("_", "-"): v for k, v in headers.items()}

    def handle_error(self, request, client_address):
        """Clients hang up as soon as they have read an end marker."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.requests.append((self.client_address[1], body))
        chunks, status, chunked, headers = self.server.script
        self.send_response(status)
        framing = {"transfer-encoding": "chunked"} if chunked else {"connection": "close"}
        for header in (headers | framing).items():
            self.send_header(*header)
        self.end_headers()
        for chunk in [*(chunks(self.path) if callable(chunks) else chunks), b""]:
            if chunk is None or (isinstance(chunk, threading.Event) and not chunk.wait(20)):
                self.close_connection = True
                return
            if isinstance(chunk, bytes):
                self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk) if chunked else chunk)

    def log_message(self, *_):
        pass
