"""The Events tab, and judging an event."""

from typing import Any
from uuid import UUID

from django.core.paginator import Paginator
from django.db.models import Count
from django.http import JsonResponse

from clustering.actions.events import judge_event
from clustering.engine.analysis.wording import NO_EVENTS
from clustering.engine.events.kinds import Kind
from clustering.models import Event
from clustering.views.base import SignedInRequest, change
from clustering.views.review.selection import Selection

PAGE_SIZE = 20
VERDICTS = {"": "Not dismissed", "open": "Not yet judged", "confirmed": "Confirmed", "dismissed": "Dismissed"}


def events_context(selection: Selection) -> dict[str, Any]:
    run, page_state = selection.run, selection.state
    any_kind = selection.all_events.matching(None, page_state.verdict)
    counts = dict(any_kind.order_by().values_list("kind").annotate(Count("pk")))
    return {
        "kinds": [(kind, counts.get(kind, 0)) for kind in Kind if kind in counts or kind == page_state.kind],
        "total": sum(counts.values()),
        "verdicts": VERDICTS,
        "page": Paginator(selection.events().described().defer("stretch"), PAGE_SIZE).get_page(
            page_state.page
        ),
        "no_events": "" if run.engine_settings.finds_routes else NO_EVENTS,
    }


@change
def judge(request: SignedInRequest, event_id: UUID) -> JsonResponse:
    done = judge_event(request.user, Event.fetch(request.user, event_id), request.POST.get("verdict", ""))
    return JsonResponse({"message": f"{done}."})
