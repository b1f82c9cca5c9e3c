"""The tracks of a run that the page's state selects, as masks of the run's snapshot."""

from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import shapely
from django.db.models import Q, QuerySet

from clustering.models import Membership, Run
from clustering.models.events import EventQuerySet
from clustering.models.line_queries import lasso_of
from clustering.models.tracks import mentioning
from clustering.services.passing import matching, passing, touching
from clustering.services.snapshots import snapshot_of
from clustering.storage.bulk_rows import is_any_of, keys_of
from clustering.tracks.arrays import Array
from clustering.views.review.page_state import PageState

Rows = TypeVar("Rows", bound=QuerySet[Any])
# A view that is full has enough among so many tracks, and the rest need not be looked at.
FIRST_LOOK = 15_000
SHORT_LIST, TRIGRAM = 50_000, 3


class Selection:
    def __init__(self, run: Run, page_state: PageState) -> None:
        self.run, self.state, self.members = run, page_state, snapshot_of(run)

    @cached_property
    def filtered(self) -> Array:
        return passing(self.run.series.dataset, self.members, self.state.filter)

    @cached_property
    def selected(self) -> Array:
        """The tracks of the opened object, place, lasso or cluster. A lasso catches nothing that is hidden."""
        selected: Array = self._opened() & self.filtered
        return selected

    @cached_property
    def listed(self) -> Array:
        """Those of them whose id or attributes have the text that was searched for."""
        if not self.state.q:
            return self.selected
        keys = np.sort(self.keys(self.selected))
        # Going through a list is quicker than the index if it is short, or than the table if that has no trigram.
        is_quicker = len(keys) < (SHORT_LIST if len(self.state.q) >= TRIGRAM else self.members.size / 3)
        among = Q(is_any_of("id", keys)) if is_quicker else Q()
        return np.logical_and(self.selected, self._matching(mentioning(self.state.q) & among))

    @cached_property
    def in_view(self) -> Array:
        """The opened tracks, or else those on the map."""
        return self.selected if self.state.is_narrowed else self.filtered & self._unhidden()

    def keys(self, mask: Array, most: int | None = None) -> Array:
        """With `most`, a stable random sample."""
        keys: Array = self.members.track_ids[np.flatnonzero(mask)[:most]]
        return keys

    def memberships(self, keys: Array) -> QuerySet[Membership]:
        return self.run.memberships.filter(is_any_of("track_id", keys))

    def on_the_map(self, most: int) -> Array:
        """The keys of a sample of the tracks that pass the filter, and are in any viewport."""
        if not self.state.viewport:
            return self.keys(self.filtered, most)
        keys, part = np.empty(0, int), slice(0, FIRST_LOOK)
        while len(keys) < most and (some := self.members.take(part)).size:
            keys = np.r_[
                keys, some.track_ids[touching(some, self.filtered[part], lasso_of(self.state.viewport))]
            ]
            part = slice(part.stop, 4 * part.stop)
        return keys[:most]

    def passing(self, rows: Rows) -> Rows:
        """Of some of the run's memberships or events, those whose tracks pass the filter."""
        if not self.state.filter.stored():
            return rows
        keys = self.keys(self.filtered & self.members.has(keys_of(rows, "track")))
        return rows.filter(is_any_of(f"{rows.model._meta.db_table}.track_id", keys))

    @cached_property
    def all_events(self) -> EventQuerySet:
        return self.passing(self.run.events.all())

    def events(self) -> EventQuerySet:
        return self.all_events.matching(self.state.kind, self.state.verdict)

    @cached_property
    def queue(self) -> QuerySet[Membership]:
        return self.passing(self.run.doubts())

    def opened_track(self) -> Membership | None:
        """The track that is open, or else the one whose turn it is in the queue."""
        state = self.state
        if state.track is not None:
            return self.run.memberships.filter(track=state.track).first()
        if state.view != "queue":
            return None
        if state.turn:
            return self.run.memberships.filter(track=state.turn).first()
        return self.queue[state.at : state.at + 1].first() or self.queue.last()

    def _opened(self) -> Array:
        state, members = self.state, self.members
        if state.object is not None:
            return self._matching(Q(object_key=state.object))
        if state.place:
            routes = self.run.series.clusters.filter(
                Q(origin_place=state.place) | Q(destination_place=state.place)
            )
            return np.isin(members.counted, list(routes.values_list("number", flat=True)))
        if state.lasso:
            return touching(members, self.filtered & self._unhidden(), lasso_of(state.lasso))
        if state.region:
            return np.logical_and(members.has(self._in_region()), self._unhidden())
        # The outliers' number is also that of no cluster.
        return np.isin(members.counted, [] if state.cluster is None else [state.cluster])

    def _unhidden(self) -> Array:
        return np.isin(self.members.counted, self.state.only or self.state.hide, invert=not self.state.only)

    def _matching(self, condition: Q) -> Array:
        return matching(self.run.series.dataset, self.members, condition)

    def _in_region(self) -> Array:
        insight = self.run.insights.filter(track=None).defer("answer").first()
        if not (layout := insight.arrays if insight else {}):
            return np.empty(0, int)
        keys: Array = layout["track_ids"][
            shapely.contains_xy(shapely.Polygon(self.state.region), layout["places"])
        ]
        return keys
