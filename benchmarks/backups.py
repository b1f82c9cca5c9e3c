"""Times backing up and restoring a site with one file's tracks: `python -m benchmarks.backups TRACKS.csv`."""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.live import TRAJSITE, running_site
from benchmarks.measuring import show, timed


def time_command(environment, *arguments):
    seconds, _ = timed(lambda: subprocess.check_output([*TRAJSITE, *arguments], env=environment))
    show(f"trajsite {arguments[0]}", [seconds])


def main(file):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, tempfile.TemporaryDirectory(dir="/tmp") as empty:
        backup = Path(folder, "site.zip")
        with running_site() as site:
            site.settle()
            site.upload(dataset := site.new_dataset(), file)
            site.job(f"/datasets/{dataset}/runs")
            time_command(site.environment, "doctor")
            time_command(site.environment, "backup", backup)
        time_command(site.environment | {"TRAJSITE_HOME": empty}, "restore", backup)
        print(f"The backup has {backup.stat().st_size / 1e9:.2f} GB.")


if __name__ == "__main__":
    main(*sys.argv[1:])
