"""A loopback web server for model files, which misbehaves on request."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        content, spoil = server.files[self.path], server.spoil
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if spoil != "no ranges" else 0
        server.starts.append(start)
        self.send_response(404 if spoil == "missing" else 206 if start else 200)
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(content) - 1}/{len(content)}")
        self.end_headers()
        with suppress(OSError):
            if spoil in (None, "no ranges"):
                self.wfile.write(content[start:])
            if spoil in ("cut", "stalled"):
                self.wfile.write(content[start : len(content) // 2])
            if spoil == "stalled":
                server.closed.wait()
            while spoil == "endless" and not server.closed.is_set():
                self.wfile.write(bytes(65536))
            while spoil == "dripping" and not server.closed.wait(0.02):
                self.wfile.write(b"!")

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.address = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.files, self.starts, self.spoil, self.closed = {}, [], None, threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def url_of(self, content):
        self.files[name := f"/{len(self.files)}"] = content
        return self.address + name

    def handle_error(self, *_):
        pass

    def __exit__(self, *_):
        self.closed.set()
        self.shutdown()
        self.server_close()
