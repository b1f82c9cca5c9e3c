"""Which account each job, upload and run counts against."""

from contextlib import suppress
from functools import partial

from django.db import models, transaction
from django.db.models import OuterRef, Q, Subquery, Sum
from django.db.models.functions import Length

from clustering.models.accounts import User
from clustering.models.datasets import Upload
from clustering.models.jobs import Job, Stage
from clustering.models.runs import Run

# Positions are stored as they were read, and again as tracks.
COPIES_OF_A_POSITION = 2
# A membership's row, its index entries and its part of the snapshot.
MEMBERSHIP_BYTES = 400


class JobCharge(models.Model):
    job = models.OneToOneField(Job, models.CASCADE, primary_key=True, related_name="charge")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")

    def __str__(self) -> str:
        return f"{self.job} of {self.user}"


class StorageCharge(models.Model):
    """An upload or a run. It counts against whoever made it until it is deleted."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    upload = models.OneToOneField(Upload, models.CASCADE, null=True, related_name="charge")
    run = models.OneToOneField(Run, models.CASCADE, null=True, related_name="charge")
    file_bytes = models.PositiveBigIntegerField(default=0)
    # The size of the data that jobs derived from it, as of the job that ended at `measured_after`.
    derived_bytes = models.PositiveBigIntegerField(default=0)
    measured_after = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"{self.upload or self.run} of {self.user}"

    @classmethod
    def total(cls, user: User) -> int:
        """In bytes. Only what a job has worked on since the last time is measured again."""
        jobs = Job.objects.filter(Q(upload=OuterRef("upload")) | Q(run=OuterRef("run")))
        last_end = jobs.exclude(finished_at=None).order_by("-finished_at").values("finished_at")[:1]
        total = 0
        for charge in cls.objects.filter(user=user).annotate(last_end=Subquery(last_end)):
            if charge.last_end != charge.measured_after:
                charge.derived_bytes = charge._measure()
                measured = {"derived_bytes": charge.derived_bytes, "measured_after": charge.last_end}
                # Locking the row now could deadlock with someone who is deleting its run.
                transaction.on_commit(partial(cls.objects.filter(pk=charge.pk).update, **measured))
            total += charge.file_bytes + charge.derived_bytes
        return total

    def _measure(self) -> int:
        if self.upload_id:
            uploads = Upload.objects.filter(pk=self.upload_id)
            stored = uploads.aggregate(size=Sum(Length("raw_positions__positions"), default=0))
            return COPIES_OF_A_POSITION * int(stored["size"])
        if (run := Run.objects.filter(charge=self).first()) is None:
            return 0
        size = MEMBERSHIP_BYTES * run.size() + int(
            run.placed_features.aggregate(size=Sum(Length("arrays"), default=0))["size"]
        )
        outputs = [stage.output for stage in Stage.objects.filter(job__run=run)]
        for file in filter(None, [run.model_file, run.features_file, *outputs]):
            # A job may have just replaced the file; the size is measured again when that job ends.
            with suppress(FileNotFoundError):
                size += file.size
        return size
