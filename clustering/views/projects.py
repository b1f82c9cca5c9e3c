from django.db.models import Count, Exists, F, OuterRef, Prefetch, Q, Subquery
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from django_htmx.http import HttpResponseClientRefresh

from clustering.actions.projects import create_project
from clustering.models import Dataset, Job, Member, Project, Run, RunCluster
from clustering.models.jobs import UNFINISHED
from clustering.views.base import SignedInRequest, change


@require_safe
def home(request: SignedInRequest) -> HttpResponse:
    latest = Run.objects.filter(series__dataset=OuterRef("pk"), published_at__isnull=False).order_by(
        "-created_at"
    )
    with_tracks = RunCluster.objects.filter(run=OuterRef("latest_run"), size__gt=F("outliers"))
    datasets = (
        Dataset.objects.filter(provisional=False)
        .order_by("created_at")
        .annotate(
            track_count=Count("tracks", filter=Q(tracks__retired_at=None)),
            latest_run=Subquery(latest.values("pk")[:1]),
            cluster_count=Subquery(with_tracks.values("run").annotate(count=Count("pk")).values("count")),
            clustered_by=Subquery(latest.values("series__by")[:1]),
            busy=Exists(Job.objects.filter(dataset=OuterRef("pk"), state__in=UNFINISHED)),
        )
    )
    projects = (
        Project.visible_to(request.user)
        .annotate(can_edit=Exists(Member.editors().filter(project=OuterRef("pk"), user=request.user)))
        .order_by("is_demo", "created_at")
        .prefetch_related(Prefetch("datasets", datasets))
    )
    return render(request, "home.html", {"projects": projects})


@change
def create(request: SignedInRequest) -> HttpResponse:
    create_project(request.user, request.POST.get("name", ""))
    return HttpResponseClientRefresh()
