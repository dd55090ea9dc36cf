"""A model hub of our own on loopback, which can be told to fail."""

import hashlib
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub
import pytest

COMMIT = "a" * 40


def not_found(filename):
    """As the hub's client reports a mirror's plain 404."""
    cause = OSError(filename)
    cause.response = type("Response", (), {"status_code": 404})
    error = huggingface_hub.errors.LocalEntryNotFoundError(filename)
    error.__cause__ = cause
    return error


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name, _, rest = self.path.lstrip("/").partition("/resolve/")
        revision, _, filename = rest.partition("/")
        hub, folder = self.server, self.server.folders.get(name)
        fault = hub.faults.get(filename)
        if isinstance(fault, tuple):
            return self.answer(*fault)
        if folder is None:
            return self.answer(401, "RepoNotFound")
        if revision not in ("main", COMMIT):
            return self.answer(404, "RevisionNotFound")
        if not (folder / filename).exists():
            return self.answer(404, None if hub.is_mirror else "EntryNotFound")
        content = (folder / filename).read_bytes()
        self.answer(200, None, content)
        if self.command == "GET" and fault != "cut":
            self.wfile.write(content)

    do_HEAD = do_GET

    def answer(self, status, code=None, content=b""):
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("ETag", hashlib.sha1(content).hexdigest())
        if code or status == 200:
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("X-Error-Code", code or "")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.folders, server.faults, server.is_mirror = {}, {}, False
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        place = {"endpoint": f"http://127.0.0.1:{server.server_port}", "token": False}
        download = partial(huggingface_hub.hf_hub_download, cache_dir=tmp_path / "hub", **place)
        monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
        monkeypatch.setattr("time.sleep", lambda seconds: None)  # Between the client's retries.
        monkeypatch.setenv("ATTAWARE_CACHE", str(tmp_path / "cache"))
        yield server
        server.shutdown()
