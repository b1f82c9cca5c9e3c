"""Compiles the numba code into its cache, so that a user's first run is as quick as any other."""

import fcntl
import hashlib
import sys
from importlib.metadata import version
from pathlib import Path

from trajsite.local.compiled import ENGINE, choose_compiled_folder


def _marker_file() -> Path:
    """The marker file of a finished warm-up. It is in numba's cache, named by a hash of the sources and versions."""
    digest = hashlib.sha256(f"{ENGINE} {sys.version} {version('numba')}".encode())
    for source in sorted(ENGINE.rglob("*.py")):
        if b"numba" in (code := source.read_bytes()):
            digest.update(code)
    return choose_compiled_folder() / f"warm-{digest.hexdigest()[:16]}"


def _cluster_each_way() -> None:
    import numpy as np

    from clustering.engine import pipeline
    from clustering.engine.events.finding import ends_of, find_events
    from clustering.engine.settings import Settings
    from clustering.tracks.simulation import simulated_patterns

    tracks = simulated_patterns(per_pattern=2).take([*range(12), *[0] * 30])
    for settings in (Settings(by="route"), Settings(by="shape"), Settings(by="behaviour")):
        pipeline.cluster(tracks, settings)
    copies = np.arange(12, len(tracks))
    find_events(tracks, np.zeros(len(tracks), int), copies, copies, ends_of(tracks))


if __name__ == "__main__" and not (stamp := _marker_file()).exists():
    stamp.parent.mkdir(parents=True, exist_ok=True)
    # Workers that start together take turns, since numba's cache is not safe for two writers.
    with stamp.with_name("warm.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists():
            print("Compiling the numeric code (once) ...", file=sys.stderr, flush=True)
            _cluster_each_way()
            stamp.touch()
