"""As much of GitHub as the benchmark needs, on the loopback address: pull requests and statuses."""

from __future__ import annotations

import json
import re
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

REPOSITORY = "acme/day"
PREFIX = f"/repos/{REPOSITORY}"

Json = Any


@dataclass
class Pull:
    number: int
    head: str
    is_open: bool = True

    def as_json(self) -> Json:
        repo = {"full_name": REPOSITORY, "default_branch": "main"}
        return {
            "number": self.number,
            "state": "open" if self.is_open else "closed",
            "author_association": "MEMBER",
            "head": {"ref": f"topic-{self.number}", "sha": self.head, "repo": repo},
            "base": {"ref": "main", "repo": repo},
        }


class FakeGitHub:
    """Every list fits on one page, since a day has under a hundred pull requests and statuses on a commit."""

    def __init__(self) -> None:
        self.pulls: dict[int, Pull] = {}
        # The statuses of each commit, newest first.
        self.statuses: dict[str, list[Json]] = {}
        self.requests = 0

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), handler_for(self))
        self.address = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, daemon=True).start()

    def open_pulls(self) -> list[Pull]:
        return [pull for pull in self.pulls.values() if pull.is_open]

    def state_of(self, pull: Pull) -> str | None:
        statuses = self.statuses.get(pull.head)
        return str(statuses[0]["state"]) if statuses else None

    def job_variables(self, runner: Path, event_name: str, event: Json) -> dict[str, str]:
        """The variables of a workflow's job. The event is written to the runner's folder."""
        runner.mkdir(exist_ok=True)
        (runner / "event.json").write_text(json.dumps(event))

        return {
            "GITHUB_ACTIONS": "true",
            "GITHUB_API_URL": self.address,
            "GITHUB_EVENT_NAME": event_name,
            "GITHUB_EVENT_PATH": str(runner / "event.json"),
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_TOKEN": "for-the-fake-only",
            "RUNNER_TEMP": str(runner),
        }

    def answer(self, method: str, path: str, body: Json) -> tuple[int, Json]:
        self.requests += 1
        call = f"{method} {path.removeprefix(PREFIX)}"

        if call == "GET /pulls":
            return 200, [pull.as_json() for pull in self.open_pulls()]
        if found := re.fullmatch(r"GET /pulls/(\d+)", call):
            return 200, self.pulls[int(found[1])].as_json()
        if found := re.fullmatch(r"GET /commits/(\w+)/statuses", call):
            return 200, self.statuses.get(found[1], [])
        if found := re.fullmatch(r"POST /statuses/(\w+)", call):
            self.statuses.setdefault(found[1], []).insert(0, body)
            return 201, body
        return 404, {"message": "Not Found"}


def handler_for(github: FakeGitHub) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, reply = github.answer(self.command, urlsplit(self.path).path, json.loads(sent or "null"))
            payload = json.dumps(reply).encode()

            self.send_response(status)
            self.send_header("Content-Length", str(len(payload)))
            self.end_headers()
            self.wfile.write(payload)

        def do_POST(self) -> None:
            self.do_GET()

        def log_message(self, format: str, *args: Any) -> None:
            """Keeps the requests off the benchmark's output."""

    return Handler
