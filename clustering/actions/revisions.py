"""What corrections have in common: they run one at a time in a series, and each increments its revision."""

from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from django.db.models import Q

from clustering.actions.base import action
from clustering.errors import InputError
from clustering.jobs.broadcast import announce_change
from clustering.models import Correction, Dataset, HistoryEntry, Run, Series, User


class StaleEditError(InputError):
    """The edit was made on a state that someone has changed since."""


@contextmanager
def revising(user: User, series: Series) -> Iterator[Correction]:
    """Gives an unsaved correction with the next revision. Its summary goes into the project's history."""
    with action(user, series.dataset.project, "") as entry:
        correction = Correction(series=series, user=user, revision=series.next_revision())
        yield correction
        entry.summary = correction.summary
        announce_change(series.dataset_id)


def runs_to_update(correction: Correction, *also: UUID | None) -> list[UUID]:
    """The series' current run, and some others. The rest stay as they were until someone edits them."""
    current = Series.objects.filter(pk=correction.series_id).values("current_run")
    runs = Run.objects.filter(Q(pk__in=current) | Q(pk__in=also), published_at__isnull=False)
    sharing = runs.filter(series=correction.series_id, first_number=correction.first_number)
    return list(sharing.values_list("pk", flat=True))


@contextmanager
def revising_dataset(user: User, dataset: Dataset) -> Iterator[HistoryEntry]:
    """For a change that shows in all of a dataset's results, though it is in no log."""
    with action(user, dataset.project, "") as entry:
        for series in dataset.series.order_by("pk"):
            series.next_revision()
        yield entry
        announce_change(dataset.pk)
