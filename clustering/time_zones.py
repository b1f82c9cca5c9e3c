import re
from datetime import timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones


@cache
def time_zones() -> list[str]:
    """The IANA names, without the two that stand for no place."""
    return sorted(available_timezones() - {"localtime", "Factory"})


def zone_named(text: str) -> str | None:
    """The IANA name for "europe/paris" or "denver", or "UTC-06:00" for an offset such as "UTC-6" or "-0600"."""
    wanted = "_".join(text.casefold().split())
    if offset := re.fullmatch(r"(?:utc|gmt)?_?([-+−])_?(\d\d?)(?::?([0-5]\d)|(\.\d+))?", wanted):
        sign, hours, minutes, fraction = offset.groups("")
        ahead = round(60 * float(hours + fraction)) + int(minutes or 0)
        return (
            f"UTC{'+' if sign == '+' else '-'}{ahead // 60:02}:{ahead % 60:02}" if ahead <= 14 * 60 else None
        )
    cities = [name for name in time_zones() if name.casefold().endswith(f"/{wanted}")]
    return next(
        (name for name in time_zones() if name.casefold() == wanted), min(cities, key=len, default=None)
    )


def fixed_offset(zone: str) -> int | None:
    """Seconds ahead of UTC for a result of `zone_named`; None for a place with rules of its own."""
    if found := re.fullmatch(r"UTC([-+])(\d\d):(\d\d)", zone):
        return int(f"{found[1]}{3600 * int(found[2]) + 60 * int(found[3])}")
    return 0 if zone == "UTC" else None


def as_tzinfo(zone: str) -> tzinfo:
    """For a result of `zone_named`."""
    return timezone(timedelta(seconds=ahead)) if (ahead := fixed_offset(zone)) is not None else ZoneInfo(zone)
