"""What pages and the API tell about an upload."""

import io
from collections.abc import AsyncIterator, Iterator

import numpy as np
from asgiref.sync import sync_to_async
from django.db.models import OuterRef, QuerySet, Subquery
from django.db.models.functions import Length
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from clustering.models import Dataset, Job, Upload
from clustering.tracks.positions import Positions
from trajsite.pooling import give_back

ROWS_AT_ONCE = 200_000


def listed_uploads(dataset: Dataset) -> QuerySet[Upload]:
    """Those past their preview, newest first, each with the `state` and `message` of its latest import."""
    latest = Job.objects.filter(upload=OuterRef("pk")).order_by("-queued_at")[:1]
    uploads = dataset.uploads.filter(previewer=None).reverse()
    return uploads.annotate(**{name: Subquery(latest.values(name)) for name in ("state", "message")})


def set_aside_download(upload: Upload) -> StreamingHttpResponse:
    pieces = _set_aside_csv(upload)

    def next_piece() -> bytes | None:
        try:
            return next(pieces, None)
        finally:
            give_back()

    # Django would gather a plain iterator's whole output before sending any.
    async def stream() -> AsyncIterator[bytes]:
        while (piece := await sync_to_async(next_piece)()) is not None:
            yield piece

    response = StreamingHttpResponse(stream(), content_type="text/csv; charset=utf-8")
    response["Content-Disposition"] = str(content_disposition_header(True, f"{upload.name} set aside.csv"))
    return response


def _set_aside_csv(upload: Upload) -> Iterator[bytes]:
    # Imported here, since it brings polars into the web process.
    from clustering.formats.set_aside import write_set_aside

    parts = upload.raw_positions.order_by("pk")
    batches: dict[int, list[int]] = {0: []}
    rows = 0
    for pk, size in parts.values_list("pk", Length("fates")):
        batches.setdefault(rows // ROWS_AT_ONCE, []).append(pk)
        rows += size
    for number, keys in batches.items():
        stored = list(parts.filter(pk__in=keys).values_list("positions", "fates"))
        positions = Positions.join(Positions.decode(encoded) for encoded, _ in stored)
        fates = np.frombuffer(b"".join(fates for _, fates in stored), np.uint8)
        write_set_aside(positions, fates, out := io.BytesIO(), header=not number)
        yield out.getvalue()
