"""The Events tab, and judging an event."""

from typing import Any
from uuid import UUID

from django.core.paginator import Paginator
from django.db.models import Count
from django.http import JsonResponse

from clustering.actions.events import judge_event
from clustering.engine.analysis.wording import NO_EVENTS
from clustering.engine.events.kinds import Kind
from clustering.models import Event, Run
from clustering.views.base import SignedInRequest, change
from clustering.views.review.page_state import PageState

PAGE_SIZE = 20
VERDICTS = {"": "Not dismissed", "open": "Not yet judged", "confirmed": "Confirmed", "dismissed": "Dismissed"}


def events_context(run: Run, page_state: PageState) -> dict[str, Any]:
    any_kind = page_state.model_copy(update={"kind": None}).events(run)
    counts = dict(any_kind.order_by().values_list("kind").annotate(Count("pk")))
    return {
        "kinds": [(kind, counts.get(kind, 0)) for kind in Kind if kind in counts or kind == page_state.kind],
        "total": sum(counts.values()),
        "verdicts": VERDICTS,
        "page": Paginator(page_state.events(run).described().defer("stretch"), PAGE_SIZE).get_page(
            page_state.page
        ),
        "no_events": "" if run.engine_settings.finds_routes else NO_EVENTS,
    }


@change
def judge(request: SignedInRequest, event_id: UUID) -> JsonResponse:
    done = judge_event(request.user, Event.fetch(request.user, event_id), request.POST.get("verdict", ""))
    return JsonResponse({"message": f"{done}."})
