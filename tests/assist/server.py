"""A local server that speaks OpenAI's and Anthropic's APIs, and gives the replies of a script."""

import contextlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKENS = 100  # that each reply claims to have cost


@dataclass
class Say:
    text: str
    is_cut_off: bool = False


@dataclass
class Fail:
    status: int
    message: str = "scripted"
    headers: dict = field(default_factory=lambda: {"Retry-After": "0"})


@dataclass
class Raw:
    body: bytes


class Stall:
    """Sends a space now and then, and never a reply."""


class HangUp:
    pass


def code(text):
    return f"Here it is.\n\n```cuda\n{text}\n```\n"


class ScriptedServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = []  # a step for each request; a function chooses its step from the messages
        self.requests, self.headers = [], []
        self.is_stalling, self.is_closing = threading.Event(), threading.Event()
        self.root = f"http://127.0.0.1:{self.server_port}"
        self.model = f"scripted@{self.root}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.is_closing.set()
        self.shutdown()
        self.server_close()

    def told(self, number):
        """The last thing that the model was told in that request."""
        return self.requests[number]["messages"][-1]["content"]


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self._send(200, {"object": "list", "data": [{"id": "only-one", "object": "model"}]})

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.headers.append(self.headers)
        step = self.server.script.pop(0) if self.server.script else Fail(404, "the script has ended")
        step = step(request["messages"]) if callable(step) else step
        match Say(step) if isinstance(step, str) else step:
            case Say() as reply:
                self._send(200, (_anthropic if self.path.endswith("/messages") else _openai)(reply))
            case Fail(status, message, headers):
                self._send(status, {"error": {"type": "error", "message": message}}, headers)
            case Raw(body):
                self._send(200, body)
            case Stall():
                self._stall()

    def _send(self, status, body, headers=None):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(data),
            **(headers or {}),
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def _stall(self):
        self.send_response(200)
        self.end_headers()
        self.server.is_stalling.set()
        with contextlib.suppress(OSError):
            while not self.server.is_closing.wait(0.05):
                self.wfile.write(b" ")


def _openai(reply):
    message = {"role": "assistant", "content": reply.text}
    choice = {"index": 0, "message": message, "finish_reason": "length" if reply.is_cut_off else "stop"}
    return {"object": "chat.completion", "choices": [choice], "usage": {"total_tokens": TOKENS}}


def _anthropic(reply):
    return {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": reply.text}],
        "stop_reason": "max_tokens" if reply.is_cut_off else "end_turn",
        "usage": {"input_tokens": TOKENS - 1, "output_tokens": 1},
    }
