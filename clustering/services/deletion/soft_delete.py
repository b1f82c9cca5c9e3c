"""The request's half of deleting, which costs the same at any size.

What is deleted moves to a project that has no members, so nobody can reach it. A worker then purges that project.
"""

from functools import partial

from django.db import transaction
from django.db.models import SET_NULL, ForeignObjectRel, Model, Q, QuerySet

from clustering.jobs.lifecycle import cancel_all
from clustering.models import Dataset, Deletion, Job, Notice, Project, Run, Schedule, Series, StorageCharge
from clustering.services.corrections.applying import bring_up_to_date
from clustering.services.deletion.purge import call_worker

TRASH_NAME = "Being deleted"


@transaction.atomic
def soft_delete_datasets(datasets: QuerySet[Dataset]) -> None:
    if not (keys := list(datasets.values_list("pk", flat=True))):
        return
    Dataset.objects.filter(pk__in=keys).update(project=_trash_project())
    Schedule.objects.filter(dataset__in=keys).delete()
    cancel_all(Job.objects.filter(dataset__in=keys))
    Notice.objects.filter(dataset__in=keys).delete()
    StorageCharge.objects.filter(Q(upload__dataset__in=keys) | Q(run__series__dataset__in=keys)).delete()


@transaction.atomic
def soft_delete_run(run: Run) -> None:
    """The series' newest remaining run becomes current. If this was its only run, the series is deleted too."""
    # Publishing and corrections hold the same lock.
    series = Series.objects.select_for_update(no_key=True).filter(pk=run.series_id).first()
    this = Run.objects.filter(pk=run.pk, series=series)
    if series is None or not this.exists():
        return
    trash = Dataset.objects.create(project=_trash_project(), name=TRASH_NAME)
    cancel_all(run.jobs.all())
    _drop_references(run.jobs.all())
    run.jobs.update(dataset=trash, schedule=None)
    _drop_references(this)
    StorageCharge.objects.filter(run=run).delete()
    if series.runs.count() == 1:
        Series.objects.filter(pk=series.pk).update(dataset=trash)
        return
    apart = Series.objects.create(dataset=trash)
    this.update(series=apart)
    series.current_run = series.runs.exclude(published_at=None).order_by("created_at").last()
    series.save(update_fields=["current_run"])
    if not series.runs.filter(first_number=run.first_number).exists():
        for log in (series.corrections, series.sightings):
            log.filter(first_number=run.first_number).delete()
    # The run that takes over may lack corrections that were made since.
    if (
        (current := series.current_run)
        and current.created_at < run.created_at
        and current.log_revision < series.revision
    ):
        bring_up_to_date(current.pk)


def _trash_project() -> Project:
    deletion = Deletion.objects.create(project=Project.objects.create(name=TRASH_NAME))
    transaction.on_commit(partial(call_worker, deletion.pk))
    return deletion.project


def _drop_references(rows: QuerySet[Model]) -> None:
    """Clears the SET_NULL foreign keys to these rows now, so that no page links to them before the purge."""
    for relation in rows.model._meta.get_fields(include_hidden=True):
        if isinstance(relation, ForeignObjectRel) and relation.on_delete is SET_NULL:
            field = relation.field
            field.model._base_manager.filter(**{f"{field.name}__in": rows}).update(**{field.name: None})
