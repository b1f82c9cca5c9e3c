"""Times a daily feed over a year, and an archive of small files: python -m benchmarks.feeds [DAYS]"""

import sys
import tempfile
import time
import zipfile
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.live import running_site
from clustering.formats.loading import read_file
from clustering.formats.options import ReadOptions
from tests.movers import DAY, feed, recording
from tests.routes import NOON

FERRIES, CROSSINGS = 40, 24
SMALL_FILES, POINTS = 5000, 50


def day_of_ferries(day):
    """Each shuttles around the clock, so every file continues the trips of the one before."""
    lap = [(600, 0), (3000, 15_000), (600, 15_000), (3000, 0)]
    ferries = []
    for number in range(FERRIES):
        waypoints = [
            (seconds, place * np.exp(1j * number)) for seconds, place in [(0, 0), *lap * (CROSSINGS // 2)]
        ]
        rows = recording(f"ferry{number}", waypoints, 120, start=NOON - 400 * DAY + day * DAY)
        later = recording(f"ferry{number}", waypoints, 120, start=NOON - 399 * DAY + day * DAY)
        ferries.append(rows[15:] + later[:15])
    return feed(*ferries)


def time_feed(folder, days):
    with running_site() as site:
        site.settle()
        dataset, seconds = site.new_dataset(), []
        for day in range(days):
            (path := folder / f"{day}.csv").write_bytes(day_of_ferries(day))
            job = site.upload(dataset, path)
            seconds.append(sum(stage["seconds"] for stage in job["stages"]))
        print(job["message"])
        early, late = median(seconds[1:8]), median(seconds[-7:])
        print(f"day 1: {seconds[0]:.2f} s; days 2 to 8: {early:.2f} s; the last 7: {late:.2f} s")


def time_small_files(folder):
    with zipfile.ZipFile(path := folder / "rides.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(SMALL_FILES):
            points = "".join(
                f'<trkpt lat="{48 + i / 1000}" lon="{11 + number / 1000}"><ele>500</ele>'
                f"<time>2024-03-18T08:{i:02}:00Z</time></trkpt>"
                for i in range(POINTS)
            )
            archive.writestr(f"{number}.gpx", f"<gpx><trk><trkseg>{points}</trkseg></trk></gpx>")
    began = time.perf_counter()
    read_file(path, path.name, ReadOptions())
    print(f"{SMALL_FILES:,} GPX files: {1000 * (time.perf_counter() - began) / SMALL_FILES:.1f} ms each")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        time_small_files(Path(name))
        time_feed(Path(name), int(sys.argv[1]) if sys.argv[1:] else 365)
