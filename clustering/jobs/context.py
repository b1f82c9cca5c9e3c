"""What a running job uses to report its stages, save their outputs and commit its result."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.db import transaction
from django.utils import timezone

from clustering.engine.archive import Arrays
from clustering.engine.stages import Progress, StageRunner
from clustering.jobs.broadcast import announce
from clustering.models import Job, SharedWork, Stage
from clustering.models.jobs import State
from clustering.storage.files import discard, load_arrays, save_arrays

REPORT_EVERY_S = 0.25


class JobStoppedError(Exception):
    """The job was cancelled, deleted or taken over while it ran."""


class JobContext:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.stages = {stage.name: stage for stage in job.stages.all()}

    @contextmanager
    def stage(self, name: str) -> Iterator[Progress]:
        """Marks a stage as running, then as done. Reporting progress also checks for cancellation."""
        stage, start = self.stages[name], time.perf_counter()
        losses: list[float] = []
        reported = start

        def save(state: State, fraction: float) -> None:
            self._update(
                stage, state=state, progress=fraction, losses=losses, seconds=time.perf_counter() - start
            )

        def report(fraction: float, loss: float | None = None) -> None:
            nonlocal reported
            if loss is not None:
                losses.append(loss)
            if time.perf_counter() - reported >= REPORT_EVERY_S:
                save(State.RUNNING, fraction)
                reported = time.perf_counter()

        save(State.RUNNING, 0)
        yield report
        save(State.DONE, 1)

    def resumable(self, input_digest: str) -> StageRunner:
        """Runs stages and saves their outputs, or reloads what an attempt on the same input saved."""

        def run_stage(name: str, work: Callable[[Progress], Arrays]) -> Arrays:
            stage = self.stages[name]
            if stage.state == State.DONE and stage.output and stage.input_digest == input_digest:
                return load_arrays(stage.output)
            with self.stage(name) as progress:
                arrays = work(progress)
                with transaction.atomic():
                    save_arrays(stage.output, name, arrays)
                    self._update(stage, output=stage.output.name, input_digest=input_digest)
            return arrays

        return run_stage

    def finish(self, name: str, store: Callable[[], str]) -> None:
        """Runs the last stage, which stores the result and returns a sentence about it.

        The result and the job's `done` are one transaction, so a result is stored once or not at all.
        """
        start = time.perf_counter()
        self._update(self.stages[name], state=State.RUNNING, progress=0)
        with transaction.atomic():
            message = store()
            self._update(self.stages[name], state=State.DONE, progress=1, seconds=time.perf_counter() - start)
            Job.objects.filter(pk=self.job.pk).update(
                state=State.DONE, message=message, finished_at=timezone.now()
            )
            Stage.objects.filter(job=self.job).update(output="")
            SharedWork.objects.filter(job=self.job).only("pk").delete()
            for stage in self.stages.values():
                discard(stage.output.name)

    @transaction.atomic
    def _update(self, stage: Stage, **fields: Any) -> None:
        # The row lock serialises this update with a cancellation.
        if not self.job.this_attempt().select_for_update().exists():
            raise JobStoppedError
        Stage.objects.filter(pk=stage.pk).update(**fields)
        announce(self.job)
