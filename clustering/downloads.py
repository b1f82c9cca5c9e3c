"""Files as HTTP responses, for the pages and the API alike."""

from collections.abc import AsyncIterator
from typing import TypeVar

from asgiref.sync import sync_to_async
from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils.http import content_disposition_header

from clustering.models import Run, Upload
from clustering.services.exports import export_run
from clustering.services.imports.upload_reports import set_aside_csv
from trajsite.pooling import give_back

Response = TypeVar("Response", bound=HttpResponseBase)


def export_download(run: Run, format_name: str, of: str) -> HttpResponse:
    export = export_run(run, format_name, of)
    return _named(HttpResponse(export.content, export.media_type), export.name)


def set_aside_download(upload: Upload) -> StreamingHttpResponse:
    pieces = set_aside_csv(upload)

    def next_piece() -> bytes | None:
        try:
            return next(pieces, None)
        finally:
            give_back()

    # Django would gather a plain iterator's whole output before sending any.
    async def stream() -> AsyncIterator[bytes]:
        while (piece := await sync_to_async(next_piece)()) is not None:
            yield piece

    return _named(StreamingHttpResponse(stream(), "text/csv; charset=utf-8"), f"{upload.name} set aside.csv")


def _named(response: Response, name: str) -> Response:
    response["Content-Disposition"] = str(content_disposition_header(True, name))
    return response
