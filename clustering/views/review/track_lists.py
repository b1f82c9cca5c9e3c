"""A page of the selected tracks."""

import numpy as np
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet

from clustering.models import Membership, Track
from clustering.storage.bulk_rows import is_any_of
from clustering.tracks.arrays import Array
from clustering.views.review.selection import Selection


def with_tracks(members: QuerySet[Membership]) -> QuerySet[Membership]:
    return members.select_related("track", "cohort__cluster").defer("track__line", "track__samples")


def track_page(selection: Selection, sort: str, size: int) -> tuple[Page[int], list[Membership]]:
    """`sort` is as the address has it. A page past the end gives the last."""
    rows = np.flatnonzero(selection.listed)
    page = Paginator(range(len(rows)), size).get_page(max(selection.state.page, 1))
    keys = _leading(selection, rows, sort, page.end_index())[(page.number - 1) * size :]
    found = {each.track_id: each for each in with_tracks(selection.memberships(keys))}
    return page, [found[key] for key in keys.tolist() if key in found]


def _leading(selection: Selection, rows: Array, sort: str, count: int) -> Array:
    """The keys of the first tracks in an order. Ties go by key, and a track without times counts as the latest."""
    members, keys = selection.members, selection.members.track_ids[rows]
    if sort.endswith("object") or not count:
        tracks = Track.objects.filter(is_any_of("id", np.sort(keys))).order_by(
            "-" * sort.startswith("-") + "object_id", "pk"
        )
        return np.array(tracks.values_list("pk", flat=True)[:count], int)
    column = {"start": members.starts, "length": members.lengths, "firmness": members.firmness}[
        sort.lstrip("-")
    ]
    values = np.nan_to_num(column[rows], nan=np.inf) * (-1 if sort.startswith("-") else 1)
    last = np.partition(values, count - 1)[count - 1]
    ahead = np.flatnonzero(values < last)
    ahead = ahead[np.lexsort([keys[ahead], values[ahead]])]
    return np.append(keys[ahead], np.sort(keys[values == last]))[:count]
