"""The page that renames or deletes a project, a dataset or a run."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import URLPattern, path, reverse
from django.views.decorators.http import require_safe
from django_htmx.http import HttpResponseClientRedirect

from clustering.actions import rename_delete
from clustering.actions.rename_delete import Subject
from clustering.models import Dataset, Project, Run
from clustering.views.base import SignedInRequest, change


@require_safe
def page(request: SignedInRequest, model: type[Subject], **key: UUID) -> HttpResponse:
    subject = model.fetch(request.user, *key.values())
    context = {
        "subject": subject,
        "noun": model.__name__.lower(),
        "back": _shown_at(subject),
        "can_edit": rename_delete.project_of(subject).is_editable_by(request.user),
        "can_delete": rename_delete.may_delete(request.user, subject),
        "goes": rename_delete.what_goes(subject),
    }
    return render(request, "manage.html", context)


@change
def rename(request: SignedInRequest, model: type[Subject], **key: UUID) -> HttpResponse:
    subject = model.fetch(request.user, *key.values())
    rename_delete.rename(request.user, subject, request.POST.get("name", ""))
    return HttpResponseClientRedirect(_shown_at(subject))


@change
def delete(request: SignedInRequest, model: type[Subject], **key: UUID) -> HttpResponse:
    subject = model.fetch(request.user, *key.values())
    after = _shown_at(subject) if isinstance(subject, Run) else reverse("home")
    rename_delete.delete(request.user, subject)
    return HttpResponseClientRedirect(after)


def _shown_at(subject: Subject) -> str:
    if isinstance(subject, Run):
        return reverse("run-list", args=[subject.series.dataset_id])
    return reverse("dataset", args=[subject.pk]) if isinstance(subject, Dataset) else reverse("home")


urlpatterns: list[URLPattern] = [
    path(f"{noun}s/<uuid:{noun}_id>/{verb}", view, {"model": model}, name=f"{verb}-{noun}")
    for noun, model in (("project", Project), ("dataset", Dataset), ("run", Run))
    for verb, view in (("manage", page), ("rename", rename), ("delete", delete))
]
