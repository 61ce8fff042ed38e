"""The one reader of users' tables, however they were saved, and its writer."""

from experiment_kit.spreadsheets.cells import (
    MAX_TEXT_CHARACTERS,
    defuse,
    is_placeholder,
    row_key,
    undefuse,
)
from experiment_kit.spreadsheets.columns import Column, unique_names
from experiment_kit.spreadsheets.dates import month_of
from experiment_kit.spreadsheets.reader import ReaderOptions, open_sheet, plain_lines
from experiment_kit.spreadsheets.sheet import Row, Sheet
from experiment_kit.spreadsheets.writer import write_rows
