"""Files as HTTP responses, for the pages and the API alike."""

import os
from collections.abc import AsyncIterator, Iterator
from functools import partial
from typing import TypeVar

from asgiref.sync import sync_to_async
from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils.http import content_disposition_header

from clustering.models import Run, Upload
from clustering.services.exports import export_run
from clustering.services.imports.upload_reports import set_aside_csv
from trajsite.pooling import give_back

Response = TypeVar("Response", bound=HttpResponseBase)


# A file up to this size is sent in one piece.
PIECE_BYTES = 2**22


def export_download(run: Run, format_name: str, of: str) -> HttpResponseBase:
    name, media_type, content = export_run(run, format_name, of)
    size, _ = content.seek(0, os.SEEK_END), content.seek(0)
    if size <= PIECE_BYTES:
        with content:
            return _named(HttpResponse(content.read(), media_type), name)

    def pieces() -> Iterator[bytes]:
        with content:
            yield from iter(partial(content.read, PIECE_BYTES), b"")

    response = _streamed(pieces(), media_type, name)
    response["Content-Length"] = size
    return response


def set_aside_download(upload: Upload) -> StreamingHttpResponse:
    return _streamed(set_aside_csv(upload), "text/csv; charset=utf-8", f"{upload.name} set aside.csv")


def _streamed(pieces: Iterator[bytes], media_type: str, name: str) -> StreamingHttpResponse:
    def next_piece() -> bytes | None:
        try:
            return next(pieces, None)
        finally:
            give_back()

    # Django would gather a plain iterator's whole output before sending any.
    async def stream() -> AsyncIterator[bytes]:
        while (piece := await sync_to_async(next_piece)()) is not None:
            yield piece

    return _named(StreamingHttpResponse(stream(), media_type), name)


def _named(response: Response, name: str) -> Response:
    response["Content-Disposition"] = str(content_disposition_header(True, name))
    return response
