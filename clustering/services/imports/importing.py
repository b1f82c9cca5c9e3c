"""The jobs that change a dataset's tracks: importing a file, reading it again, removing it, and cleaning anew.

All four are one piece of work. Nothing is stored before its last stage, which is a single transaction.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from clustering.errors import InputError
from clustering.formats.loading import Reading, ask_before_losing_most, read_file, read_with_what_fits
from clustering.formats.options import QuestionError, ReadOptions
from clustering.jobs.context import JobContext, JobStoppedError
from clustering.jobs.locks import is_locked_by_worker, job_lock
from clustering.models import Dataset, Job, RawPositions, Track, Upload
from clustering.models.job_kinds import TRACK_KINDS
from clustering.models.jobs import State
from clustering.models.tracks import TrackChange
from clustering.services.imports.guessing import guess_display
from clustering.services.imports.object_names import name_apart, rename_objects_of
from clustering.services.imports.pending_rows import PendingRows
from clustering.services.imports.rebuilding import TrackRebuild
from clustering.services.imports.regrouping import record_families
from clustering.services.imports.track_store import (
    Replacement,
    compress_quickly,
    delete_tracks,
    replace_tracks,
)
from clustering.services.stored_models import forget_upload
from clustering.storage.bulk_rows import analyse, copy_rows
from clustering.tracks.cleaning.options import CleaningOptions
from clustering.tracks.cleaning.report import ImportReport
from clustering.tracks.positions import Positions
from clustering.units import counted

RAW_COLUMNS = {
    "dataset_id": "uuid",
    "upload_id": "uuid",
    "object_key": "text",
    "plain_key": "text",
    "positions": "bytea",
    "reasons": "bytea",
    "since": "float8",
    "until": "float8",
}
WAIT_S = 0.5


def change_tracks(context: JobContext) -> None:
    job = context.job
    while True:
        # The lock is needed because jobs queued in the same instant may each start as the first. A removal
        # also waits for running runs, which could not publish tracks that it had deleted.
        with job_lock(job.dataset_id) as alone:
            if alone and not (job.track_change.removed_id and _is_clustering(job)):
                _Change(context).make()
                return
        _stop_if_cancelled(job)
        time.sleep(WAIT_S)


def _is_clustering(job: Job) -> bool:
    running = Job.objects.filter(dataset=job.dataset_id, state=State.RUNNING)
    return any(is_locked_by_worker(other.pk) for other in running.exclude(kind__in=TRACK_KINDS))


def _stop_if_cancelled(job: Job) -> None:
    if not Job.objects.filter(pk=job.pk, state=State.RUNNING).exists():
        raise JobStoppedError


class _Change:
    def __init__(self, context: JobContext) -> None:
        self.context = context
        self.asked = asked = TrackChange.objects.get(job=context.job)
        self.dataset = dataset = Dataset.objects.get(pk=context.job.dataset_id)
        self.upload = upload = Upload.objects.filter(jobs=context.job).first()
        before = dataset.cleaning_options
        # The cleaning options that came with an upload go with it.
        answers = [each for each in dataset.cleaning_answers if each["upload"] != str(asked.removed_id)]
        given = {"upload": upload and str(upload.pk), "options": asked.cleaning_options}
        dataset.cleaning_answers = answers + [given] * bool(asked.cleaning_options)
        self.cleaning = CleaningOptions(**dataset.cleaning_options)
        # With neither a file to read nor one to remove, someone has asked for the cleaning itself.
        self.everything = not (upload or asked.removed_id) or dataset.cleaning_options != before

    def make(self) -> None:
        # Batches are built first and spooled to disk, because progress inside the transaction would be invisible.
        with TemporaryFile(prefix="trajsite-") as spool:
            with self._noting_questions():
                rebuild = self._prepare(spool)
            self.context.finish("store", partial(self._store, PendingRows.read_all(spool), rebuild))

    @contextmanager
    def _noting_questions(self) -> Iterator[None]:
        try:
            yield
        except QuestionError as error:
            question = {"text": error.question, "option": error.option, "choices": error.choices}
            Upload.objects.filter(jobs=self.context.job).update(question=question)
            raise InputError(error.question if self.asked.previewed else error.naming(error.option)) from None

    def _prepare(self, spool: IO[bytes]) -> TrackRebuild:
        upload, reading = self.upload, Reading(Positions.join([]), [], [])
        if upload:
            with self.context.stage("read") as progress:
                reading = self._read(upload, progress)
        with self.context.stage("clean") as progress:
            changed = upload.pk if upload else self.asked.removed_id
            rebuild = TrackRebuild(
                self.dataset, self.cleaning, changed, reading.positions, everything=self.everything
            )
            for batch in rebuild.batches(progress):
                batch.pending().write(spool)
            if upload:
                report = rebuild.reports[upload.pk]
                report.notes, report.passed_over = reading.notes(), reading.passed_over
                # A feed that has been accepted is not held up by one bad day.
                if not self.dataset.uploads.filter(imported=True).exists():
                    ask_before_losing_most(report, self.cleaning)
            if rebuild.reports and not rebuild.taken_count and not self.asked.removed:
                self._refuse_to_leave_no_tracks(rebuild)
        return rebuild

    def _read(self, upload: Upload, progress: Callable[[float], None]) -> Reading:
        """Reads the file, and notes on `upload` how; that is saved with the result."""
        given, asked = self.asked.read_options, self.asked
        # A failed first import keeps its options, so that each retry adds to them.
        tried = {} if upload.imported else {"read_options": upload.read_options | given, "report": None}
        Upload.objects.filter(pk=upload.pk).update(question=None, **tried)
        optional = ReadOptions.model_fields.keys() - (() if asked.previewed else given)
        with upload.local_path() as path:
            recall = self.dataset.recall(upload)
            read = partial(
                read_file, path, upload.file_name, progress=progress, recall=recall, shared=asked.shared
            )
            reading, _ = read_with_what_fits(read, ReadOptions(**upload.read_options | given), optional)
        first, *others = (one.answers for one in reading.understood)
        upload.read_options = {
            name: value for name, value in first.items() if all(each.get(name) == value for each in others)
        }
        upload.understood = [one.model_dump(mode="json") for one in reading.understood]
        return reading

    def _refuse_to_leave_no_tracks(self, rebuild: TrackRebuild) -> None:
        if self.dataset.tracks.current()[rebuild.replaced_count :].exists():
            return
        report = ImportReport.total(list(rebuild.reports.values()))
        if self.upload and not self.upload.imported:
            self.upload.report = report.model_dump(mode="json")
            self.upload.save(update_fields=["report", "understood"])
            raise InputError(f"There are no tracks in {self.upload.name}. {report.summary()}")
        raise InputError(f"These settings would leave no tracks, so nothing was changed. {report.summary()}")

    def _store(self, batches: Iterator[PendingRows], rebuild: TrackRebuild) -> str:
        dataset, upload = self.dataset, self.upload
        compress_quickly()
        if upload:
            upload.raw_positions.all().delete()
        RawPositions.objects.filter(
            pk__in=[part.pk for part in rebuild.regrouping.before if part.pk]
        ).delete()
        counts = np.zeros(3, int)
        for batch in batches:
            _stop_if_cancelled(self.context.job)
            copy_rows(RawPositions, RAW_COLUMNS, ((dataset.pk, *part) for part in batch.new_parts))
            recounted = [RawPositions(pk=pk, reasons=reasons) for pk, reasons in batch.new_reasons.items()]
            RawPositions.objects.bulk_update(recounted, ["reasons"], batch_size=200)
            amended = [Track(pk=pk, attributes=attributes) for pk, attributes in batch.new_attributes.items()]
            Track.objects.bulk_update(amended, ["attributes"], batch_size=200)
            counts += replace_tracks(dataset, batch.replaced, batch.tracks, rebuild.kin)
        replacement = Replacement(*counts.tolist())
        # The planner's statistics matter while a dataset grows by leaps, and cost more than a small import.
        if not dataset.tracks.order_by("object_key").values_list("pk")[10 * replacement.added :][:1]:
            analyse(Track, replacement.added)
        if self.asked.removed:
            name_apart(dataset.pk, rename_objects_of(self.asked.removed))
        self._store_reports(rebuild)
        record_families(dataset, rebuild.regrouping.families)
        dataset.save(update_fields=["cleaning_answers", "kin"])
        if removed := self.asked.removed:
            delete_tracks(dataset.pk, Track.objects.from_upload(removed))
            forget_upload(removed)
            removed.delete()
        message = self._message(rebuild, replacement)
        if upload:
            guess_display(dataset, upload)
            upload.imported = True
            upload.save(update_fields=["imported", "read_options", "understood"])
        return message

    def _store_reports(self, rebuild: TrackRebuild) -> None:
        for upload in self.dataset.uploads.filter(pk__in=rebuild.reports):
            report = rebuild.reports[upload.pk]
            if upload != self.upload and (earlier := upload.import_report):
                report.notes, report.passed_over = earlier.notes, earlier.passed_over
            upload.report, upload.cleaning_options = (
                report.model_dump(mode="json"),
                self.dataset.cleaning_options,
            )
            upload.save(update_fields=["report", "cleaning_options"])
        for key, habits in rebuild.learned.items():
            self.dataset.uploads.filter(pk=key).update(
                habits=habits.model_dump(mode="json", exclude_defaults=True)
            )

    def _message(self, rebuild: TrackRebuild, replacement: Replacement) -> str:
        added, retired, continued = replacement
        effect = f"The dataset gained {counted(added, 'track')} and lost {retired:,}."
        if removed := self.asked.removed:
            return f"Removed {removed.name}. {effect}"
        if not self.upload:
            return effect if added or retired else "No track changed."
        report = rebuild.reports[self.upload.pk]
        if report.repeats_the_dataset and not (added or retired):
            return f"Nothing was added: the dataset already has these positions. {report.summary()}"
        if continued == retired and not (self.upload.imported or self.everything):
            effect = f"It continued {counted(continued, 'trip')}."
        return f"{report.summary()} {effect}" if retired else report.summary()
