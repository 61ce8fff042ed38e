"""Reading users' tables, however they were saved, and writing tables for them."""

from experiment_kit.user_files.cells import (
    MAX_TEXT_CHARACTERS,
    escape_formula,
    is_missing,
    is_placeholder,
    unescape_formula,
)
from experiment_kit.user_files.columns import Column, unique_names
from experiment_kit.user_files.dates import period_of
from experiment_kit.user_files.reader import ReaderOptions, open_sheet, plain_lines
from experiment_kit.user_files.sheet import Row, Sheet
from experiment_kit.user_files.writer import write_rows
