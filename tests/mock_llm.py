"""A chat server on loopback that writes the made-up corpus's classes, and misbehaves on demand."""

import contextlib
import json
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tiny import make_text

# Written by a model.
FOREIGN = {
    "French": "Le conseil a voté hier soir pour réparer le vieux pont avant l'arrivée de l'hiver.",
    "Spanish": "El ayuntamiento votó anoche para reparar el viejo puente antes de que llegue el invierno.",
    "Russian": "Вчера вечером совет решил отремонтировать старый мост до наступления зимы.",
    "Chinese": "市议会昨晚投票决定在冬天到来之前修好那座旧桥。",
}


def article(label, seed, sentences=4):
    return "\n\n".join(
        " ".join(make_text(label, 14, seed=f"{seed} {part} {n}") for n in range(sentences)) for part in range(2)
    )


def kind_of(prompt):
    if prompt.startswith("Translate"):
        return "back" if "into English" in prompt else "out"
    return "paraphrased" if prompt.startswith("Paraphrase") else "generated"


def usual_reply(prompt):
    kind, seed = kind_of(prompt), zlib.crc32(prompt.encode())
    if kind == "out":
        return next(f"{text} {seed}" for language, text in FOREIGN.items() if f"into {language}" in prompt)
    return article("translated" if kind == "back" else kind, seed)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = body["messages"][0]["content"]
        with server.lock:
            server.calls.append((body["model"], prompt))
            server.keys.add(self.headers["Authorization"])
            server.active += 1
            server.most_active = max(server.most_active, server.active)
        # A text, (text, finish reason), or (status, headers).
        answer = server.behave(prompt)
        with server.lock:
            server.active -= 1
        text, finish = answer if isinstance(answer, tuple) else (answer, "stop")
        status, headers = (text, finish) if isinstance(text, int) else (200, {})
        content = {
            "choices": [{"index": 0, "finish_reason": finish, "message": {"role": "assistant", "content": text}}]
        }
        if status != 200:
            content = {"error": {"message": f"Not with {self.headers['Authorization']}"}}
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(content).encode())

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.keys, server.behave, server.lock = [], set(), usual_reply, threading.Lock()
        server.active = server.most_active = 0
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
