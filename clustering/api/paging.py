"""How every list is paged. The settings make this what `@paginate` uses."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest
from ninja import Field, Schema
from ninja.pagination import PaginationBase

USUAL_LIMIT = 1000
MOST_LIMIT = 10_000


class Pages(PaginationBase):
    class Input(Schema):
        limit: int = Field(USUAL_LIMIT, ge=1, le=MOST_LIMIT)
        offset: int = Field(0, ge=0, lt=2**31)

    class Output(Schema):
        items: list[Any]
        count: int = Field(description="How many there are in all.")
        next: str | None = Field(description="The address of the next page, or null on the last.")

    def paginate_queryset(
        self, queryset: Any, pagination: Input, request: HttpRequest, **params: Any
    ) -> dict[str, Any]:
        count, end = self._items_count(queryset), pagination.offset + pagination.limit
        query = request.GET.copy()
        query["offset"] = str(end)
        following = f"{settings.SITE_URL}{request.path}?{query.urlencode()}" if end < count else None
        return {"items": queryset[pagination.offset : end], "count": count, "next": following}
