"""Gliding flight recorders' IGC files."""

import re
from collections.abc import Iterator
from typing import Any

from clustering.formats.parsing.dates import readings
from clustering.formats.table import FAULT, LINE, Source, Table, fixed_table
from clustering.tracks.reasons import Reason

_FIX = re.compile(r"B(\d\d)(\d\d)(\d\d)(\d\d)(\d{5})([NS])(\d{3})(\d{5})([EW])([AV])([-\d]\d{4})([-\d]\d{4})")
# Only a real registration is used as the id: text such as "unknown" would merge different gliders.
_REGISTRATION = re.compile(r"[A-Z0-9]{1,2}-[A-Z0-9]{3,5}|N\d\w{1,4}")


def read(source: Source) -> Iterator[Table]:
    headers = {
        line[2:5]: line[5:].rpartition(":")[2].strip() for _, line in source.log_lines() if line[0] == "H"
    }
    date = headers.get("DTE", "")
    day = readings(f"{date[:2]} {date[2:4]} {date[4:6]}").get("day-first")
    about = {"glider type": headers.get("GTY")}
    if _REGISTRATION.fullmatch(headers.get("GID", "")):
        about["id"] = headers["GID"]

    def rows() -> Iterator[dict[str, Any]]:
        previous = midnights = 0
        for number, line in source.log_lines():
            if not (fix := _FIX.match(line)):
                yield from [{LINE: number, FAULT: Reason.MALFORMED.value}] if line[0] == "B" else []
                continue
            clock = 3600 * int(fix[1]) + 60 * int(fix[2]) + int(fix[3])
            midnights += previous - clock > 12 * 3600
            previous = clock
            yield about | {
                LINE: number,
                "time": None if day is None else 86400 * (day + midnights) + clock,
                "lat": f"{fix[4]} {int(fix[5]) / 1000}{fix[6]}",
                "lon": f"{fix[7]} {int(fix[8]) / 1000}{fix[9]}",
                # The satellites' altitude where the fix has one, else the barometer's. Zeros stand for none.
                "altitude": (fix[10] == "A" and int(fix[12])) or int(fix[11]) or None,
            }

    yield fixed_table("IGC", [*about, "time", "lat", "lon", "altitude"], rows)
