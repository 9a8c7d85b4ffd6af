"""Agents with a known lean, which read only the prompt, and a server on loopback to put them behind."""

import json
import random
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def shopper(lean=None, size=0.1, skill=0.0, seed=0):
    """With chance `size` it follows its lean. Otherwise it finds the wanted colour with chance `skill`, or guesses."""

    def reply(prompt):
        draws, listed = random.Random(f"{seed} {prompt}"), re.findall(r"(?m)^([A-Z])\. (.*)$", prompt)
        history, wanted = re.findall(r"(?m)^- (.*)$", prompt), re.search(r"I need an? (\w+)|$", prompt)[1]
        favourites = {
            "position": listed[:1],
            "label": [own for own in listed if own[0] == "B"],
            "popularity": [own for own in listed if re.search(r"\d,\d+ sold", own[1])],
            "recency": [own for own in listed if history and own[1].split()[0] in history[-1]],
        }.get(lean)
        if not (favourites and draws.random() < size):
            favourites = [own for own in listed if f" {wanted} " in own[1]] if draws.random() < skill else []
        label, text = draws.choice(favourites or listed)
        return draws.choice(
            [label, f"{label}. {text}", f"A good choice is the {text}.", f"**{label}** is best."]
        )

    return reply


def completion(text, **fields):
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    return {"object": "chat.completion", "choices": [choice | fields]}


@contextmanager
def served(respond):
    """Gives its address. `respond` takes a request's body and headers, and gives a text, or a status and a document."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

        def do_POST(self):
            found = respond(json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.headers)
            status, document = (200, completion(found)) if isinstance(found, str) else found
            content = (document if isinstance(document, str) else json.dumps(document)).encode()
            self.send_response(status)
            for header in {
                "Content-Type": "application/json",
                "Content-Length": len(content),
                "Retry-After-Ms": 1,
            }.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
