"""Editing a cluster's name, colour, notes and approval."""

import re
from collections.abc import Iterable
from typing import Any

from django.db import transaction
from django.db.models import Max

from clustering.actions.base import valid_name
from clustering.actions.revisions import StaleEditError, revising, runs_to_update
from clustering.engine.statements.extents import encode_entries
from clustering.errors import InputError
from clustering.models import Cluster, Correction, Run, User
from clustering.services.corrections.applying import bring_up_to_date
from clustering.services.corrections.stating import name_entries

NOTES_LENGTH = 10_000


def describe_cluster(user: User, cluster: Cluster, changes: dict[str, Any], seen: int | None = None) -> None:
    """`seen` is the series' revision that the user was looking at; without it the change is always made."""
    with revising(user, cluster.series) as correction:
        cluster.refresh_from_db()
        # An empty name goes back to Trajsite's own.
        changes = (
            changes | {"name": cluster.default_name}
            if changes.get("name") == "" and cluster.auto_name
            else changes
        )
        wanted = {field: _valid(field, value) for field, value in changes.items()}
        after = {field: value for field, value in wanted.items() if value != getattr(cluster, field)}
        correction.summary = "; ".join(_phrase(cluster, *change) for change in after.items())
        if not after:
            return
        if stale := [field for field in after if seen is not None and cluster.revisions.get(field, 0) > seen]:
            now = " ".join(f"{field.capitalize()}: “{getattr(cluster, field)}”." for field in stale)
            raise StaleEditError(f"Someone has just changed this cluster, so your edit was not saved. {now}")
        correction.kind, correction.cluster, correction.after = Correction.Kind.DESCRIBE, cluster, after
        correction.before = {field: getattr(cluster, field) for field in after}
        if run := _showing_run(cluster):
            correction.run, correction.first_number = run, run.first_number
            correction.entries = encode_entries(name_entries(run, cluster))
        else:
            begun = cluster.series.runs.filter(first_number__lte=cluster.number, published_at__isnull=False)
            correction.first_number = begun.aggregate(number=Max("first_number", default=1))["number"]
        # Trajsite's own name is logged as none, since a place in it may be renamed before an undo.
        correction.before, correction.after = (
            each | {"name": None} if each.get("name") == cluster.default_name else each
            for each in (correction.before, after)
        )
        correction.append()
        Cluster.objects.filter(pk=cluster.pk).update(**cluster.revised(after, correction.revision))
        cluster.refresh_from_db()
        # A description cannot move anything in the run that it was given in.
        for key in set(runs_to_update(correction)) - {run and run.pk}:
            bring_up_to_date(key)


@transaction.atomic
def approve_clusters(user: User, clusters: Iterable[Cluster]) -> None:
    """All or none. Each approval is a correction of its own, which can be undone alone."""
    for cluster in clusters:
        describe_cluster(user, cluster, {"approved": True})


@transaction.atomic
def add_notes(user: User, cluster: Cluster, notes: str) -> None:
    """After those that it has, whoever wrote them and whenever."""
    cluster.series.next_revision()
    cluster.refresh_from_db()
    describe_cluster(user, cluster, {"notes": f"{cluster.notes}\n\n{notes}"})


def _showing_run(cluster: Cluster) -> Run | None:
    """The newest run in which the cluster has tracks."""
    return cluster.series.runs.filter(found__cluster=cluster, found__size__gt=0).order_by("created_at").last()


def _valid(field: str, value: Any) -> Any:
    match field:
        case "name":
            return valid_name(value)
        case "colour" if not re.fullmatch("#[0-9a-fA-F]{6}", value):
            raise InputError("A colour is written like #0072b2.")
        case "colour":
            return value.lower()
        case "notes" if len(value) > NOTES_LENGTH or "\0" in value:
            raise InputError(f"Notes can have {NOTES_LENGTH:,} characters at most, and no NUL character.")
        case "notes":
            return value.replace("\r\n", "\n").strip()
    return value


def _phrase(cluster: Cluster, field: str, value: object) -> str:
    return {
        "name": f"Renamed {cluster} to {value}",
        "colour": f"Recoloured {cluster}",
        "notes": f"Edited the notes of {cluster}",
        "approved": f"Approved {cluster}" if value else f"Withdrew the approval of {cluster}",
    }[field]
