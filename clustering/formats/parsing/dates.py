"""Calendar dates in their many spellings, and the question of which comes first, day or month."""

import re
from collections.abc import Iterable
from datetime import date
from functools import lru_cache
from typing import get_args

from clustering.formats.options import DayOrder

_MONTHS = (
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
)
_NOISE = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|\b(at|of)\b|[年月日]")


@lru_cache(65536)
def readings(text: str, given: DayOrder | None = None) -> dict[DayOrder, int]:
    """Days since 1970 for a lower-case date, under each day order that makes it a real date."""
    words = re.findall(r"[0-9]+|[^\W\d_]+", _NOISE.sub(" ", text))
    if len(words) == 1 and len(words[0]) == 8:
        words = [words[0][:4], words[0][4:6], words[0][6:]]
    elif len(words) == 1 and len(words[0]) == 6:
        words = [words[0][:2], words[0][2:4], words[0][4:]]
    numbers = [word for word in words if word.isdecimal()]
    if len(words) != 3 or len(numbers) < 2:
        return {}
    found: dict[DayOrder, int | None]
    if len(numbers) == 2:
        name = next(word for word in words if word not in numbers)
        month = next((i for i, full in enumerate(_MONTHS, 1) if len(name) > 2 and full.startswith(name)), 0)
        year, day = numbers if len(numbers[0]) == 4 else numbers[::-1]
        found = dict.fromkeys(get_args(DayOrder), _days(year, str(month), day))
    elif len(numbers[0]) == 4:
        found = dict.fromkeys(get_args(DayOrder), _days(*numbers))
    else:
        found = {"day-first": _days(*numbers[::-1]), "month-first": _days(numbers[2], *numbers[:2])}
        # Dates like 21/09/07 are rarely year first, so that order is tried only if the user chose it.
        if given == "year-first" or re.fullmatch(r"\d\d-\d\d-\d\d|\d{6}", text):
            found["year-first"] = _days(*numbers)
    return {order: days for order, days in found.items() if days is not None}


def depends_on_order(text: str) -> bool:
    found = readings(text)
    return len(found) == 1 or len(set(found.values())) > 1


def orders_shown(texts: Iterable[str], given: DayOrder | None = None) -> set[DayOrder]:
    """The day orders that are proven by a date that is valid in only one order."""
    return {next(iter(found)) for text in texts if len(found := readings(text, given)) == 1}


def _days(year: str, month: str, day: str) -> int | None:
    if len(year) not in (2, 4):
        return None
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000
    try:
        return (date(century + int(year), int(month), int(day)) - date(1970, 1, 1)).days
    except (ValueError, OverflowError):
        return None
