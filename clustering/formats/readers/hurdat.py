"""The US National Hurricane Center's HURDAT2 best tracks: a header line for each storm, then its fixes."""

import re
from collections.abc import Iterator
from typing import Any

from clustering.formats.table import FAULT, LINE, Source, Table, fixed_table
from clustering.tracks.reasons import Reason


def read(source: Source) -> Iterator[Table]:
    def rows() -> Iterator[dict[str, Any]]:
        storm: dict[str, Any] = {}
        for number, line in source.log_lines():
            cells = [cell.strip(' "') for cell in re.split("[,;\t]", line)]
            if re.fullmatch(r"[A-Z]{2}\d{6}", cells[0]):
                storm = dict(zip(("id", "name"), cells, strict=False))
            elif len(cells) > 5 and cells[4].endswith(("N", "S")) and cells[5].endswith(("E", "W")):
                time = f"{cells[0]}T{cells[1]:0>4}Z"
                yield storm | {
                    LINE: number,
                    "time": time,
                    "status": cells[3],
                    "lat": cells[4],
                    "lon": cells[5],
                }
            elif any(cells):
                yield {LINE: number, FAULT: Reason.MALFORMED.value}

    yield fixed_table("HURDAT2", ["id", "time", "lat", "lon", "name", "status"], rows, longitudes_to_360=True)
