import hashlib
import io
import json
import random
import re
import shutil
import ssl
import subprocess
import threading
import time
import zipfile
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from unittest.mock import Mock
from urllib.parse import urlsplit

import pytest

from experiment_kit.errors import InputError
from experiment_kit.storage import downloads
from experiment_kit.storage.downloads import Source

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
    assert mirror.requests.total() == len(faults) + 1


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("garbled", "checksum is wrong"), ("busy", "503"), ("cut", "connection failed")],
)
def test_a_failed_download_says_why_and_leaves_nothing(mirror, source, fault, cause):
    mirror.faults["/pinned/file.txt"] = [fault] * 3
    with pytest.raises(InputError, match=f"pinned/file.txt: .*{cause}.* after 3 tries"):
        downloads.fetch([source.name])
    assert not list(source.path.parent.iterdir())


def test_a_cut_off_file_in_the_cache_is_fetched_again(source):
    downloads.fetch([source.name])
    source.path.write_bytes(CONTENT[:2])
    downloads.fetch([source.name])
    assert source.path.read_bytes() == CONTENT


def test_the_probe_names_the_host_and_its_answer(mirror, source):
    assert downloads.probe([source.name]) is None
    mirror.faults["/pinned/file.txt"] = ["busy"] * 2
    busy = downloads.probe([source.name])
    mirror.files.clear()
    absent = downloads.probe([source.name])
    assert re.fullmatch(r"127.0.0.1:\d+: 503 Service Unavailable", str(busy))
    assert (absent.cause, absent.is_not_found, busy.is_not_found) == ("404 Not Found", True, False)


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


def archive(content):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as file:
        file.writestr("vectors.txt", content)
    return stream.getvalue()


@pytest.fixture
def large(mirror, monkeypatch):
    content = archive(random.Random(0).randbytes(1 << 21))
    checksum = "sha256:" + hashlib.sha256(content).hexdigest()
    addresses = ("https://example.org/v.zip", "https://example.com/other/v.zip")
    source = Source("vectors/v.zip", addresses[0], len(content), checksum, addresses[1])
    monkeypatch.setattr(downloads, "sources", lambda: {source.name: source})
    mirror.files["/v.zip"] = content
    return source


@pytest.mark.parametrize("resumes", [True, False])
def test_an_interrupted_download_goes_on_where_it_stopped(mirror, large, cache, resumes):
    mirror.faults["/v.zip"], mirror.resumes = ["half"], resumes
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(downloads, "time", Mock(**{"sleep.side_effect": [None, KeyboardInterrupt]}))
        downloads.fetch([large.name])
    (large.path.parent / ".v.zip.0123abcd.partial").touch()
    downloads.fetch([large.name])
    assert large.path.read_bytes() == mirror.files["/v.zip"]
    assert mirror.offsets == [1 << 20] * resumes
    assert [*cache.glob("unfinished/*"), *large.path.parent.iterdir()] == [large.path]


def test_the_fallback_may_be_packed_differently_but_must_be_an_archive(mirror, large):
    mirror.files = {"/other/v.zip": archive(b"river 0.1\n")}
    mirror.faults["/other/v.zip"] = ["login"] * 3
    with pytest.raises(InputError, match=r"/v.zip: 404.*/other/v.zip: .*login page"):
        downloads.fetch([large.name])
    assert not large.path.exists()
    for _ in range(2):
        downloads.fetch([large.name])
    assert large.path.read_bytes() == mirror.files["/other/v.zip"]
    assert mirror.requests["/other/v.zip"] == 4


def test_a_login_page_is_not_kept_where_no_checksum_is_known(mirror):
    source = downloads.sources()["encoders/infersent1.pkl"]
    mirror.faults["/infersent/infersent1.pkl"] = ["login"] * 3
    with pytest.raises(InputError, match="login page"):
        downloads.fetch([source.name])
    assert not source.path.exists()


@pytest.mark.parametrize(
    ("faults", "is_connected"), [(["slow"], True), (["busy"], True), (["login"] * 2, False)]
)
def test_one_bad_answer_is_not_taken_for_no_network(
    mirror, source, monkeypatch, faults, is_connected
):
    monkeypatch.setattr(downloads, "PROBE_SECONDS", 3)
    mirror.faults["/pinned/file.txt"] = list(faults)
    assert (downloads.probe([source.name]) is None) == is_connected


@pytest.mark.parametrize("path", ["/v.zip", "/other/v.zip"])
def test_either_address_is_enough_to_be_reached(mirror, large, path):
    mirror.files = {path: b"any"}
    assert downloads.probe([large.name]) is None


def test_one_host_that_answers_does_not_hide_another_that_is_down(mirror):
    names = ["arct/vocab.pkl", "vectors/glove.6B.zip"]
    mirror.files[urlsplit(downloads.sources()[names[0]].address).path] = b"any"
    assert [bool(downloads.probe(names[:count])) for count in (1, 2)] == [False, True]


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
    clock = SimpleNamespace(monotonic=time.monotonic, sleep=state.pauses.append)
    monkeypatch.setattr(downloads, "time", clock)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        yield state
        server.shutdown()


@pytest.mark.parametrize("ask", [downloads.fetch, downloads.probe])
@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_obeyed_aloud(source, host, ask, as_date, caplog):
    host.start()
    wait = formatdate(time.time() + 90, usegmt=True) if as_date else "90"
    host.replies += [(429, {"Retry-After": wait}, b""), (200, {}, CONTENT)]
    with caplog.at_level("INFO", "framing_arct"):
        assert ask([source.name]) is None
    assert 60 < host.pauses[-1] <= 90
    assert "429 Too Many Requests, and it asks to be tried again in" in caplog.text


def test_a_host_that_asks_for_an_hour_is_not_asked_again(source, host):
    host.start()
    host.replies += [(403, {"Retry-After": "3600"}, b"")] * 2
    assert downloads.probe([source.name]).cause.endswith("again in 60 minutes")
    with pytest.raises(downloads.DownloadError, match=r"403 Forbidden.*60 minutes; put") as raised:
        downloads.fetch([source.name])
    assert (len(host.ranges), sum(host.pauses), raised.value.is_not_found) == (2, 0, False)


def test_a_malformed_retry_after_is_ignored(source, host):
    host.start()
    host.replies += [(429, {"Retry-After": "soon"}, b"")] * 2
    assert downloads.probe([source.name]).cause == "429 Too Many Requests"


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")
def test_a_certificate_that_fails_names_the_setting_that_cures_it(
    source, host, tmp_path, monkeypatch
):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = ["openssl", *request.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    host.start(context)
    assert re.search("not trusted.*REQUESTS_CA_BUNDLE", str(downloads.probe([source.name])))
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "mistyped.pem"))
    with pytest.raises(InputError, match=r"mistyped.pem; REQUESTS_CA_BUNDLE"):
        downloads.fetch([source.name])
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
    host.replies.append((200, {}, CONTENT))
    downloads.fetch([source.name])
    assert source.path.read_bytes() == CONTENT


def test_a_closed_port_and_a_closed_proxy_are_told_apart(source, monkeypatch, free_port):
    monkeypatch.setenv("FRAMING_ARCT_MIRROR", f"http://127.0.0.1:{free_port}")
    assert downloads.probe([source.name]).cause == "the connection failed (Connection refused)"
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port}")
    monkeypatch.setenv("no_proxy", "example.org")
    assert "through the proxy failed (Connection refused)" in str(downloads.probe([source.name]))


def test_a_dropped_connection_without_a_length_is_resumed(source, host):
    host.start()
    host.replies += [(206 if start else 200, {}, CONTENT[start:][:1]) for start in range(6)]
    downloads.fetch([source.name])
    assert source.path.read_bytes() == CONTENT
    assert host.ranges == [None, *(f"bytes={start}-" for start in range(1, 6))]


def test_without_a_length_a_wrong_file_is_still_given_up(source, host):
    host.start()
    host.replies += [(200, {}, b"wrong!")] * 6
    with pytest.raises(InputError, match="checksum is wrong, after 3 tries"):
        downloads.fetch([source.name])


def test_without_a_length_or_a_checksum_the_host_confirms_the_end(host, reference):
    host.start()
    content = (reference / "infersent/weights-torch-legacy.pkl").read_bytes()
    host.replies += [(200, {}, content[:-9]), (206, {}, content[-9:]), (416, {}, b"")]
    downloads.fetch([name := "encoders/infersent1.pkl"])
    assert downloads.sources()[name].path.read_bytes() == content


@pytest.mark.parametrize(
    ("name", "stand_in"),
    [
        ("arct/glove.pkl", "numpy-dict"),
        ("encoders/infersent1.pkl", "torch-legacy"),
        ("encoders/infersent2.pkl", "torch-zip"),
    ],
)
def test_a_mirrors_cut_off_pickle_is_fetched_again(mirror, reference, name, stand_in):
    source = downloads.sources()[name]
    path = urlsplit(source.address).path
    content = (reference / f"infersent/weights-{stand_in}.pkl").read_bytes()
    mirror.files[path] = content[:-9]
    with pytest.raises(InputError, match="cut off"):
        downloads.fetch([name])
    mirror.files[path] = content
    for length in range(0, len(content), 97):
        source.path.write_bytes(content[:length])
        assert not source.is_downloaded
    downloads.fetch([name])
    assert (source.path.read_bytes(), source.is_downloaded) == (content, True)
