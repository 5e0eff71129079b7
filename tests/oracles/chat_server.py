"""A chat-completions server on loopback, whose replies a test scripts."""

import json
import threading
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-test-4f9a1c7e5b2d8036secret"


def says(content, finish="stop", refusal=None, **more):
    message = {"role": "assistant", "content": content, "refusal": refusal}
    usage = {"prompt_tokens": 10, "completion_tokens": 3, "total_tokens": 13}
    return (
        200,
        {"choices": [{"message": message, "finish_reason": finish, **more}], "usage": usage},
        {},
    )


def labels(label):
    return says(json.dumps({"label": label}))


def fails(status, message="failed", code=None, **headers):
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return status, {"error": {"message": message, "code": code}}, named


class ChatServer(ThreadingHTTPServer):
    """`reply(data, tries)` gets the last message's JSON and how often that has been sent."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.tries, self.reply = [], Counter(), None
        self.lock, self.closing = threading.Lock(), threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        content = request["messages"][-1]["content"]
        text = content if isinstance(content, str) else content[0]["text"]
        with self.server.lock:
            self.server.requests.append(request)
            self.server.path = self.path
            self.server.tries[text] += 1
            tries = self.server.tries[text]
        if (reply := self.server.reply(json.loads(text), tries)) is None:
            return
        status, body, headers = reply
        payload = (body if isinstance(body, str) else json.dumps(body)).encode()
        with suppress(OSError):
            self.send_response(status)
            for name, value in {"content-type": "application/json", **headers}.items():
                self.send_header(name, value)
            self.send_header("content-length", len(payload))
            self.end_headers()
            self.wfile.write(payload)

    def log_message(self, *_):
        pass
