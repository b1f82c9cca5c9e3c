"""What corrections have in common: they run one at a time in a series, and each increments its revision."""

from collections.abc import Iterator
from contextlib import contextmanager

from clustering.actions.base import action
from clustering.errors import InputError
from clustering.jobs.broadcast import announce_change
from clustering.models import Correction, Run, Series, User
from clustering.services.corrections.applying import bring_up_to_date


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


def show_everywhere(correction: Correction, *runs: Run | None) -> int:
    """Applies the log to some runs and to the current one, after a correction was made, undone or redone.

    Returns the horizon of the first. Other runs stay as they were until someone edits them.
    """
    current = Series.objects.get(pk=correction.series_id).current_run
    return bring_up_to_date(
        run for run in (*runs, current) if run and run.first_number == correction.first_number
    )
