"""Measures whether old tracks stay on their routes: python -m benchmarks.lasting_clusters EARLIER.csv LATER.csv"""

import csv
import sys

from benchmarks.live import running_site


def clusters(site, run):
    rows = csv.DictReader(site.request("GET", f"/api/v1/runs/{run}/export").text.splitlines())
    return {
        (row["object_id"], row["start"], row["end"]): row["outlier"] == "false" and row["cluster"]
        for row in rows
    }


def main(*files):
    with running_site() as site:
        dataset, before = site.new_dataset(), {}
        for file in files:
            site.upload(dataset, file)
            job = site.job(f"/datasets/{dataset}/runs")
            after = clusters(site, job["run_id"])
            print(f"{file}: {job['message']}")
            if old := [track for track in before.keys() & after.keys() if before[track]]:
                stayed = sum(before[track] == after[track] for track in old)
                [report] = site.api("GET", f"/runs/{job['run_id']}/changes")["items"]
                print(f"  {stayed:,} of {len(old):,} old tracks on routes stayed. {report['summary']}")
                for change in report["changes"]:
                    print("   ", *(f"{name}={value}" for name, value in change.items() if value is not None))
            before = after


if __name__ == "__main__":
    main(*sys.argv[1:])
