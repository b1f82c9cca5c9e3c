"""Where the track on screen stands in the review queue. It stays on screen whatever teammates decide."""

from typing import Any

from django.db.models import Q

from clustering.models import Membership
from clustering.views.review.selection import Selection


def queue_context(selection: Selection, member: Membership | None) -> dict[str, Any]:
    queue, page_state = selection.queue, selection.state
    waiting = queue.count()
    is_waiting = member is not None and queue.filter(pk=member.pk).exists()
    at = queue.filter(_ahead_of(member)).count() if member and is_waiting else min(page_state.at, waiting)
    tracks = queue.values_list("track", flat=True)
    # One that has left the queue has left its place to the next.
    later = at + is_waiting
    return {
        "is_queue": True,
        "is_waiting": is_waiting,
        "waiting": waiting,
        "at": at,
        "earlier": f"at={at - 1}&turn={tracks[at - 1 : at].first() or ''}" if at else "",
        "later": f"at={later}&turn={tracks[later : later + 1].first() or ''}"
        if later < waiting or not is_waiting
        else "",
    }


def _ahead_of(member: Membership) -> Q:
    """In the order of `Run.doubts`."""
    ahead, ties = Q(), Q()
    for field, side in (("event_score", "gt"), ("outlier", "gt"), ("firmness", "lt"), ("track_id", "lt")):
        ahead |= ties & Q((f"{field}__{side}", getattr(member, field)))
        ties &= Q((field, getattr(member, field)))
    return ahead
