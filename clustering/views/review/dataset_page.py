from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Count, FilteredRelation, Max, Min, Q
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from clustering.actions.undo import next_to_redo, next_to_undo
from clustering.engine.analysis.wording import no_clusters, route_rules_in_words
from clustering.engine.cluster.steps import steps_around
from clustering.engine.settings import DEFAULT_MIN_TRACKS, MAX_K, Settings
from clustering.models import Correction, Dataset, Run, Track, User
from clustering.models.filters import TrackFilter
from clustering.models.runs import in_doubt
from clustering.models.tracks import TrackQuerySet
from clustering.palette import EVENT_COLOUR, OUTLIER_COLOUR
from clustering.services.traffic.figures import days_of
from clustering.tracks.regions import Circle
from clustering.units import distance_to_edit
from clustering.views.base import SignedInRequest
from clustering.views.charts import evidence_chart
from clustering.views.job_progress import jobs_context
from clustering.views.local_time import shown_dataset
from clustering.views.review.maps import basemap
from clustering.views.review.page_state import PageState
from clustering.views.review.profiles import value_counts
from clustering.views.review.sketches import thumbnails

# The filter suggests the commonest values in this many tracks. Any other can be typed.
FACET_TRACKS = 3000
MOST_VALUES = 200
SUGGESTED_PLACES, SUGGESTED_RADII = 30, {"aviation": 40 * 1852, "nautical": 2 * 1852}


class FilterCounts(NamedTuple):
    """How many tracks pass the filter: of the dataset's current ones, of each cluster's, and of the queue's."""

    current: int
    by_cluster: dict[UUID, int]
    doubts: int


@require_safe
def page(request: SignedInRequest, dataset_id: UUID) -> HttpResponse:
    dataset = shown_dataset(request.user, dataset_id)
    wanted = request.GET.get("run")
    try:
        run, is_gone = chosen_run(request.user, dataset, wanted), False
    except Http404:
        # Links in mail outlive the runs that a schedule prunes.
        run, is_gone = chosen_run(request.user, dataset, None), True
    page_state = PageState.parse(request.GET)
    tracks = Track.objects.filter(dataset=dataset).current()
    context = jobs_context(dataset, request.user) | {
        "dataset": dataset,
        "is_run_gone": is_gone,
        "extent": tracks.aggregate(
            tracks=Count("pk"),
            objects=Count("object_key", distinct=True),
            first=Min("started_at"),
            last=Max("ended_at"),
        ),
        "all_series": dataset.series.exclude(current_run=None).order_by("created_at"),
        "settings": run.engine_settings if run else Settings(),
        "max_k": MAX_K,
        "tolerance": distance_to_edit(run.engine_settings.tolerance if run else None),
        "default_min_tracks": DEFAULT_MIN_TRACKS,
        "units": dataset.shown_units,
        "event_colour": EVENT_COLOUR,
        "part": _part(dataset, run),
        "basemap": basemap(),
        "schedules": dataset.schedules.aggregate(all=Count("pk"), active=Count("next_at")),
    }
    passing = _passing(dataset, run, page_state.filter)
    context |= _filter_context(tracks, page_state.filter, passing)
    context |= _result_context(request.user, run, passing) if run else {}
    return render(request, "dataset/page.html", context)


def chosen_run(user: User, dataset: Dataset, wanted: str | None) -> Run | None:
    """The finished run that the address names, or else the newest. A filter is the default only for its author."""
    runs = Run.objects.filter(series__dataset=dataset, published_at__isnull=False).select_related(
        "series__dataset"
    )
    if not wanted:
        newest = runs.order_by("-created_at")
        return newest.filter(Q(series__track_filter={}) | Q(author=user)).first() or newest.first()
    try:
        return runs.get(pk=UUID(wanted))
    except (ValueError, Run.DoesNotExist):
        raise Http404 from None


def _part(dataset: Dataset, run: Run | None) -> dict[str, Any]:
    """The run form's area and heights, with the saved areas and circles around the first places as suggestions."""
    now, radius = run.series.filter if run else TrackFilter(), SUGGESTED_RADII.get(dataset.units, 5000)
    places = dataset.places.order_by("created_at")[:SUGGESTED_PLACES]
    return {
        "within": now.within or "",
        "above": distance_to_edit(now.above),
        "below": distance_to_edit(now.below),
        "choices": [(name, "A saved area") for name in dataset.areas.values_list("name", flat=True)]
        + [(Circle(round(each.lat, 4), round(each.lon, 4), radius), f"Around {each}") for each in places],
    }


def _filter_context(
    tracks: TrackQuerySet, track_filter: TrackFilter, passing: FilterCounts | None
) -> dict[str, Any]:
    attributes = tracks.values_list("attributes", flat=True)[:FACET_TRACKS]
    return {
        "track_filter": track_filter,
        "filter_parameters": ("since", "until", "area", "attribute", "value"),
        "conditions": [(name, value) for name, values in track_filter.attributes.items() for value in values],
        "passing": passing and passing.current,
        # Pairs, because a template would take an attribute named "items" for the dictionary's method.
        "facets": [
            (name, sorted(value for value, _ in counts.most_common(MOST_VALUES)))
            for name, counts in value_counts(attributes).items()
        ],
    }


def _passing(dataset: Dataset, run: Run | None, track_filter: TrackFilter) -> FilterCounts | None:
    """In one query, because a search by area is too slow to repeat."""
    if not track_filter.stored():
        return None
    tracks = Track.objects.filter(track_filter.condition(dataset.pk), dataset=dataset)
    if run is None:
        return FilterCounts(tracks.current().count(), {}, 0)
    counts = (
        tracks.alias(member=FilteredRelation("memberships", condition=Q(memberships__run=run)))
        .values("member__cluster")
        .annotate(
            all=Count("pk", filter=Q(member__outlier=False)),
            current=Count("pk", filter=Q(retired_at=None)),
            doubts=Count("pk", filter=in_doubt("member__")),
        )
    )
    return FilterCounts(
        sum(row["current"] for row in counts),
        {row["member__cluster"]: row["all"] for row in counts},
        sum(row["doubts"] for row in counts),
    )


def _result_context(user: User, run: Run, passing: FilterCounts | None) -> dict[str, Any]:
    everything = run.cluster_summaries()
    summaries = [each for each in everything if each.members]
    days = days_of(run)
    sketches = thumbnails(run, summaries)
    edits = Correction.of(run).filter(undone_at=None).exclude(kind=Correction.Kind.DESCRIBE)
    # Regrouping reapplies corrections afterwards, so its k counts only the clusters that the engine found.
    found = run.found.exclude(label=None).count()
    fewer, more = steps_around(found, run.k_evidence, sum(each.members for each in summaries))
    return {
        "run": run,
        "same_filter": run.series.filter.only_choosing(),
        "fewer": fewer,
        "more": more,
        "no_clusters": no_clusters(run.engine_settings.by),
        "route_rules": route_rules_in_words(run.route_rules, run.series.dataset.shown_units),
        "summaries": summaries,
        "cards": [
            (
                summary,
                sketches.get(summary.representative_id),
                passing and passing.by_cluster.get(summary.cluster_id, 0),
                summary.members / days if days else None,
            )
            for summary in summaries
        ],
        "track_count": sum(summary.size for summary in everything),
        "outliers": sum(summary.outliers for summary in everything),
        "outlier_colour": OUTLIER_COLOUR,
        "unplaced": run.count_unplaced(),
        "evidence": None if run.route_rules else evidence_chart(run.k_evidence, found),
        "found": found,
        "report": run.reports.last(),
        "doubts": passing.doubts if passing else run.doubts().count(),
        "undo": next_to_undo(user, run),
        "redo": next_to_redo(user, run),
        "corrections": edits.filter(revision__lte=run.log_revision).count(),
        "later_corrections": edits.filter(revision__gt=run.log_revision).count(),
    }
