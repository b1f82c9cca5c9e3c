from django.db.models import Exists, F, OuterRef, Prefetch, Subquery
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from django_htmx.http import HttpResponseClientRefresh

from clustering.actions.projects import create_project
from clustering.models import Dataset, Job, Member, Membership, Project, Run, RunCluster, Track
from clustering.models.jobs import UNFINISHED, State
from clustering.models.runs import in_doubt
from clustering.storage.bulk_rows import count_of
from clustering.views.base import SignedInRequest, change
from clustering.views.review.chosen_run import default_first


@require_safe
def home(request: SignedInRequest) -> HttpResponse:
    latest = default_first(Run.objects.filter(series__dataset=OuterRef("pk")), request.user)
    clusters = RunCluster.objects.filter(run=OuterRef("latest_run"), size__gt=F("outliers"))
    doubts = Membership.objects.filter(in_doubt(), run=OuterRef("latest_run"))
    jobs = Job.objects.filter(dataset=OuterRef("pk"))
    datasets = (
        Dataset.objects.filter(provisional=False)
        .order_by("created_at")
        .annotate(
            track_count=count_of(Track.objects.filter(dataset=OuterRef("pk")).current()),
            latest_run=Subquery(latest.values("pk")[:1]),
            clustered_by=Subquery(latest.values("series__by")[:1]),
            revision=Subquery(latest.values("series__revision")[:1]),
            cluster_count=count_of(clusters),
            approved_count=count_of(clusters.filter(cluster__approved=True)),
            doubts=count_of(doubts),
            with_events=count_of(doubts.filter(event_score__gt=0)),
            updated_at=Subquery(
                jobs.filter(state=State.DONE).order_by("-finished_at").values("finished_at")[:1]
            ),
            busy=Exists(jobs.filter(state__in=UNFINISHED)),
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
