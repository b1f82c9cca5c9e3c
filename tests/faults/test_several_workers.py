"""Workers that share only the database, the broker and the file storage."""

import os

import numpy as np
import pytest

from clustering.actions.projects import create_dataset, create_project
from clustering.actions.runs import start_run
from clustering.engine.settings import Settings
from clustering.engine.sources import BLOCK_TRACKS, TRAINING_TRACKS
from clustering.jobs import overtaking
from clustering.models import Run
from clustering.storage.files import load_arrays
from tests.faults.outcomes import done, in_new_dataset
from tests.processes import family, kill
from tests.routes import as_csv, traffic
from tests.working import add_tracks, queue_upload

pytestmark = pytest.mark.faults

BLOCKS = 3
LOCK_HOLDER = """SELECT application_name FROM pg_stat_activity JOIN pg_locks USING (pid)
    WHERE locktype = 'advisory' AND objsubid = 1 AND wait_event = 'PgSleep'"""


def result(job):
    run = Run.objects.get(jobs=done(job))
    labels = dict(run.found.values_list("cluster", "label"))
    members = run.memberships.order_by("track").values_list(
        "track", "cohort__cluster", "firmness", "outlier_score"
    )
    stored = load_arrays(run.features_file)["features"].tobytes()
    return stored, [(track, labels[cluster], *figures) for track, cluster, *figures in members]


@pytest.mark.parametrize("storage", ["folder", "s3"], indirect=True)
def test_two_workers_share_a_run_and_match_one_worker_to_the_bit_whichever_is_killed(
    cast, gates, start_worker
):
    cores = sorted(os.sched_getaffinity(0))
    add_tracks(cast, traffic([(TRAINING_TRACKS + BLOCKS * BLOCK_TRACKS) // 5] * 5)[0])

    def start(name):
        return start_worker("long", core=cores[0 if name == "one" else -1], name=name)

    def run():
        gates.ask("DELETE FROM blocks_done")
        return start_run(cast.owner, cast.dataset, Settings(k=5), afresh=True)

    workers = {"one": start("one")}
    alone = result(run())
    assert gates.ask("SELECT worker FROM blocks_done")[:BLOCKS] == ["one"] * BLOCKS
    workers["two"] = start("two")
    # An idle quick worker would take a run of this size, so the sweep gets one only when it is needed.
    for victim in (None, "helper", "owner"):
        gates.close(cast.dataset.pk, "block")
        job = run()
        gates.wait_for(2)
        [owner] = gates.ask(LOCK_HOLDER)
        [helper] = workers.keys() - {owner}
        if name := {"helper": helper, "owner": owner}.get(victim):
            kill(family(workers[name].pid))
            gates.wait_for(1)
        gates.open()
        if victim == "owner":
            start_worker("quick", name="sweeper")
        assert result(job) == alone
        assert job.attempts == 1 + (victim == "owner")
        assert set(gates.ask("SELECT worker FROM blocks_done")) - {"sweeper"} == workers.keys() - {name}
        if victim == "helper":
            workers[name] = start(name)


def test_a_small_run_finishes_while_large_jobs_hold_every_long_worker(cast, gates, start_worker):
    random = np.random.default_rng(0)
    rows = "".join(f"{row // 50},{random.random()},{random.random()},{'x' * 1000}\n" for row in range(21_000))
    assert len(rows) > overtaking.SMALL_BYTES
    large = []
    for _ in range(3):
        each = in_new_dataset(cast)
        gates.close(each.dataset.pk, "read")
        large.append(queue_upload(each, f"id,lat,lon,remark\n{rows}".encode()))
    start_worker("long", 2, name="long")
    start_worker("quick", 2, name="quick")
    gates.wait_for(2)
    cast.owner = cast.stranger
    cast.dataset = create_dataset(cast.owner, create_project(cast.owner, "Another team"), "Small")
    queue_upload(cast, as_csv(traffic([12, 12, 12])[0]))
    assert done(start_run(cast.owner, cast.dataset, Settings(k=3))).message == "36 tracks in 3 clusters."
    assert gates.waiting() == ["long", "long"]
    assert sorted(job.refresh_from_db() or job.state for job in large) == ["queued", "running", "running"]
