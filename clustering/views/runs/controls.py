from uuid import UUID

from django.core.exceptions import BadRequest
from django.forms.utils import pretty_name
from django.http import HttpResponse, HttpResponseBase
from django.views.decorators.http import require_safe
from django_htmx.http import HttpResponseClientRefresh, trigger_client_event
from pydantic import ValidationError

from clustering.actions.pruning import pin_run
from clustering.actions.runs import place_new_tracks, regroup_run, start_run
from clustering.downloads import export_download
from clustering.engine.settings import Settings
from clustering.errors import InputError, validation_sentence
from clustering.models import Job, Run
from clustering.models.filters import TrackFilter
from clustering.views.base import SignedInRequest, change
from clustering.views.local_time import shown_dataset
from clustering.views.review.page_state import PageState, finished_run


@change
def start(request: SignedInRequest, dataset_id: UUID) -> HttpResponse:
    dataset = shown_dataset(request.user, dataset_id)
    given = {
        name: request.POST.get(name, "").strip() or None for name in ("within", "above", "below", "last_days")
    }
    try:
        chosen = TrackFilter.model_validate_json(request.POST.get("same_filter") or "{}")
        if "filtered" in request.POST:
            chosen = chosen.narrowed(PageState.parse(request.POST).filter)
        track_filter = TrackFilter.model_validate(chosen.stored() | given)
    except ValidationError as error:
        raise InputError(validation_sentence(error.errors()[0], pretty_name)) from None
    job = start_run(
        request.user,
        dataset,
        Settings.parse(request.POST.dict()),
        track_filter,
        afresh="afresh" in request.POST,
    )
    return _started(job)


@change
def regroup(request: SignedInRequest, run_id: UUID) -> HttpResponse:
    return _started(regroup_run(request.user, Run.fetch(request.user, run_id), request.POST.get("k")))


@change
def place(request: SignedInRequest, run_id: UUID) -> None:
    place_new_tracks(request.user, Run.fetch(request.user, run_id))


@change
def pin(request: SignedInRequest, run_id: UUID, pinned: bool) -> HttpResponse:
    pin_run(request.user, Run.fetch(request.user, run_id), pinned)
    return HttpResponseClientRefresh()


@require_safe
def export(request: SignedInRequest, run_id: UUID) -> HttpResponseBase:
    run = finished_run(request.user, run_id)
    try:
        return export_download(run, request.GET.get("format", "csv"), request.GET.get("of", "tracks"))
    except InputError as error:
        raise BadRequest(str(error)) from None


def _started(job: Job) -> HttpResponse:
    """Tells the page which run to go to once it is ready."""
    return trigger_client_event(HttpResponse(), "run-started", {"run": job.run_id})
