"""Times a run on one and on two one-core workers: `python -m benchmarks.workers TRACKS.csv [K]`."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psutil

from benchmarks.live import TRAJSITE, running_site
from benchmarks.measuring import show, stage_times, timed
from benchmarks.network import write_trips


def pause_own_workers(site, stack):
    for each in psutil.Process(site.pid).children(recursive=True):
        if "worker" in each.cmdline():
            each.send_signal(signal.SIGSTOP)
            stack.callback(each.send_signal, signal.SIGCONT)
    # Until their last request to the broker has lapsed, it would still hand them a message.
    time.sleep(2)


def add_worker(site, core, stack):
    folder = stack.enter_context(tempfile.TemporaryDirectory())
    command = ["taskset", "--cpu-list", str(core), *TRAJSITE, "worker", "--concurrency=1"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    worker = stack.enter_context(subprocess.Popen(command, cwd=folder, env=site.environment, **quiet))
    stack.callback(worker.terminate)


def time_workers(site, dataset, k=None):
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        site.upload(small := site.new_dataset(), write_trips(Path(folder, "small.csv"), 100))
        pause_own_workers(site, stack)
        for count, core in enumerate(sorted(os.sched_getaffinity(0))[:2], 1):
            add_worker(site, core, stack)
            # A small run waits for the worker to start.
            site.job(f"/datasets/{small}/runs")
            seconds, job = timed(lambda: site.job(f"/datasets/{dataset}/runs", k=k and int(k)))
            show(f"Cluster on {count} one-core workers", [seconds], stage_times(job))


def main(file, k=None):
    with running_site() as site:
        site.settle()
        site.upload(dataset := site.new_dataset(), file)
        # Each timed run then has one before it to continue.
        site.job(f"/datasets/{dataset}/runs", k=k and int(k))
        time_workers(site, dataset, k)


if __name__ == "__main__":
    main(*sys.argv[1:])
