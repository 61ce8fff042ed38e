import hashlib
import json
import re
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
