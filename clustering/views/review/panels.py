"""What the side panel shows in place of the list of clusters."""

import base64
from typing import Any
from uuid import UUID

from django.core.paginator import Paginator
from django.db.models import F, QuerySet
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import require_safe

from clustering.actions.corrections import MOST_PARTS
from clustering.actions.undo import history
from clustering.engine.recipes import FEATURE_SET_TITLES
from clustering.formats.writers.results import FORMATS
from clustering.models import Membership, Run
from clustering.services.insights.asking import ask
from clustering.views.base import SignedInRequest
from clustering.views.review.changes import changes_context
from clustering.views.review.page_state import OUTLIERS, PageState, finished_run
from clustering.views.review.profiles import profile_context
from clustering.views.review.selection_summary import summarise_selection

PAGE_SIZE = 20
SORTS = {
    "object": ("Object", "track__object_id"),
    "start": ("Start", "track__started_at"),
    "length": ("km", "track__length_m"),
    "firmness": ("Firmness", "firmness"),
}


@gzip_page
@require_safe
def panel(request: SignedInRequest, run_id: UUID) -> HttpResponse:
    run, page_state = finished_run(request.user, run_id), PageState.parse(request.GET)
    context: dict[str, Any] = {
        "run": run,
        "page_state": page_state,
        "can_edit": run.series.dataset.project.is_editable_by(request.user),
        "summaries": run.shown_clusters(),
    }
    if page_state.track is not None or page_state.view == "queue":
        name, more = "track", _track_context(run, page_state)
    elif page_state.view == "history":
        corrections = history(run).select_related("user", "undone_by")
        name, more = "history", {"page": Paginator(corrections, PAGE_SIZE).get_page(page_state.page)}
    elif page_state.view == "changes":
        name, more = "changes", changes_context(run, page_state)
    elif page_state.view == "export":
        name, more = "export", {"formats": FORMATS}
    else:
        name, more = "group", _group_context(run, page_state)
        numbered = {each.cluster.number: each for each in context["summaries"]}
        more["summary"] = None if page_state.is_selection else numbered.get(page_state.cluster)
    return render(request, f"review/{name}.html", context | more)


def _with_tracks(members: QuerySet[Membership]) -> QuerySet[Membership]:
    members = members.select_related("track", "cluster").defer("track__line", "track__samples")
    return members.annotate(kilometres=F("track__length_m") / 1000)


def _group_context(run: Run, page_state: PageState) -> dict[str, Any]:
    descending, column = "-" * page_state.sort.startswith("-"), page_state.sort.lstrip("-")
    number = max(page_state.page, 1)
    found = summarise_selection(
        page_state.selected(run), page_state.search(), descending + SORTS[column][1], number, PAGE_SIZE
    )
    members = _with_tracks(run.memberships.all()).in_bulk(found.page)
    columns = [
        {
            "title": title,
            "next": f"-{name}" if page_state.sort == name else name,
            "order": name == column and ("descending" if descending else "ascending"),
        }
        for name, (title, _) in SORTS.items()
    ]
    return profile_context(found.sample, found.starts) | {
        "size": found.size,
        "is_outliers": page_state.cluster == OUTLIERS and not page_state.is_selection,
        "page": Paginator(range(found.listed), PAGE_SIZE).get_page(number),
        "members": [members[key] for key in found.page],
        "columns": columns,
        "most_parts": MOST_PARTS,
    }


def _track_context(run: Run, page_state: PageState) -> dict[str, Any]:
    context: dict[str, Any] = {}
    if page_state.track is None:
        waiting = run.doubts().filter(page_state.filter.condition("track__")).count()
        context = {"is_queue": True, "waiting": waiting, "place": min(page_state.at + 1, waiting)}
    if opened := page_state.opened(run):
        member = _with_tracks(run.memberships.all()).get(pk=opened.pk)
        context |= {
            "member": member,
            "attributes": sorted(member.track.attributes.items()),
            "why": _explanation(run, member),
        }
    return context


def _explanation(run: Run, member: Membership) -> dict[str, Any]:
    insight = ask(run, member.track)
    if not (found := insight.arrays):
        return {"state": "failed" if insight.failed else "waiting"}
    keys = found["similar"].tolist()
    similar = {each.track_id: each for each in _with_tracks(run.memberships.filter(track__in=keys))}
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
