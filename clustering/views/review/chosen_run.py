"""Which of a dataset's runs a page shows."""

from uuid import UUID

from django.db.models import Q, QuerySet
from django.http import Http404, QueryDict

from clustering.models import Dataset, Run, User


def default_first(runs: QuerySet[Run], user: User) -> QuerySet[Run]:
    """The finished ones, newest first. A filtered one comes last for all but its author."""
    is_for_all = Q(series__track_filter={}) | Q(author=user, author__isnull=False)
    return runs.exclude(published_at=None).alias(is_for_all=is_for_all).order_by("-is_for_all", "-created_at")


def _runs(user: User, dataset: Dataset) -> QuerySet[Run]:
    return default_first(Run.objects.filter(series__dataset=dataset), user).select_related("series__dataset")


def _named(runs: QuerySet[Run], key: str | None, field: str = "pk") -> Run | None:
    try:
        return runs.filter(**{field: UUID(key)}).first() if key else None
    except ValueError:
        return None


def chosen_run(user: User, dataset: Dataset, wanted: str | None) -> Run | None:
    """The finished run with that key, or the default if none is given."""
    if not wanted:
        return _runs(user, dataset).first()
    if run := _named(_runs(user, dataset), wanted):
        return run
    raise Http404


def run_to_show(user: User, dataset: Dataset, query: QueryDict) -> tuple[Run | None, bool]:
    """The `awaited` run once it has finished, or else the `run`. Also says whether that one is gone.

    Links outlive the runs that a schedule prunes, and then lead to the newest of their `series`.
    """
    runs = _runs(user, dataset)
    if run := _named(runs, query.get("awaited")) or _named(runs, query.get("run")):
        return run, False
    return _named(runs, query.get("series"), "series") or runs.first(), bool(query.get("run"))
