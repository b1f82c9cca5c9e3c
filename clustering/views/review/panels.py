"""What the side panel shows in place of the list of clusters."""

import base64
from typing import Any
from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.functional import SimpleLazyObject
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import require_safe

from clustering.actions.corrections import MOST_PARTS
from clustering.actions.undo import history
from clustering.engine.recipes import FEATURE_SET_TITLES
from clustering.engine.statements.extents import decode_entries
from clustering.formats.writers.results import FORMATS
from clustering.models import Correction, Membership, Run, RunCluster
from clustering.models.events import Verdict
from clustering.services.exports import CONTENTS
from clustering.services.insights.asking import ask
from clustering.services.traffic.figures import figures_of, summary_rows
from clustering.views.base import SignedInRequest
from clustering.views.review.changes import changes_context
from clustering.views.review.events import events_context
from clustering.views.review.fit import fit_context
from clustering.views.review.page_state import OUTLIERS, PageState, finished_run
from clustering.views.review.profiles import profile_context
from clustering.views.review.queue import queue_context
from clustering.views.review.search import object_context, place_context
from clustering.views.review.selection import Selection
from clustering.views.review.track_lists import track_page, with_tracks
from clustering.views.review.traffic import TABS, traffic_context

PAGE_SIZE = 20
SORTS = {"object": "Object", "start": "Start", "length": "Length", "firmness": "Firmness"}


@gzip_page
@require_safe
def panel(request: SignedInRequest, run_id: UUID) -> HttpResponse:
    run, page_state = finished_run(request.user, run_id), PageState.parse(request.GET)
    context: dict[str, Any] = {
        "run": run,
        "page_state": page_state,
        "can_edit": run.series.dataset.project.is_editable_by(request.user),
        "summaries": SimpleLazyObject(run.shown_clusters),
        "units": run.series.dataset.shown_units,
    }
    if page_state.track is not None or page_state.view == "queue":
        name, more = "track", _track_context(run, page_state)
    elif page_state.object is not None:
        name, more = "object", object_context(run, page_state)
    elif page_state.place:
        name, more = "place", place_context(run, page_state)
    elif page_state.view == "history":
        corrections = history(run).select_related("user", "undone_by")
        name, more = "history", {"page": Paginator(corrections, PAGE_SIZE).get_page(page_state.page)}
    elif page_state.view == "changes":
        name, more = "changes", changes_context(run, page_state)
    elif page_state.view == "export":
        name, more = "export", {"formats": FORMATS, "contents": CONTENTS}
    elif page_state.view == "events":
        name, more = "events", events_context(Selection(run, page_state))
    elif page_state.view in TABS:
        name, more = "traffic", traffic_context(run, page_state)
    else:
        numbered = {each.cluster.number: each for each in context["summaries"]}
        summary = None if page_state.is_selection else numbered.get(page_state.cluster)
        if summary or page_state.is_selection or page_state.cluster == OUTLIERS:
            name, more = "group", _group_context(run, page_state, summary)
        else:
            name, more = "gone", _gone_context(run, page_state.cluster, numbered)
    return render(request, f"review/{name}.html", context | more)


def _group_context(run: Run, page_state: PageState, summary: RunCluster | None) -> dict[str, Any]:
    descending, column = page_state.sort.startswith("-"), page_state.sort.lstrip("-")
    selection = Selection(run, page_state)
    page, members = track_page(selection, page_state.sort, PAGE_SIZE)
    columns = [
        {
            "title": title,
            "next": f"-{name}" if page_state.sort == name else name,
            "order": name == column and ("descending" if descending else "ascending"),
        }
        for name, title in SORTS.items()
    ]
    figures = figures_of(run, [summary]) if summary else []
    ends = [summary.cluster.origin_place, summary.cluster.destination_place] if summary else []
    return profile_context(selection, figures[0].corridor if figures else None) | {
        "summary": summary,
        "figures": summary and summary_rows(run, [summary], figures)[0],
        "places": list(dict.fromkeys(filter(None, ends))),
        "size": int(selection.selected.sum()),
        "page": page,
        "members": members,
        "columns": columns,
        "most_parts": MOST_PARTS,
    }


def _gone_context(run: Run, number: int | None, shown: dict[int, RunCluster]) -> dict[str, Any]:
    """For a cluster that has no tracks in this run: the one that its tracks were merged into, if they were."""
    now = number
    for merge in history(run).filter(kind=Correction.Kind.MERGE, undone_at=None).defer(None).reverse():
        if merge.cluster and now in decode_entries(bytes(merge.entries))["cluster"]:
            now = merge.cluster.number
    into = shown.get(now or 0)
    return {"cluster": run.series.clusters.filter(number=number or 0).first(), "into": into and into.cluster}


def _track_context(run: Run, page_state: PageState) -> dict[str, Any]:
    opened = (selection := Selection(run, page_state)).opened_track()
    context = queue_context(selection, opened) if page_state.track is None else {}
    if opened:
        member = with_tracks(run.memberships.all()).get(pk=opened.pk)
        events, why = list(run.events.filter(track=member.track_id)), _explanation(run, member)
        stretches = [each.stretch.array for each in events if each.verdict != Verdict.DISMISSED]
        context |= {
            "events": events,
            "unjudged": [each for each in events if each.verdict == Verdict.OPEN],
            "fit": fit_context(run, member, why.get("runner_up"), stretches),
            "member": member,
            "attributes": sorted(member.track.attributes.items()),
            "why": why,
        }
    return context


def _explanation(run: Run, member: Membership) -> dict[str, Any]:
    insight = ask(run, member.track)
    if not (found := insight.arrays):
        return {"state": "failed" if insight.failed else "waiting"}
    keys = found["similar"].tolist()
    similar = {each.track_id: each for each in with_tracks(run.memberships.filter(track__in=keys))}
    pulls = sorted(zip(found["pulls"].tolist(), found["sets"].tolist(), strict=True), reverse=True)
    return {
        "state": "ready",
        "picture": base64.b64encode(found["picture"].tobytes()).decode(),
        # The picture is drawn 200 × 100, with the representative in its right half.
        "matches": (found["matches"].astype(float) * 100 + [0, 0, 100, 0]).round(1).tolist(),
        "representative": insight.representative_id,
        "runner_up": run.series.clusters.filter(number=int(found["runner_up"])).first(),
        "similar": [
            (similar[key], round(100 * likeness))
            for key, likeness in zip(keys, found["likeness"].tolist(), strict=True)
            if key in similar
        ],
        "pulls": [
            {
                "title": FEATURE_SET_TITLES.get(name, name),
                "percent": round(100 * pull),
                "against": pull < 0,
                "width": round(50 * abs(pull / widest)),
            }
            for widest in [max(abs(pulls[0][0]), abs(pulls[-1][0]), 1e-9)]
            for pull, name in pulls
        ],
    }
