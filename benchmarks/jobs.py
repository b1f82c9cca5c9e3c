"""Times a site's jobs on one file, through the API: `python -m benchmarks.jobs TRACKS.csv K [REPEATS]`."""

import sys
from collections import defaultdict

from benchmarks.live import running_site
from benchmarks.measuring import REPEATS, show, timed, worker_memory
from benchmarks.traffic import write_flights
from clustering.formats.writers.results import FORMATS


def fire(site, schedule):
    fired = site.api("POST", f"{schedule}/run")
    return None if fired["skipped_because"] else site.finish({"job_id": fired["last_job_id"]})


def one_round(site, file, k, record):
    dataset = site.new_dataset()
    record("Upload, clean and store", site.upload, dataset, file)
    run = record("Cluster", lambda: site.job(f"/datasets/{dataset}/runs", k=k))["run_id"]
    run = record("Another k", lambda: site.job(f"/runs/{run}/regroup", k=k + 1))["run_id"]
    record(
        "Add a file of 600 tracks", site.upload, dataset, write_flights(site.home / "more.csv", 600, seed=9)
    )
    record("Place them", site.job, f"/runs/{run}/place")
    largest = max(site.api("GET", f"/runs/{run}/clusters")["items"], key=lambda cluster: cluster["size"])
    record("Split the largest cluster", lambda: site.job(f"/runs/{run}/split", cluster=largest["id"]))
    run = record("Cluster again, keeping that", site.job, f"/datasets/{dataset}/runs")["run_id"]
    for name in FORMATS:
        record(f"Export as {name}", site.request, "GET", f"/api/v1/runs/{run}/export?format={name}")
    record("Lay out the feature plot", site.wait_for_insight, f"/runs/{run}/plot")
    track = site.api("GET", f"/runs/{run}/tracks")["items"][0]["id"]
    record("Explain a track", site.wait_for_insight, f"/runs/{run}/panel?track={track}")
    schedule = f"/schedules/{site.api('POST', f'/datasets/{dataset}/schedules')['id']}"
    site.upload(dataset, write_flights(site.home / "more.csv", 600, seed=10))
    record("A schedule's run, after 600 more", fire, site, schedule)
    record("A schedule with nothing new", fire, site, schedule)
    record("Delete the run", site.api, "DELETE", f"/runs/{run}")
    return dataset


def time_jobs(site, file, k, repeats):
    seconds, peaks = defaultdict(list), defaultdict(list)

    def record(title, work, *arguments):
        with worker_memory(site.pid) as readings:
            elapsed, result = timed(work, *arguments)
        seconds[title].append(elapsed)
        if isinstance(result, dict):
            peaks[title] += readings
            for stage in result["stages"]:
                seconds[f"  {title}: {stage['name']}"].append(stage["seconds"])
        return result

    datasets = [one_round(site, file, k, record) for _ in range(repeats)]
    # Last, because a worker goes on purging afterwards.
    record("Delete the dataset", site.api, "DELETE", f"/datasets/{datasets[-1]}")
    for title, values in seconds.items():
        most = [max(column) for column in zip(*peaks[title], strict=True)]
        memory = "all workers {:.2f} GB, the largest {:.2f} GB".format(*most) if most else ""
        show(title, values, memory)


def main(file, k, repeats=REPEATS):
    with running_site() as site:
        site.settle()
        time_jobs(site, file, int(k), int(repeats))


if __name__ == "__main__":
    main(*sys.argv[1:])
