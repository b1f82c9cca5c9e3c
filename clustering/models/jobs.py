from django.db import models
from django.utils import timezone

from clustering.models.access import Owned
from clustering.models.datasets import Dataset, Upload
from clustering.models.job_kinds import JobKind, JobSpec, kind_choices
from clustering.models.runs import Run


class State(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (State.QUEUED, State.RUNNING)
RETRYABLE = (State.FAILED, State.CANCELLED)


class Job(Owned):
    """Work for a worker. This row holds all of its state; a broker message carries only its id."""

    members_path = "dataset__project__members"

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="jobs")
    kind = models.CharField(max_length=10, choices=kind_choices)
    upload = models.ForeignKey(Upload, models.CASCADE, null=True, related_name="jobs")
    run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="jobs")
    schedule = models.ForeignKey("Schedule", models.SET_NULL, null=True, related_name="jobs")
    # The parameters of a split job, or whether an import's file is small.
    details = models.JSONField(default=dict)
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    # What came of it, or why it failed, as a sentence for the user.
    message = models.TextField(blank=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    # The attempts that ended with their worker's death, and whether the latest was interrupted from outside.
    crashes = models.PositiveSmallIntegerField(default=0)
    interrupted = models.BooleanField(default=False)
    queued_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(
                fields=["queued_at"], condition=models.Q(state__in=UNFINISHED), name="unfinished_jobs"
            )
        ]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} ({self.state})"

    def this_attempt(self) -> models.QuerySet["Job"]:
        """Empty once the job has ended, or another worker has taken it over."""
        return Job.objects.filter(pk=self.pk, state=State.RUNNING, started_at=self.started_at)

    @property
    def spec(self) -> JobSpec:
        return JobKind[self.kind.upper()].spec

    @property
    def is_unfinished(self) -> bool:
        return self.state in UNFINISHED

    @property
    def is_retryable(self) -> bool:
        return self.state in RETRYABLE

    @property
    def seconds(self) -> float:
        return sum(stage.seconds for stage in self.stages.all())


def output_path(stage: "Stage", filename: str) -> str:
    return f"{stage.job.dataset_id}/jobs/{stage.job_id}-{filename}"


class Stage(models.Model):
    job = models.ForeignKey(Job, models.CASCADE, related_name="stages")
    position = models.PositiveSmallIntegerField()
    name = models.CharField(max_length=20)
    title = models.CharField(max_length=50)
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    progress = models.FloatField(default=0)
    seconds = models.FloatField(default=0)
    losses = models.JSONField(default=list)
    # Kept until the job is done, for a later attempt on the same input to resume from.
    output = models.FileField(upload_to=output_path, max_length=200, blank=True)
    input_digest = models.CharField(max_length=64, blank=True)

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["job", "name"], name="one_stage_a_name")]

    def __str__(self) -> str:
        return self.title
