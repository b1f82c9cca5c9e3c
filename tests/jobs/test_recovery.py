"""With real workers, beat and broker."""

import os
import re
import signal
from pathlib import Path

from django.conf import settings

from clustering.actions.runs import start_run
from clustering.engine.settings import Settings
from clustering.jobs import queue
from clustering.jobs.locks import is_locked_by_worker
from tests.routes import as_csv, traffic
from tests.waiting import wait_for
from tests.working import queue_upload


def finished(job):
    wait_for(lambda: job.refresh_from_db() or not job.is_unfinished)
    return job


def children(pid):
    return [
        int(child)
        for file in Path(f"/proc/{pid}/task").glob("*/children")
        for child in file.read_text().split()
    ]


def test_the_sweep_starts_a_job_whose_message_was_lost(live_site, cast, monkeypatch):
    monkeypatch.setattr(queue, "enqueue", lambda job: None)
    job = queue_upload(cast, as_csv(traffic([3])[0]))
    assert finished(job).state == "done"


def test_a_run_whose_worker_is_killed_finishes_once(live_site, cast):
    queue_upload(cast, as_csv(traffic([40, 40, 40])[0]))
    job = start_run(cast.owner, cast.dataset, Settings(k=3, method="paper"))
    wait_for(lambda: job.stages.filter(name="temporal", state="running").exists())
    assert is_locked_by_worker(job.pk)
    log = (settings.HOME.folder("logs") / "site-supervisor.log").read_text()
    for child in children(re.findall(r"spawned: 'worker' with pid (\d+)", log)[-1]):
        os.kill(child, signal.SIGKILL)
    assert (finished(job).state, job.attempts) == ("done", 2)
    assert job.run.memberships.count() == 120
