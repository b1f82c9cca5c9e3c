"""Every error under /api is `{"detail": "A sentence."}`, whichever layer it comes from."""

from collections.abc import Callable

from django.core.exceptions import PermissionDenied, RequestDataTooBig
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from ninja import Schema
from ninja.errors import AuthenticationError, HttpError, ValidationError

from clustering.actions.revisions import StaleEditError
from clustering.errors import InputError, validation_sentence
from clustering.jobs.failure_causes import DISK_FULL
from clustering.services.quotas import TooManyJobsError

EXPECTED = (
    ValidationError,
    HttpError,
    AuthenticationError,
    Http404,
    PermissionDenied,
    RequestDataTooBig,
    InputError,
)
SENTENCES = {
    400: "The request cannot be read. A body must be a JSON object, or a multipart form for an upload.",
    401: "Send a valid token as `Authorization: Bearer TOKEN`.",
    404: "There is no such call, or no such thing in your projects.",
    405: "This address does not take that method.",
    500: "The server failed. The reason is in its log.",
    507: DISK_FULL,
}


class Error(Schema):
    detail: str


def refusal(request: HttpRequest, error: Exception | type[Exception]) -> HttpResponse:
    match error:
        case ValidationError(errors=[fault, *_]):
            # The first item of `loc` says only whether the field was in the body, the query or the path.
            return _error(422, validation_sentence(fault | {"loc": fault["loc"][1:]}))
        case AuthenticationError():
            return _error(401, SENTENCES[401], {"WWW-Authenticate": "Bearer"})
        case HttpError():
            return _error(error.status_code, SENTENCES.get(error.status_code, str(error)))
        case StaleEditError():
            return _error(409, str(error))
        case TooManyJobsError():
            return _error(429, str(error), {"Retry-After": "60"})
        case RequestDataTooBig():
            return _error(413, "The body is over the size limit. Send it in several calls.")
        case Http404():
            return _error(404, SENTENCES[404])
    return _error(403 if isinstance(error, PermissionDenied) else 422, str(error))


def one_error_shape(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    """Middleware for errors outside any endpoint's handling: unknown paths and methods, bad requests and crashes."""

    def respond(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        status = response.status_code
        if request.path.startswith("/api/") and status >= 400 and "json" not in response["Content-Type"]:
            response.content = _error(status, SENTENCES.get(status, f"{response.reason_phrase}.")).content
            response["Content-Type"], response["Content-Length"] = "application/json", len(response.content)
        return response

    return respond


def _error(status: int, detail: str, headers: dict[str, str] | None = None) -> HttpResponse:
    return JsonResponse({"detail": detail}, status=status, headers=headers)
