"""The tracks of a run that the page's state selects, as masks of the run's snapshot."""

from functools import cached_property

import numpy as np
import shapely
from django.db.models import Q, QuerySet

from clustering.models import Membership, Run
from clustering.models.line_queries import drawn_across
from clustering.models.tracks import mentioning
from clustering.services.passing import matching, passing
from clustering.services.snapshots import snapshot_of
from clustering.storage.bulk_rows import is_any_of
from clustering.tracks.arrays import Array
from clustering.views.review.page_state import PageState


class Selection:
    def __init__(self, run: Run, page_state: PageState) -> None:
        self.run, self.state, self.members = run, page_state, snapshot_of(run)

    @cached_property
    def filtered(self) -> Array:
        return passing(self.run, self.members, self.state.filter)

    @cached_property
    def selected(self) -> Array:
        """The tracks of the opened object, place, lasso or cluster. A lasso catches nothing that is hidden."""
        selected: Array = self._opened() & self.filtered
        return selected

    @cached_property
    def listed(self) -> Array:
        """Those of them whose id or attributes have the text that was searched for."""
        return self.selected & self._matching(mentioning(self.state.q)) if self.state.q else self.selected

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
            caught = self._matching(drawn_across(state.lasso, "line"))
        elif state.region:
            caught = members.has(self._in_region())
        else:
            # The outliers' number is also that of no cluster.
            return np.isin(members.counted, [] if state.cluster is None else [state.cluster])
        shown: Array = caught & self._unhidden()
        return shown

    def _unhidden(self) -> Array:
        return np.isin(self.members.counted, self.state.only or self.state.hide, invert=not self.state.only)

    def _matching(self, condition: Q) -> Array:
        return matching(self.run, self.members, condition)

    def _in_region(self) -> Array:
        insight = self.run.insights.filter(track=None).first()
        if not (layout := insight.arrays if insight else {}):
            return np.empty(0, int)
        keys: Array = layout["track_ids"][
            shapely.contains_xy(shapely.Polygon(self.state.region), layout["places"])
        ]
        return keys
