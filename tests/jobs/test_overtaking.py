"""Which jobs a quick worker takes from the long queue."""

import gzip
import io
import lzma
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from django.db import connection

from clustering import tasks
from clustering.actions.projects import create_dataset
from clustering.jobs import lifecycle, overtaking
from clustering.jobs.locks import job_lock
from tests.formats.readings import zipped
from tests.working import queue_upload

ROWS = b"id,lat,lon\n" + b"".join(b"a,52,4.%03d\n" % step for step in range(100))
# 21 MB of rows, which pack to almost nothing.
MANY_ROWS = b"id,lat,lon\n" + b"a,52.0,4.0\n" * 1_900_000


def offered(job):
    tasks.run_if_small(str(job.pk))
    job.refresh_from_db()
    return job.state


def parquet(rows):
    pl.select(lat=pl.repeat(52.0, rows), lon=4.0).write_parquet(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "make",
    [
        pytest.param(lambda: MANY_ROWS, id="plain"),
        pytest.param(lambda: gzip.compress(MANY_ROWS, 1), id="gzip"),
        pytest.param(lambda: zipped({"a.csv.xz": lzma.compress(MANY_ROWS, preset=0)}), id="xz in a zip"),
        pytest.param(lambda: zipped({f"{number}.csv": b"" for number in range(10_001)}), id="many files"),
        pytest.param(lambda: parquet(3_000_001), id="parquet"),
    ],
)
def test_a_file_that_is_large_once_unpacked_is_left_alone_and_measured_once(cast, make, monkeypatch):
    job = queue_upload(cast, make())
    assert offered(job) == "queued"
    monkeypatch.delattr(overtaking, "unpacks_within")
    assert offered(job) == "queued"


def test_small_files_are_taken_until_their_dataset_is_large(cast, monkeypatch):
    assert offered(queue_upload(cast, gzip.compress(ROWS))) == "done"
    assert offered(queue_upload(cast, gzip.compress(ROWS)[:-20])) == "failed"
    assert offered(queue_upload(cast, b"PAR1 and no more")) == "failed"
    monkeypatch.setattr(overtaking, "SMALL_TRACKS", 0)
    assert offered(queue_upload(cast, ROWS)) == "queued"


def test_a_worker_takes_one_at_a_time_and_then_calls_the_next(cast, monkeypatch):
    def another_process_could_take_one():
        with job_lock(overtaking._worker_key()) as free:
            pass
        connection.close()
        return free

    first = queue_upload(cast, ROWS)
    cast.dataset = create_dataset(cast.owner, cast.project, "Another")
    second, called = queue_upload(cast, ROWS), []
    # A thread has a connection of its own, as another process would.
    with ThreadPoolExecutor(1) as other:
        with overtaking.overtaking(first) as allowed:
            assert allowed
            assert not other.submit(another_process_could_take_one).result()
        assert other.submit(another_process_could_take_one).result()

        held = job_lock(overtaking._worker_key())
        assert other.submit(held.__enter__).result()
        assert offered(first) == "queued"
        other.submit(held.__exit__, None, None, None).result()
        other.submit(lambda: connection.close()).result()

    monkeypatch.setattr(lifecycle, "enqueue", called.append)
    assert offered(first) == "done"
    assert second in called
