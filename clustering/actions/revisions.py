"""What corrections have in common: they run one at a time in a series, and each increments its revision."""

from collections.abc import Iterator
from contextlib import contextmanager

from clustering.actions.base import action
from clustering.errors import InputError
from clustering.jobs.broadcast import announce_change
from clustering.models import Correction, Run, Series, User
from clustering.models.insights import invalidate
from clustering.services.runs.cluster_statistics import refresh_cluster_statistics
from clustering.storage.files import load_arrays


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


def refresh_derived(correction: Correction) -> None:
    """Brings what is derived from memberships up to date, after a correction was made, undone or redone."""
    # A job that places new tracks may have replaced the features file while this waited for the lock.
    run = Run.objects.get(corrections=correction)
    pairs = correction.changes.values_list("cluster_before", "cluster_after").distinct()
    refresh_cluster_statistics(run, load_arrays(run.features_file), {key for pair in pairs for key in pair})
    invalidate(run.insights.exclude(track=None))
