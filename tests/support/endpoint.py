"""An OpenAI-compatible embedding endpoint on the loopback interface."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Endpoint(ThreadingHTTPServer):
    """`faults` holds replies to give first: a status, a body, both, or "hang".

    After those, `limit` gives the fault for a request, if any. `requests` holds what was asked.
    """

    def __init__(self, embed, dimensions, model="test-model"):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.embed = embed
        self.faults = []
        self.limit = lambda request: None
        self.retry_after = 0
        self.requests = []
        self.closing = threading.Event()
        self.env = {
            "EXPCAP_EMBEDDING_PROVIDER": "openai",
            "EXPCAP_OPENAI_BASE_URL": f"http://127.0.0.1:{self.server_port}/v1",
            "EXPCAP_OPENAI_EMBEDDING_MODEL": model,
            "EXPCAP_OPENAI_EMBEDDING_DIM": str(dimensions),
        }

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    @property
    def texts(self):
        return [text for request in self.requests for text in request["input"]]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append({**request, "path": self.path, "authorization": self.headers["Authorization"]})
        fault = self.server.faults.pop(0) if self.server.faults else self.server.limit(request)
        if fault == "hang":
            self.server.closing.wait()
        elif isinstance(fault, int):
            self._reply(fault, b'{"error": {"message": "as the test asked"}}')
        elif isinstance(fault, tuple):
            self._reply(*fault)
        else:
            data = [{"index": at, "embedding": self.server.embed(text)} for at, text in enumerate(request["input"])]
            self._reply(200, fault or json.dumps({"data": data[::-1]}).encode())  # The order is not promised.

    def _reply(self, status, body):
        self.send_response(status)
        for name, value in (("Content-Length", len(body)), ("Location", "/elsewhere")):
            self.send_header(name, str(value))
        self.send_header("Retry-After", str(self.server.retry_after))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
