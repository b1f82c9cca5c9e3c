"""Escapes users' text so that a spreadsheet does not run it as a formula."""

import re

# A plain negative number is safe, and has to stay as it is to join back to its source.
FORMULA = re.compile(r"(?!-\d+(\.\d+)?\Z)(\s*[-+=@]|[\t\r])")


def inert_cell(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{text}" if FORMULA.match(text) else text
