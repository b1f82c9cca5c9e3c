"""The review's edits. Each answers with a sentence about what it did, which the page shows."""

from typing import Annotated, Literal
from uuid import UUID

import numpy as np
from django.http import JsonResponse
from pydantic import BaseModel, Field, ValidationError

from clustering.actions.base import require_editor
from clustering.actions.clusters import add_notes, approve_clusters, describe_cluster
from clustering.actions.corrections import judge_tracks, merge_clusters, move_tracks, start_split
from clustering.actions.undo import set_undone
from clustering.errors import InputError
from clustering.models import Cluster, Correction, Run, Series
from clustering.units import counted
from clustering.views.base import SignedInRequest, change
from clustering.views.review.page_state import PageState, TrackKey, finished_run
from clustering.views.review.selection import Selection


class CorrectionFields(BaseModel):
    """The fields of the review's forms."""

    seen: int
    tracks: list[TrackKey]
    into: UUID | Literal["new"] | None = None
    verdict: Literal["outlier", "belongs"] | None = None
    cluster: UUID | None = None
    # The numbers of the ticked clusters.
    numbers: list[Annotated[int, Field(ge=0, lt=2**31)]]
    parts: int = 2
    approved: bool | None = None


def _fields(request: SignedInRequest, series: Series) -> CorrectionFields:
    require_editor(request.user, series.dataset.project)
    given = {name: value for name, value in request.POST.items() if value}
    try:
        return CorrectionFields.model_validate(
            given | {"tracks": request.POST.getlist("track"), "numbers": request.POST.getlist("number")}
        )
    except ValidationError:
        raise InputError("The form could not be read. Reload the page, then try again.") from None


def _done(summary: object, **more: object) -> JsonResponse:
    return JsonResponse({"message": f"{summary}."} | more)


@change
def describe(request: SignedInRequest, cluster_id: UUID) -> JsonResponse:
    cluster = Cluster.fetch(request.user, cluster_id)
    edit = _fields(request, cluster.series)
    changes = {name: request.POST[name] for name in ("name", "colour", "notes") if name in request.POST}
    describe_cluster(
        request.user, cluster, changes | edit.model_dump(include={"approved"}, exclude_none=True), edit.seen
    )
    return _done(f"Saved {cluster}")


@change
def annotate(request: SignedInRequest, cluster_id: UUID) -> JsonResponse:
    add_notes(request.user, cluster := Cluster.fetch(request.user, cluster_id), request.POST.get("notes", ""))
    return _done(f"Added to the notes of {cluster}", open=cluster.number)


def _ticked(run: Run, edit: CorrectionFields) -> list[Cluster]:
    """The busiest first."""
    shown = run.busiest_clusters()
    ticked = [each.cluster for each in shown if each.cluster.number in edit.numbers]
    if not edit.numbers:
        raise InputError("Tick some clusters first.")
    if len(ticked) < len(set(edit.numbers)):
        raise InputError(
            "One of the ticked clusters is gone from this run. Press Clear, and tick them again."
        )
    return ticked


@change
def approve_ticked(request: SignedInRequest, run_id: UUID) -> JsonResponse:
    run = finished_run(request.user, run_id)
    approve_clusters(request.user, ticked := _ticked(run, _fields(request, run.series)))
    return _done(f"Approved {counted(len(ticked), 'cluster')}")


@change
def merge_ticked(request: SignedInRequest, run_id: UUID) -> JsonResponse:
    """Into the busiest that a person has named, or else the busiest."""
    run = finished_run(request.user, run_id)
    ticked = _ticked(run, edit := _fields(request, run.series))
    into = max(ticked, key=lambda each: each.name != each.default_name)
    return _done(merge_clusters(request.user, run, [each.pk for each in ticked], into.pk, edit.seen))


@change
def assign(request: SignedInRequest, run_id: UUID) -> JsonResponse:
    """Acts on the ticked tracks, or on all that the address selects."""
    run = finished_run(request.user, run_id)
    edit = _fields(request, run.series)
    selection = Selection(run, PageState.parse(request.GET))
    if "all" in request.POST:
        chosen = selection.listed
    else:
        # A ticked track may have left the list since, where nobody would see it change.
        chosen = selection.members.has(np.array(edit.tracks, int))
        chosen &= selection.selected if selection.state.is_narrowed else True
    members = selection.memberships(selection.keys(chosen))
    if edit.verdict:
        return _done(judge_tracks(request.user, run, members, edit.verdict == "outlier", edit.seen))
    if edit.into is None:
        raise InputError("Choose a cluster to move to.")
    return _done(
        move_tracks(request.user, run, members, None if edit.into == "new" else edit.into, edit.seen)
    )


@change
def merge(request: SignedInRequest, run_id: UUID) -> JsonResponse:
    run = finished_run(request.user, run_id)
    edit = _fields(request, run.series)
    if not (edit.cluster and isinstance(edit.into, UUID)):
        raise InputError("Choose a cluster to merge into.")
    merged = merge_clusters(request.user, run, [edit.cluster], edit.into, edit.seen)
    return _done(merged, open=merged.cluster and merged.cluster.number)


@change
def split(request: SignedInRequest, run_id: UUID) -> JsonResponse:
    run = finished_run(request.user, run_id)
    edit = _fields(request, run.series)
    if edit.cluster is None:
        raise InputError("Choose a cluster to split.")
    start_split(request.user, run, edit.cluster, edit.parts, edit.seen)
    return _done("The parts will appear among the clusters", open=None)


@change
def step(request: SignedInRequest, correction_id: UUID, undo: bool) -> JsonResponse:
    correction = Correction.fetch(request.user, correction_id)
    # The run on the page may be neither the current one nor the correction's own.
    runs = {str(key): key for key in correction.series.runs.values_list("pk", flat=True)}
    set_undone(request.user, correction, undo, runs.get(request.POST.get("shown", "")))
    return _done(f"{'Undid' if undo else 'Redid'}: {correction}")
