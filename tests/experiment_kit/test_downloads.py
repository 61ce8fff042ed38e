import hashlib
import json
import random
import re
import shutil
import socket
import ssl
import subprocess
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from experiment_kit.storage import downloads
from experiment_kit.storage.downloads import DownloadError, Source

CONTENT = b"hello\n"
SHA256 = "sha256:" + hashlib.sha256(CONTENT).hexdigest()
GIT_BLOB = "git-blob-sha1:ce013625030ba8dba906f756967f9e9ca394464a"


@pytest.fixture
def source(mirror, monkeypatch, request):
    checksum = getattr(request, "param", SHA256)
    source = Source("folder/file.txt", "https://example.org/pinned/file.txt", 6, checksum)
    monkeypatch.setattr(downloads, "sources", lambda: {source.name: source})
    mirror.files["/pinned/file.txt"] = CONTENT
    return source


@pytest.mark.parametrize("source", [SHA256, GIT_BLOB], indirect=True)
@pytest.mark.parametrize("faults", [[], ["busy", "cut"], ["garbled"]])
def test_a_file_is_fetched_once_despite_faults(mirror, source, faults, cache):
    mirror.faults["/pinned/file.txt"] = list(faults)
    downloads.fetch([source.name])
    downloads.fetch([source.name])
    assert (cache / "data/folder/file.txt").read_bytes() == CONTENT
    assert mirror.requests.total() == (3 if faults else 1)


def failure(name):
    with pytest.raises(DownloadError) as raised:
        downloads.fetch([name])
    return raised.value


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("garbled", "checksum is wrong"), ("busy", "503"), ("login", "login page")],
)
def test_a_failed_download_says_why_and_leaves_nothing(mirror, source, fault, cause):
    mirror.faults["/pinned/file.txt"] = [fault] * 9
    error = failure(source.name)
    assert re.search(f"pinned/file.txt: .*{cause}", str(error)) and not error.is_not_found
    assert not list(source.path.parent.iterdir())


def test_a_cut_off_file_in_the_cache_is_fetched_again(source):
    downloads.fetch([source.name])
    source.path.write_bytes(CONTENT[:2])
    downloads.fetch([source.name])
    assert source.path.read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("name", "status", "is_gone"),
    [
        ("arct/vocab.pkl", 404, True),
        ("arct/vocab.pkl", 403, False),
        ("encoders/infersent1.pkl", 403, True),
    ],
)
def test_a_file_that_is_gone_is_asked_for_once(host, name, status, is_gone):
    host.start()
    host.replies += [(status, {}, b"")] * 3
    assert (failure(name).is_not_found, len(host.ranges)) == (is_gone, 1 if is_gone else 3)


def test_a_command_states_the_size_and_downloads_what_it_needs(
    mirror, monkeypatch, sample, cli, tmp_path
):
    name = "framing/dev_test.json"
    content, address = (sample / name).read_bytes(), downloads.sources()[name].address
    checksum = "sha256:" + hashlib.sha256(content).hexdigest()
    monkeypatch.setitem(downloads.sources(), name, Source(name, address, len(content), checksum))
    mirror.files[urlsplit(address).path] = content
    result = cli("issue-framing", "run", "majority", "--seeds", 1, "--out", tmp_path, "--json")
    assert result.stderr.startswith("Downloading 1 file(s), ")
    assert len(json.loads(result.stdout)["runs"]) == mirror.requests.total() == 1


def test_an_explicit_profile_or_folder_never_falls_back(mirror, cli, tmp_path):
    for program in ("issue-framing", "arct"):
        assert "404" in cli.error(program, "tables", "--profile", "quick", "--out", tmp_path)
        assert "no such data folder" in cli.error(program, "tables", "--data", tmp_path / "absent")
    assert not (tmp_path / "report.html").exists()


def test_every_source_is_pinned():
    for source in downloads.sources().values():
        assert source.checksum or "infersent" in source.name
        if "githubusercontent" in source.address:
            assert re.search("/[0-9a-f]{40}/", source.address)
        if source.fallback:
            assert re.search("/[0-9a-f]{40}/", source.fallback)
            assert re.fullmatch("sha256:[0-9a-f]{64}", source.fallback_checksum)


@pytest.fixture
def large(mirror, monkeypatch):
    content = random.Random(0).randbytes(1 << 21)
    checksum = "sha256:" + hashlib.sha256(content).hexdigest()
    addresses = ("https://example.org/v.zip", "https://example.com/other/v.zip")
    source = Source("vectors/v.zip", addresses[0], len(content), checksum, addresses[1], SHA256)
    monkeypatch.setattr(downloads, "sources", lambda: {source.name: source})
    mirror.files["/v.zip"] = content
    return source


@pytest.mark.parametrize("resumes", [True, False])
def test_a_later_call_goes_on_where_a_download_stopped(mirror, large, cache, resumes):
    mirror.faults["/v.zip"], mirror.resumes = ["half", *["busy"] * 3], False
    assert not failure(large.name).is_not_found  # although the second address has no such file
    mirror.resumes = resumes
    downloads.fetch([large.name])
    assert large.path.read_bytes() == mirror.files["/v.zip"]
    assert mirror.offsets == [1 << 20] * resumes
    assert [*cache.glob("unfinished/*"), *large.path.parent.iterdir()] == [large.path]


def test_the_fallback_must_have_its_own_checksum(mirror, large):
    mirror.files = {"/other/v.zip": b"something else"}
    assert re.search("/v.zip: 404.*/other/v.zip: the checksum", str(failure(large.name)))
    mirror.files["/other/v.zip"] = CONTENT
    downloads.fetch([large.name])
    assert (large.path.read_bytes(), large.is_downloaded) == (CONTENT, True)


@pytest.mark.parametrize("fault", ["login", "cut"])
def test_where_no_checksum_is_known_a_bad_reply_is_still_not_kept(mirror, fault):
    source, path = downloads.sources()["encoders/infersent1.pkl"], "/infersent/infersent1.pkl"
    mirror.files[path], mirror.faults[path], mirror.resumes = CONTENT, [fault] * 9, False
    failure(source.name)
    assert not source.path.exists()


@pytest.fixture
def host(monkeypatch, cache):
    """A loopback server that gives `replies` in turn: a status, headers and a body.

    It states no Content-Length. `pauses` lists what the client would have slept.
    """
    state = SimpleNamespace(replies=[], ranges=[], pauses=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.ranges.append(self.headers["Range"])
            status, headers, body = state.replies.pop(0)
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    def start(context=None):
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        address = f"{'https' if context else 'http'}://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("FRAMING_ARCT_MIRROR", address)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    state.start = start
    clock = SimpleNamespace(sleep=state.pauses.append)
    monkeypatch.setattr(downloads, "time", clock)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        yield state
        server.shutdown()


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_obeyed_aloud(source, host, as_date, caplog):
    host.start()
    wait = formatdate(time.time() + 290, usegmt=True) if as_date else "290"
    host.replies += [(429, {"Retry-After": wait}, b""), (200, {}, CONTENT)]
    with caplog.at_level("INFO", "framing_arct"):
        downloads.fetch([source.name])
    assert 260 < host.pauses[-1] <= 290
    assert "429 Too Many Requests, and it asks for a pause of" in caplog.text


def test_a_host_that_asks_for_an_hour_is_not_asked_again(host):
    host.start()
    host.replies.append((403, {"Retry-After": "3600"}, b""))
    error = failure("encoders/infersent1.pkl")
    assert re.search("403 Forbidden.*3600 second", str(error))
    assert (len(host.ranges), host.pauses, error.is_not_found) == (1, [], False)


def test_a_malformed_retry_after_is_ignored(source, host):
    host.start()
    host.replies += [(429, {"Retry-After": "soon"}, b"")] * 3
    assert "429 Too Many Requests; put" in str(failure(source.name))


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")
def test_a_certificate_of_ones_own_must_be_named(source, host, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = ["openssl", *request.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    host.start(context)
    assert "certificate verify failed" in str(failure(source.name))
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
    host.replies.append((200, {}, CONTENT))
    downloads.fetch([source.name])
    assert source.path.read_bytes() == CONTENT


def test_a_closed_port_is_named_in_the_systems_words(source, monkeypatch, free_port):
    monkeypatch.setenv("FRAMING_ARCT_MIRROR", f"http://127.0.0.1:{free_port}")
    assert re.search(r"file.txt: \[Errno \d+\] Connection refused; put", str(failure(source.name)))


def test_a_host_that_stays_silent_is_given_up(source, monkeypatch):
    monkeypatch.setattr(downloads, "CONNECT_SECONDS", 0.1)
    monkeypatch.setattr(downloads, "READ_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        monkeypatch.setenv("FRAMING_ARCT_MIRROR", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        assert "timed out" in str(failure(source.name))


def test_a_dropped_connection_without_a_length_is_resumed(source, host):
    host.start()
    host.replies += [(206 if start else 200, {}, CONTENT[start:][:1]) for start in range(6)]
    downloads.fetch([source.name])
    assert source.path.read_bytes() == CONTENT
    assert host.ranges == [None, *(f"bytes={start}-" for start in range(1, 6))]
