from functools import cache
from zoneinfo import available_timezones


@cache
def time_zones() -> list[str]:
    """The IANA names, without the two that stand for no place."""
    return sorted(available_timezones() - {"localtime", "Factory"})
