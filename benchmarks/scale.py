"""Times a site with a year of simulated trips: `python -m benchmarks.scale TRACKS`. A million takes 20 minutes."""

import sys
import tempfile
from pathlib import Path

from benchmarks.live import running_site
from benchmarks.measuring import REPEATS, all_memory, show, stage_times, timed
from benchmarks.network import write_trips
from benchmarks.pages import clicks, time_edits, time_requests


def time_cluster(site, dataset):
    with all_memory(site.pid) as readings:
        seconds, job = timed(site.job, f"/datasets/{dataset}/runs")
    show(
        "Cluster, with events",
        [seconds],
        f"{stage_times(job)}; {max(readings):.1f} GB in all. {job['message']}",
    )
    return job["run_id"]


def time_days(site, dataset, run, count, folder):
    importing, placing = [], []
    for day in range(1, REPEATS + 1):
        importing.append(
            timed(site.upload, dataset, write_trips(folder / f"{day}.csv", count // 365, day))[0]
        )
        placing.append(timed(site.job, f"/runs/{run}/place")[0])
    show("Import one more day", importing)
    show("  and place it", placing)


def main(count):
    with running_site() as site, tempfile.TemporaryDirectory() as folder:
        site.settle()
        dataset, year = site.new_dataset(), write_trips(Path(folder, "year.csv"), int(count))
        show("Upload, clean and store", [timed(site.upload, dataset, year)[0]])
        run = time_cluster(site, dataset)
        time_requests(site, clicks(site, dataset, run))
        time_edits(site, run)
        time_days(site, dataset, run, int(count), Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
