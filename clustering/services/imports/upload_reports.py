"""What pages and the API tell about an upload."""

import io
from collections.abc import Iterator

import numpy as np
from django.db.models import OuterRef, QuerySet, Subquery
from django.db.models.functions import Length

from clustering.models import Dataset, Job, Upload
from clustering.tracks.positions import Positions

ROWS_AT_ONCE = 200_000


def listed_uploads(dataset: Dataset) -> QuerySet[Upload]:
    """Those past their preview, newest first, each with the `state` and `message` of its latest import."""
    latest = Job.objects.filter(upload=OuterRef("pk")).order_by("-queued_at")[:1]
    uploads = dataset.uploads.filter(previewer=None).reverse()
    return uploads.annotate(**{name: Subquery(latest.values(name)) for name in ("state", "message")})


def set_aside_csv(upload: Upload) -> Iterator[bytes]:
    # Imported here, since it brings polars into the web process.
    from clustering.formats.writers.set_aside import write_set_aside

    parts = upload.raw_positions.order_by("pk")
    batches: dict[int, list[int]] = {0: []}
    rows = 0
    for pk, size in parts.values_list("pk", Length("reasons")):
        batches.setdefault(rows // ROWS_AT_ONCE, []).append(pk)
        rows += size
    for number, keys in batches.items():
        stored = list(parts.filter(pk__in=keys).values_list("positions", "reasons"))
        positions = Positions.join(Positions.decode(encoded) for encoded, _ in stored)
        reasons = np.frombuffer(b"".join(reasons for _, reasons in stored), np.uint8)
        write_set_aside(positions, reasons, out := io.BytesIO(), header=not number)
        yield out.getvalue()
