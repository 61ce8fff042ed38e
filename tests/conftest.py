import json
import os
import shutil
import socket
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from hypothesis import settings

from arct_dynet.cli import main as arct
from embeddings.cli import main as embeddings
from experiment_kit.storage.data_folder import SAMPLE_FOLDER
from issue_framing.cli import main as issue_framing
from tests.fake_transformers import fake_transformers, real_transformers  # noqa: F401

REAL_DATA = os.environ.get("FRAMING_ARCT_DATA")
PROGRAMS = {"issue-framing": issue_framing, "arct": arct, "embeddings": embeddings}

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


def pytest_make_parametrize_id(val):
    """Archives hold the time of day, and parallel workers must agree on every test's name."""
    return "bytes" if isinstance(val, bytes) else None


def pytest_itemcollected(item):
    if "real_transformers" in item.fixturenames:
        item.add_marker("pretrained")


def closed_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """No test touches the user's cache, the user's data or the network."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FRAMING_ARCT_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("FRAMING_ARCT_MIRROR", f"http://127.0.0.1:{closed_port()}")
        patch.setenv("no_proxy", "127.0.0.1")
        patch.delenv("FRAMING_ARCT_DATA", raising=False)
        yield


@pytest.fixture
def free_port():
    return closed_port()


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FRAMING_ARCT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


class Commands:
    def __call__(self, program, *arguments, status=0, stdin=None):
        words = list(map(str, arguments))
        result = CliRunner().invoke(PROGRAMS[program], words, stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def error(self, *arguments):
        """The one line with which a command refuses bad input."""
        result = self(*arguments, status=2)
        lines = result.stderr.splitlines()
        assert not result.stdout
        assert [line for line in lines if line.startswith("Error: ")] == lines[-1:]
        return lines[-1]


@pytest.fixture(scope="session")
def cli():
    return Commands()


@pytest.fixture(scope="session")
def tests_folder():
    return Path(__file__).parent


@pytest.fixture(scope="session")
def inputs(tests_folder):
    return tests_folder / "inputs"


@pytest.fixture(scope="session")
def reference(tests_folder):
    return tests_folder / "reference"


@pytest.fixture(scope="session")
def sample():
    return SAMPLE_FOLDER


@pytest.fixture(scope="session")
def sample_vectors():
    return SAMPLE_FOLDER / "vectors/sample.16d.txt"


@pytest.fixture
def data(tmp_path):
    """A copy of the sample that a test may damage."""
    return Path(shutil.copytree(SAMPLE_FOLDER, tmp_path / "data"))


@pytest.fixture(scope="session")
def real_data():
    if not REAL_DATA:
        pytest.skip("FRAMING_ARCT_DATA is not set")
    return Path(REAL_DATA)


@pytest.fixture
def mirror(monkeypatch, cache):
    """A loopback server for `files`, which first gives each path's `faults` in turn."""
    state = SimpleNamespace(files={}, faults={}, requests=Counter(), resumes=True, offsets=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests[self.path] += 1
            body = state.files.get(self.path, b"")
            fault = state.faults[self.path].pop(0) if state.faults.get(self.path) else None
            status = 503 if fault == "busy" else 200 if body else 404
            if (wanted := self.headers["Range"]) and state.resumes:
                state.offsets.append(int(wanted[6:-1]))
                body = body[state.offsets[-1] :]
                status = 206 if body else 416
            if fault == "login":
                status, body = 200, b"<html>Sign in</html>"
            time.sleep(4 if fault == "slow" else 0)
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Content-Type", "text/html" if fault == "login" else "text/plain")
            self.end_headers()
            damaged = {"cut": body[:3], "half": body[: len(body) // 2], "garbled": body[::-1]}
            self.wfile.write(damaged.get(fault, body))

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("FRAMING_ARCT_MIRROR", f"http://127.0.0.1:{server.server_port}/")
    monkeypatch.setattr("experiment_kit.storage.downloads.RETRY_SECONDS", 0)
    yield state
    server.shutdown()
    server.server_close()
