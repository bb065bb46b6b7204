"""A chat-completions server on loopback, whose replies a test scripts."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

REASON = "Both are about the same lock."


def completion(content, finish_reason="stop"):
    message = {"role": "assistant", "content": content}
    choice = {"index": 0, "message": message, "finish_reason": finish_reason}
    return 200, {"id": "chatcmpl-1", "object": "chat.completion", "choices": [choice]}


def says(relation="duplicate", reason=REASON, b="isolated", c="isolated"):
    """`relation` is that of the target with the lowest id."""
    said = {"a": relation, "b": b, "c": c}
    return completion(json.dumps({k: {"reason": reason, "relation": v} for k, v in said.items()}))


def error(status, message="No.", **headers):
    return status, {"error": {"message": message, "type": "invalid_request_error"}}, headers


HANGS, TRICKLES = object(), object()


class LanguageModel:
    def __init__(self):
        # A status, a body and any headers; or a function from a request's body to those.
        self.reply = says()
        self.requests, self.headers, self.paths = [], [], []
        self.ended = threading.Event()

    def settings(self, **changes):
        return {"url": f"{self.url}/v1", "model": "reader-1"} | changes

    def pairs(self):
        return [json.loads(body["messages"][-1]["content"]) for body in self.requests]

    def asked(self):
        """The ids that end the questions' titles."""
        return [int(pair["question"]["title"].split()[-1]) for pair in self.pairs()]

    @contextmanager
    def serve(self):
        with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
            server.model, self.url = self, f"http://127.0.0.1:{server.server_port}"
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            try:
                yield self
            finally:
                self.ended.set()
                server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model = self.server.model
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        model.headers.append(self.headers)
        model.paths.append(self.path)
        model.requests.append(asked)
        with suppress(OSError):  # The bot has hung up.
            self._answer(model.reply(asked) if callable(model.reply) else model.reply, model.ended)

    def _answer(self, reply, ended):
        if reply is HANGS:
            ended.wait()
            return
        status, body, *headers = (200, b"") if reply is TRICKLES else reply
        self.send_response(status)
        for name, value in dict(*headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())
        while reply is TRICKLES and not ended.wait(0.01):
            self.wfile.write(b" ")

    def log_message(self, *_):
        pass
