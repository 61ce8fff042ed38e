import hashlib
import io
import json
import random
import re
import zipfile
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


def test_the_probe_names_a_host_that_does_not_serve(mirror, source):
    assert downloads.unreachable_host([source.name]) is None
    mirror.files.clear()
    assert downloads.unreachable_host([source.name]).startswith("127.0.0.1:")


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
    assert (downloads.unreachable_host([source.name]) is None) == is_connected


@pytest.mark.parametrize("path", ["/v.zip", "/other/v.zip"])
def test_either_address_is_enough_to_be_reached(mirror, large, path):
    mirror.files = {path: b"any"}
    assert downloads.unreachable_host([large.name]) is None


def test_one_host_that_answers_does_not_hide_another_that_is_down(mirror):
    names = ["arct/vocab.pkl", "vectors/glove.6B.zip"]
    mirror.files[urlsplit(downloads.sources()[names[0]].address).path] = b"any"
    assert [bool(downloads.unreachable_host(names[:count])) for count in (1, 2)] == [False, True]
