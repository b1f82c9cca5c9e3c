"""The list of a run's clusters, which is also the map's legend."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import require_safe

from clustering.models import Cluster, Run, RunCluster
from clustering.palette import OUTLIER_COLOUR
from clustering.reports.sketches import Sketch
from clustering.services.traffic.figures import days_of
from clustering.views.base import SignedInRequest
from clustering.views.review.filter_counts import FilterCounts, count_passing
from clustering.views.review.page_state import CARDS, PageState, finished_run
from clustering.views.review.sketches import thumbnails

# Ties go by traffic.
RANKS: dict[str, tuple[str, Callable[[Cluster], Any]]] = {
    "traffic": ("Busiest first", lambda cluster: 0),
    "name": ("By name", lambda cluster: cluster.name.casefold()),
    "number": ("By number", lambda cluster: cluster.number),
    "unapproved": ("To approve first", lambda cluster: cluster.approved),
}
GROUPS: dict[str, tuple[str, Callable[[Cluster], str]]] = {
    "origin": ("By origin", lambda cluster: f"From {cluster.origin}"),
    "destination": ("By destination", lambda cluster: f"To {cluster.destination}"),
    "family": ("By family", lambda cluster: " ↔ ".join(sorted({cluster.origin, cluster.destination}))),
}


class Card(NamedTuple):
    cluster: Cluster
    members: int
    # Those that pass the filter.
    passing: int
    per_day: float | None
    sketch: Sketch | None


class Group(NamedTuple):
    title: str
    tracks: int
    cards: list[Card]


@gzip_page
@require_safe
def cards(request: SignedInRequest, run_id: UUID) -> HttpResponse:
    run, page_state = finished_run(request.user, run_id), PageState.parse(request.GET)
    passing = count_passing(run.series.dataset, run, page_state.filter)
    context = cards_context(run, run.cluster_summaries(), page_state, passing)
    can_edit = run.series.dataset.project.is_editable_by(request.user)
    return render(request, "review/cards.html", context | {"run": run, "can_edit": can_edit})


def matches(cluster: Cluster, text: str) -> bool:
    """Whether every word is in its name, its ends or its notes, or the text is its number."""
    own = f"{cluster.name} {cluster.origin} {cluster.destination} {cluster.notes}".casefold()
    return text.strip() == str(cluster.number) or all(word in own for word in text.casefold().split())


def cards_of(run: Run, clusters: Sequence[RunCluster], passing: FilterCounts | None = None) -> list[Card]:
    days, sketches = days_of(run), thumbnails(run, clusters)
    return [
        Card(
            each.cluster,
            each.members,
            passing_of(each, passing),
            each.members / days if days else None,
            sketches.get(each.representative_id),
        )
        for each in clusters
    ]


def passing_of(found: RunCluster, passing: FilterCounts | None) -> int:
    return passing.by_cluster.get(found.cluster.number, 0) if passing else found.members


def cards_context(
    run: Run, clusters: Sequence[RunCluster], page_state: PageState, passing: FilterCounts | None
) -> dict[str, Any]:
    found = [each for each in clusters if each.members and matches(each.cluster, page_state.find)]
    found.sort(key=lambda each: (RANKS[page_state.rank][1](each.cluster), -passing_of(each, passing)))
    by_title = defaultdict(list)
    for each in found:
        by_title[_title(each.cluster, page_state.group)].append(each)
    trips = {title: sum(passing_of(each, passing) for each in own) for title, own in by_title.items()}
    titles = sorted(trips, key=lambda title: title.casefold() if page_state.rank == "name" else -trips[title])
    listed = [each for title in titles for each in by_title[title]][: page_state.cards]
    if page_state.group and listed:
        # Ticking a group has to take all of it.
        last = by_title[_title(listed[-1].cluster, page_state.group)]
        listed += last[last.index(listed[-1]) + 1 :]
    groups = {title: Group(title, trips[title], []) for title in titles}
    for card in cards_of(run, listed, passing):
        groups[_title(card.cluster, page_state.group)].cards.append(card)
    return {
        "page_state": page_state,
        "ranks": {name: title for name, (title, _) in RANKS.items()},
        "groupings": {name: title for name, (title, _) in GROUPS.items()} if run.series.by == "route" else {},
        "groups": [group for group in groups.values() if group.cards],
        "unlisted": len(found) - len(listed),
        "more_cards": len(listed) + 4 * CARDS,
        "is_filtered": passing is not None,
        "track_count": sum(each.size for each in clusters),
        "outliers": sum(each.outliers for each in clusters),
        "outlier_colour": OUTLIER_COLOUR,
    }


def _title(cluster: Cluster, group: str | None) -> str:
    if group is None:
        return ""
    return GROUPS[group][1](cluster) if cluster.origin else "Others"
