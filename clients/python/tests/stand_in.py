"""A server in the daemon's place."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class StandIn(ThreadingHTTPServer):
    """Records what is posted, and can misbehave as the real daemon cannot be made to."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.events = []
        self.answer = (200, {"accepted": 1, "options": []})
        self.hangs_up = False
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def of_type(self, kind):
        return [event for event in self.events if event["type"] == f"job.{kind}"]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status, answer = self.server.answer
        if status == 200:
            self.server.events += map(json.loads, body.splitlines())
        self.server.requests.append((self.path, self.headers, self.client_address))
        text = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)
        self.close_connection = self.server.hangs_up

    def log_message(self, *args):
        pass
