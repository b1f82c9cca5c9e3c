"""A dataset's runs, and one of them in full."""

from typing import Any
from uuid import UUID

from django.core.paginator import Paginator
from django.db.models import Exists, F, OuterRef, Q, Subquery
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from clustering.models import Correction, Job, Run, RunCluster
from clustering.models.job_kinds import RUN_KINDS
from clustering.storage.bulk_rows import count_of
from clustering.views.base import SignedInRequest
from clustering.views.charts import loss_curve
from clustering.views.local_time import shown_dataset
from clustering.views.review.chosen_run import chosen_run
from clustering.views.runs.comparison import confusion_matrix, flow_diagram

PAGE_SIZE = 12


@require_safe
def page(request: SignedInRequest, dataset_id: UUID) -> HttpResponse:
    dataset = shown_dataset(request.user, dataset_id)
    runs = Run.objects.filter(series__dataset=dataset).select_related("series").order_by("-created_at")
    found = RunCluster.objects.exclude(label=None).filter(Q(size=0) | Q(size__gt=F("outliers")))
    edits = Correction.objects.filter(undone_at=None).exclude(kind=Correction.Kind.DESCRIBE)
    listed = runs.annotate(
        found_count=count_of(found.filter(run=OuterRef("pk"))),
        correction_count=count_of(edits.filter(run=OuterRef("pk"))),
        is_scheduled=Exists(
            Job.objects.filter(run=OuterRef("pk"), kind__in=RUN_KINDS).exclude(schedule=None)
        ),
        state=Subquery(Job.objects.filter(run=OuterRef("pk"), kind__in=RUN_KINDS).values("state")[:1]),
    )
    context: dict[str, Any] = {
        "dataset": dataset,
        "can_edit": dataset.project.is_editable_by(request.user),
        "page": Paginator(listed, PAGE_SIZE).get_page(request.GET.get("page")),
    }
    if run := chosen_run(request.user, dataset, request.GET.get("run")):
        others = runs.exclude(published_at=None).exclude(pk=run.pk)
        wanted = request.GET.get("against")
        against = (
            chosen_run(request.user, dataset, wanted)
            if wanted
            else others.filter(created_at__lt=run.created_at).first()
        )
        columns = [scores["column"] for scores in run.scores.get("columns", [])]
        column = request.GET["column"] if request.GET.get("column") in columns else next(iter(columns), None)
        job = run.jobs.filter(kind__in=RUN_KINDS).prefetch_related("stages").first()
        context |= {
            "run": run,
            "size": run.size(),
            "job": job,
            "stages": [(stage, loss_curve(stage.losses)) for stage in job.stages.all()] if job else [],
            "others": others,
            "against": against,
            "flow": against and flow_diagram(against, run),
            "matrix": column and confusion_matrix(run, column),
        }
    return render(request, "runs/page.html", context)
