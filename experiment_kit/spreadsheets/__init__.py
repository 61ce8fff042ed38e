"""Reading users' tables, however they were saved, and writing tables for them."""

from experiment_kit.compatibility import old_names
from experiment_kit.spreadsheets.cells import (
    MAX_TEXT_CHARACTERS,
    escape_formula,
    is_missing,
    is_placeholder,
    unescape_formula,
)
from experiment_kit.spreadsheets.columns import Column, unique_names
from experiment_kit.spreadsheets.dates import month_of, period_of
from experiment_kit.spreadsheets.reader import ReaderOptions, open_sheet, plain_lines
from experiment_kit.spreadsheets.sheet import Row, Sheet
from experiment_kit.spreadsheets.writer import write_rows

__getattr__ = old_names(__name__)
