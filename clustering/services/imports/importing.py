"""The jobs that change a dataset's tracks: importing a file, reading it again, removing it, and cleaning anew.

All four are one piece of work. Nothing is stored before its last stage, which is a single transaction.
"""

import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from tempfile import TemporaryFile
from typing import IO, Any

from clustering.errors import InputError
from clustering.formats.loading import Reading, read_file, read_with_what_fits
from clustering.formats.options import GENERAL_OPTIONS, QuestionError, ReadOptions
from clustering.jobs.context import JobContext, JobStoppedError
from clustering.jobs.locks import is_locked_by_worker, job_lock
from clustering.models import Dataset, Job, RawPositions, Track, Upload
from clustering.models.job_kinds import TRACK_KINDS
from clustering.models.jobs import State
from clustering.models.tracks import TrackChange
from clustering.services.imports.rebuilding import PendingRows, TrackRebuild
from clustering.services.imports.track_store import (
    compress_quickly,
    delete_tracks,
    name_objects_apart,
    replace_tracks,
)
from clustering.storage.bulk_rows import analyse, copy_rows
from clustering.tracks.cleaning.options import CleaningOptions
from clustering.tracks.cleaning.report import ImportReport, counted
from clustering.tracks.positions import Positions

RAW_COLUMNS = {"upload_id": "uuid", "object_key": "text", "positions": "bytea", "reasons": "bytea"}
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


def _table_key(columns: Sequence[str]) -> str:
    return json.dumps(sorted(columns))


class _Change:
    def __init__(self, context: JobContext) -> None:
        self.context = context
        self.asked = TrackChange.objects.get(job=context.job)
        self.dataset = Dataset.objects.get(pk=context.job.dataset_id)
        self.upload = Upload.objects.filter(jobs=context.job).first()
        self.cleaning = CleaningOptions(**self.dataset.cleaning_options | self.asked.cleaning_options)
        self.notes: list[str] = []
        self.answers: dict[str, Any] = {}
        # The dataset's remembered read options that a new upload is read with.
        self.inherited: dict[str, Any] = {}
        self.table_answers: dict[str, dict[str, Any]] = {}

    def make(self) -> None:
        # Batches are built first and spooled to disk, because progress inside the transaction would be invisible.
        with TemporaryFile(prefix="trajsite-") as spool:
            rebuild = self._prepare(spool)
            self.context.finish("store", partial(self._store, PendingRows.read_all(spool), rebuild))

    def _prepare(self, spool: IO[bytes]) -> TrackRebuild:
        positions = Positions.join([])
        if self.upload:
            with self.context.stage("read") as progress:
                positions = self._read(self.upload, progress).positions
        with self.context.stage("clean") as progress:
            rebuild = TrackRebuild(
                self.dataset,
                self.upload or self.asked.removed,
                positions,
                # With neither a file to read nor one to remove, someone has asked for the cleaning itself.
                everything=not (self.upload or self.asked.removed)
                or self.cleaning != CleaningOptions(**self.dataset.cleaning_options),
            )
            for batch in rebuild.batches(self.cleaning, progress):
                batch.write(spool)
            if self.upload:
                rebuild.reports[self.upload.pk].notes = self.notes
            if rebuild.reports and not rebuild.track_count and not self.asked.removed:
                self._refuse_to_leave_no_tracks(rebuild)
        return rebuild

    def _read(self, upload: Upload, progress: Callable[[float], None]) -> Reading:
        """Reads the file, and notes on `upload` how; that is saved with the result."""
        given = self.asked.read_options
        before = upload.starting_read_options()
        optional = ReadOptions.model_fields.keys() - (() if self.asked.previewed else given)
        this = Upload.objects.filter(pk=upload.pk)
        # A failed first import keeps its options, so that each retry adds to them.
        tried = {} if upload.imported else {"read_options": upload.read_options | given, "report": None}
        this.update(question=None, **tried)
        self.answers = tried.get("read_options") or given
        if not (upload.imported or self.asked.previewed):
            # With no preview to check them, column options remembered from other tables are not safe to apply.
            before = {
                name: before[name] for name in before if name in GENERAL_OPTIONS or name in self.answers
            }
        if not upload.imported:
            self.inherited = {name: value for name, value in before.items() if name not in self.answers}
        try:
            with upload.local_path() as path:
                read = partial(read_file, path, upload.file_name, progress=progress, recall=self._recall)
                reading, options = read_with_what_fits(read, ReadOptions(**before | given), optional)
        except QuestionError as error:
            this.update(question={"text": error.question, "option": error.option, "choices": error.choices})
            raise self._failure(
                error.question if self.asked.previewed else error.naming(error.option)
            ) from None
        except InputError as error:
            raise self._failure(str(error)) from None
        used = options.model_dump(exclude_defaults=True)
        upload.read_options = dict(used)
        described = {name: value for name, value in used.items() if name not in GENERAL_OPTIONS}
        for columns in (one.available_columns for one in reading.understood if one.adjustable):
            recalled = self._recall(columns)
            upload.read_options |= recalled
            self.table_answers[_table_key(columns)] = {**recalled, **described}
        upload.understood = [one.model_dump(mode="json") for one in reading.understood]
        self.inherited = {
            name: value for name, value in self.inherited.items() if name in upload.read_options
        }
        self.notes = reading.notes() + self._inheritance()
        return reading

    def _recall(self, columns: Sequence[str]) -> Mapping[str, Any]:
        # Recall nothing after a preview, which showed the options that apply, or on a reimport, which has its own.
        if self.asked.previewed or (self.upload and self.upload.imported):
            return {}
        earlier = self.dataset.table_answers.get(_table_key(columns), {})
        recalled = {name: value for name, value in earlier.items() if name not in self.answers}
        self.inherited |= recalled
        return recalled

    def _inheritance(self) -> list[str]:
        listed = ", ".join(f"{name} {value}" for name, value in self.inherited.items())
        return [f"Read with the dataset's earlier answers: {listed}."] if listed else []

    def _failure(self, reason: str) -> InputError:
        return InputError(" ".join([reason, *self._inheritance()]))

    def _refuse_to_leave_no_tracks(self, rebuild: TrackRebuild) -> None:
        keys = self.dataset.tracks.current().values_list("object_key", flat=True)
        if any(key not in rebuild.sizes for key in keys):
            return
        report = ImportReport.total(list(rebuild.reports.values()))
        if self.upload and not self.upload.imported:
            self.upload.report = report.model_dump(mode="json")
            self.upload.save(update_fields=["report", "understood"])
            raise self._failure(f"There are no tracks in {self.upload.name}. {report.summary()}")
        raise InputError(f"These settings would leave no tracks, so nothing was changed. {report.summary()}")

    def _store(self, batches: Iterator[PendingRows], rebuild: TrackRebuild) -> str:
        dataset, upload, reports = self.dataset, self.upload, rebuild.reports
        compress_quickly()
        if upload:
            upload.raw_positions.all().delete()
        added = retired = 0
        for batch in batches:
            _stop_if_cancelled(self.context.job)
            if upload:
                copy_rows(RawPositions, RAW_COLUMNS, ((upload.pk, *part) for part in batch.new_parts))
            recounted = [RawPositions(pk=pk, reasons=reasons) for pk, reasons in batch.new_reasons.items()]
            RawPositions.objects.bulk_update(recounted, ["reasons"], batch_size=200)
            fresh, gone = replace_tracks(dataset, batch.keys, batch.tracks)
            added, retired = added + fresh, retired + gone
        analyse(Track, added)
        name_objects_apart(dataset)
        for other in dataset.uploads.filter(pk__in=reports):
            is_read = other == upload
            notes = self.notes if is_read else (other.report or {}).get("notes", [])
            other.report = reports[other.pk].model_dump(mode="json") | {"notes": notes}
            other.cleaning_options = self.cleaning.model_dump(exclude_defaults=True)
            other.save(update_fields=["report", "cleaning_options"])
        for key, habits in rebuild.learned.items():
            dataset.uploads.filter(pk=key).update(
                habits=habits.model_dump(mode="json", exclude_defaults=True)
            )
        remembered = ReadOptions(**dataset.read_options | self.answers)
        dataset.read_options = remembered.model_dump(exclude_defaults=True)
        dataset.cleaning_options = self.cleaning.model_dump(exclude_defaults=True)
        tables = dataset.table_answers | self.table_answers
        dataset.table_answers = {key: answers for key, answers in tables.items() if answers}
        dataset.save(update_fields=["read_options", "table_answers", "cleaning_options"])

        effect = f"The dataset gained {counted(added, 'track')} and lost {retired:,}."
        if removed := self.asked.removed:
            delete_tracks(dataset.pk, Track.objects.from_upload(removed))
            removed.delete()
            return f"Removed {removed.name}. {effect}"
        if not upload:
            return effect if added or retired else "No track changed."
        report, upload.imported = reports[upload.pk], True
        upload.save(update_fields=["imported", "read_options", "understood"])
        if report.repeats_the_dataset and not (added or retired):
            return f"Nothing was added: the dataset already has these positions. {report.summary()}"
        return f"{report.summary()} {effect}" if retired else report.summary()
