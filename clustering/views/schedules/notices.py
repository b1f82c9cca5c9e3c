from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from django_htmx.http import HttpResponseClientRefresh

from clustering.actions.notices import mark_read
from clustering.models import Notice
from clustering.services.notifications import address_of
from clustering.views.base import SignedInRequest, change

PAGE_SIZE = 30


@require_safe
def page(request: SignedInRequest) -> HttpResponse:
    notices = Notice.visible_to(request.user).select_related("run", "dataset__project")
    shown = Paginator(notices, PAGE_SIZE).get_page(request.GET.get("page"))
    context = {"page": shown, "notices": [(notice, address_of(notice)) for notice in shown]}
    return render(request, "notices/page.html", context)


@change
def read(request: SignedInRequest) -> HttpResponse:
    mark_read(request.user)
    return HttpResponseClientRefresh()
