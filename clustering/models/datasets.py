from collections.abc import Iterator
from contextlib import contextmanager
from datetime import tzinfo
from pathlib import Path
from shutil import copyfileobj
from tempfile import NamedTemporaryFile
from typing import Any

from django.conf import settings
from django.core.files.storage import FileSystemStorage
from django.db import models
from django.db.models.signals import post_delete
from django.dispatch import receiver

from clustering.formats.options import Recall, layout_key
from clustering.models.access import NAME_LENGTH, Owned
from clustering.models.projects import Project
from clustering.storage.files import discard
from clustering.time_zones import as_tzinfo
from clustering.tracks.cleaning.options import CleaningOptions
from clustering.tracks.cleaning.report import ImportReport
from clustering.tracks.positions import LOCAL
from clustering.units import METRIC, UNITS, Units


class Dataset(Owned):
    members_path = "project__members"

    project = models.ForeignKey(Project, models.CASCADE, related_name="datasets")
    name = models.CharField(max_length=NAME_LENGTH)
    # The cleaning `options` that people gave, in order, each with the id of the `upload` that it came with, or None.
    cleaning_answers = models.JSONField(default=list)
    # Its objects' `Kin`, by which corrections follow the tracks of one that merges or parts.
    kin = models.JSONField(default=dict)
    # Made to hold a preview, and deleted with it unless something is imported.
    provisional = models.BooleanField(default=False)
    # What pages show. Both are empty until someone chooses, or the first import guesses.
    units = models.CharField(max_length=10, blank=True)
    time_zone = models.CharField(max_length=64, blank=True)

    def __str__(self) -> str:
        return self.name

    def family_of(self, object_key: str) -> list[str]:
        return [key for key, head in self.kin.items() if head == self.kin.get(object_key)] or [object_key]

    @property
    def shown_units(self) -> Units:
        return UNITS.get(self.units, METRIC)

    @property
    def zone(self) -> tzinfo:
        return as_tzinfo(self.time_zone or "UTC")

    @property
    def cleaning_options(self) -> dict[str, Any]:
        """Those that its tracks were built with, where they differ from the defaults."""
        given = {name: value for answer in self.cleaning_answers for name, value in answer["options"].items()}
        return CleaningOptions(**given).model_dump(exclude_defaults=True)

    @property
    def read_options(self) -> dict[str, Any]:
        """Those that its newest upload was read with."""
        return self.uploads.filter(imported=True).values_list("read_options", flat=True).last() or {}

    def recall(self, upload: "Upload | None" = None) -> Recall:
        """By layout, the answers that its remaining uploads were given. One that is read again has its own."""
        uploads, is_again = self.uploads.filter(imported=True), bool(upload and upload.imported)
        recall: dict[str, dict[str, Any]] = {}
        for tables in (uploads.filter(pk=upload.pk) if upload and is_again else uploads).values_list(
            "understood", flat=True
        ):
            for table in tables:
                earlier = recall.get(
                    key := layout_key(table["format"], table["available_columns"], table["adjustable"]), {}
                )
                inherited = () if is_again else table["inherited"]
                given = {name: value for name, value in table["answers"].items() if name not in inherited}
                recall[key] = given | {name: earlier[name] for name in inherited if name in earlier}
        return recall


def upload_path(upload: "Upload", filename: str) -> str:
    # The user's file name is only ever shown; it never becomes a path.
    return f"{upload.dataset_id}/uploads/{upload.pk}"


class Upload(Owned):
    """A file exactly as it was given, with how to read it and what came of that."""

    members_path = "dataset__project__members"

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="uploads")
    name = models.CharField(max_length=255)
    # Readers take ids and hints from the name that the file came with, so renaming leaves this alone.
    file_name = models.CharField(max_length=255)
    file = models.FileField(upload_to=upload_path)
    # Set until this person has looked at the preview and asked for the import.
    previewer = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+")
    # Whether its positions are in the dataset. A failed import may leave a report or a question all the same.
    imported = models.BooleanField(default=False)
    read_options = models.JSONField(default=dict)
    # The dataset's cleaning options at the time that the report was computed.
    cleaning_options = models.JSONField(default=dict)
    # What cleaning learned when its positions came: a `Habits`.
    habits = models.JSONField(default=dict)
    understood = models.JSONField(default=list)
    report = models.JSONField(null=True)
    question = models.JSONField(null=True)

    class Meta:
        ordering = ["created_at", "pk"]

    def __str__(self) -> str:
        return self.name

    @property
    def import_report(self) -> ImportReport | None:
        return ImportReport.model_validate(self.report) if self.report else None

    @contextmanager
    def local_path(self) -> Iterator[Path]:
        """The readers need a local file, and the storage may be remote."""
        if isinstance(self.file.storage, FileSystemStorage):
            yield Path(self.file.path)
            return
        with self.file.open("rb") as stored, NamedTemporaryFile(prefix="trajsite-") as local:
            copyfileobj(stored, local)
            local.flush()
            yield Path(local.name)


@receiver(post_delete, sender=Upload)
def _delete_file(instance: Upload, **_: Any) -> None:
    discard(instance.file.name)


class RawPositions(models.Model):
    """One object's positions from one upload, before cleaning. Tracks are derived from these."""

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="raw_positions")
    # The upload's, repeated for the index. Deleting the uploads deletes these rows.
    dataset = models.ForeignKey(
        Dataset, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False
    )
    # Identifies the object: its id, or a hash of its positions where the file gives it no real id.
    object_key = models.TextField()
    # The id's plain spelling, where it is stored in another.
    plain_key = models.TextField(db_default="")
    positions = models.BinaryField()
    # Each row's `Reason`, a byte each, as the upload's report counts them.
    reasons = models.BinaryField()
    # The `Period` of its valid rows.
    since = models.FloatField()
    until = models.FloatField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["upload", "object_key"], name="one_row_for_an_object")]
        indexes = [
            models.Index(
                fields=["dataset", "object_key", "until"], include=["since"], name="positions_by_time"
            ),
            models.Index(
                fields=["dataset", "until"],
                include=["id", "since"],
                condition=models.Q(object_key__startswith=LOCAL),
                name="positions_with_no_id",
            ),
            models.Index(
                fields=["dataset", "plain_key", "id"],
                condition=models.Q(plain_key__gt=""),
                name="positions_oddly_spelled",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.object_key} in {self.upload}"
