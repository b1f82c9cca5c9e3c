"""Expected failures, as sentences for the user."""

from collections.abc import Callable, Mapping
from typing import Any


class InputError(Exception):
    """An expected failure, caused by the data or the settings. Its text is a sentence for the user."""


def validation_sentence(fault: Mapping[str, Any], spell: Callable[[str], str] = str) -> str:
    """One of a pydantic error's `errors()`. `spell` gives the user's name for a field, or nothing."""
    reason = fault["msg"].removeprefix("Value error, ").rstrip(".")
    if not (name := spell(str(fault["loc"][-1])) if fault["loc"] else ""):
        return f"{reason[0].upper()}{reason[1:]}."
    return f"{name}{reason.removeprefix('Input')}." if reason.startswith("Input ") else f"{name}: {reason}."
