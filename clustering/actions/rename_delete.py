"""Renaming and deleting projects, datasets and runs."""

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet

from clustering.actions.base import action, valid_name
from clustering.jobs.broadcast import announce_change
from clustering.models import Correction, Dataset, Project, Run, Track, Upload, User
from clustering.services.deletion.soft_delete import soft_delete_datasets, soft_delete_run
from clustering.units import counted

Subject = Project | Dataset | Run


def project_of(subject: Subject) -> Project:
    return subject if isinstance(subject, Project) else _datasets(subject).get().project


def rename(user: User, subject: Subject, name: str) -> None:
    with action(user, project_of(subject), f"Renamed {subject.name} to {name}"):
        subject.name = valid_name(name)
        subject.save(update_fields=["name"])
        _announce(subject)


def may_delete(user: User, subject: Subject) -> bool:
    if isinstance(subject, Project):
        return subject.is_owned_by(user)
    return project_of(subject).is_editable_by(user)


def what_goes(subject: Subject) -> list[str]:
    """Counts of what would be deleted with the subject, as phrases such as "3 runs"."""
    if isinstance(subject, Run):
        counts = {"track assignment": subject.size()}
        if subject.series.runs.filter(first_number=subject.first_number).count() == 1:
            counts["correction"] = Correction.of(subject).count()
        if subject.series.runs.count() == 1:
            counts["correction"] = subject.series.corrections.count()
            counts["cluster description"] = subject.series.clusters.count()
    else:
        datasets = _datasets(subject)
        counts = {
            "dataset": datasets.count() if isinstance(subject, Project) else 0,
            "uploaded file": Upload.objects.filter(dataset__in=datasets).count(),
            "track": Track.objects.filter(dataset__in=datasets).current().count(),
            "run": Run.objects.filter(series__dataset__in=datasets).count(),
            "correction": Correction.objects.filter(series__dataset__in=datasets).count(),
        }
    return [counted(count, noun) for noun, count in counts.items() if count]


def delete(user: User, subject: Subject) -> None:
    """Soft-deletes the subject, for a worker to purge. A job running on it stops at its next progress report."""
    if not may_delete(user, subject):
        who = "an owner" if isinstance(subject, Project) else "an owner or an editor"
        raise PermissionDenied(f"Only {who} can delete this.")
    if isinstance(subject, Project):
        # Its history goes too, so there is nowhere to record this.
        with transaction.atomic():
            _delete(subject)
    else:
        with action(user, project_of(subject), f"Deleted {subject.name}"):
            _delete(subject)


def _delete(subject: Subject) -> None:
    _announce(subject)
    if isinstance(subject, Run):
        soft_delete_run(subject)
    else:
        soft_delete_datasets(_datasets(subject))
    if isinstance(subject, Project):
        subject.delete()


def _datasets(subject: Subject) -> QuerySet[Dataset]:
    if isinstance(subject, Project):
        return subject.datasets.all()
    return Dataset.objects.filter(pk=subject.series.dataset_id if isinstance(subject, Run) else subject.pk)


def _announce(subject: Subject) -> None:
    for key in _datasets(subject).values_list("pk", flat=True):
        announce_change(key)
