"""The labels that mean something to the classifier itself, and how many it takes."""

import re

from experiment_kit.errors import InputError

MAX_LABELS = 500


def means_no_frame(label: str) -> bool:
    return bool(re.fullmatch(r"(?i)no[ _-]?(frames?|labels?)|none|unframed", label))


def is_catch_all(label: str) -> bool:
    """Whether the label is for texts that fit no other, and so needs no seed word."""
    names = r"(?i)others?|other frames?|misc(ellaneous)?|none of (these|the above)|irrelevant"
    return means_no_frame(label) or bool(re.fullmatch(names, label))


def check_label_count(source: str, count: int) -> None:
    if count > MAX_LABELS:
        raise InputError(f"{source}: {count:,} labels; the limit is {MAX_LABELS}, so merge some")
