import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiment_kit.errors import InputError
from experiment_kit.storage import files
from experiment_kit.user_files.dev_split import split_off_dev


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), files.atomic_path(path) as temporary:
        temporary.write_text("new")
        raise KeyboardInterrupt
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("file", "old")]


def test_an_input_is_not_overwritten_through_a_link(tmp_path):
    (tmp_path / "input").touch()
    (tmp_path / "link").symlink_to(tmp_path / "input")
    with pytest.raises(InputError, match="is also an input"):
        files.check_output(tmp_path / "link", [None, tmp_path / "input"])


def test_json_may_be_nested_50_levels_deep(tmp_path):
    (path := tmp_path / "a.json").write_text("[" * 50 + '"\\"[[["' + "]" * 50)
    assert '"[[[' in str(files.read_json(path))
    for depth in (51, 40_000):
        path.write_text("[" * depth + "]" * depth)
        with pytest.raises(InputError, match="over 50 levels of nesting"):
            files.read_json(path)


def test_a_remembered_checksum_follows_the_file(tmp_path, cache, monkeypatch):
    monkeypatch.setattr(files, "REMEMBER_CHECKSUM_BYTES", 0)
    path = tmp_path / "large"
    path.write_text("abc")
    assert files.checksum(path)[:8] == "ba7816bf"
    (memo,) = cache.glob("checksums/*")
    memo.write_text("0" * 64)
    assert files.checksum(path) == "0" * 64
    path.write_text("abd")
    os.utime(path, (1, 1))
    assert files.checksum(path)[:8] == "a52d159f"


@given(st.lists(st.integers(0, 40), min_size=1, max_size=80), st.integers(0, 9))
def test_a_dev_split_keeps_groups_whole_and_every_label_in_training(groups, seed):
    labels = [group % 3 for group in groups]
    is_dev = split_off_dev(labels, groups, seed)
    sides = [{x for x, dev in zip(groups, is_dev, strict=True) if dev == side} for side in (0, 1)]
    assert not sides[0] & sides[1]
    assert {group % 3 for group in sides[0]} == set(labels)
