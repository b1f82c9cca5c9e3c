"""Clocks, a memory gauge and the lines of output."""

import statistics
import threading
import time
from contextlib import contextmanager, suppress

import psutil

REPEATS = 3


def show(work, seconds, extra=""):
    """Prints the median."""
    print(f"{work:62}{statistics.median(seconds):7.2f} s  {extra}", flush=True)


def stage_times(job):
    return ", ".join(
        f"{each['name']} {each['seconds']:.0f}" for each in job["stages"] if each["seconds"] >= 1
    )


def timed(work, *arguments):
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result


def repeated(work, repeats=REPEATS):
    return [timed(work)[0] for _ in range(repeats)]


def percentile_95(seconds):
    return statistics.quantiles(seconds, n=20, method="inclusive")[-1]


def _memory_under(pid, is_wanted):
    found = []
    for each in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.Error):
            found += [each.memory_full_info()] if is_wanted(each) else []
    return found


def worker_memory(pid):
    """Gigabytes of all the Celery workers under a process, with each shared page counted once, and of the largest."""

    def read():
        found = _memory_under(pid, lambda each: "worker" in each.cmdline())
        return sum(each.pss for each in found) / 1e9, max(each.rss for each in found) / 1e9

    return _watching(read)


def all_memory(pid):
    """Gigabytes of the whole site, with its database and any files that it has mapped."""
    return _watching(lambda: sum(each.pss for each in _memory_under(pid, bool)) / 1e9)


@contextmanager
def _watching(read):
    """Gives a list that fills with readings."""
    readings, stop = [read()], threading.Event()

    def watch():
        while not stop.wait(1):
            readings.append(read())

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield readings
    finally:
        stop.set()
        watcher.join()
