"""Keeping spreadsheets from running a cell of text as a formula."""

import re

# Apostrophes are counted in, so that text which already starts with one comes back unchanged.
# The last two would make our own reader skip the row as a remark.
_FORMULA = re.compile(r"'*\s*([=+\-@]|# |```)")


def escape_formula(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unescape_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
