"""A new dataset's units and time zone, from its first file's layout and its tracks."""

from clustering.engine.naming.descriptions import are_flying
from clustering.engine.naming.zones import zone_around
from clustering.formats.schema.detected import DetectedSchema
from clustering.models import Dataset, Track, Upload

SAMPLED_TRACKS = 15


def guess_display(dataset: Dataset, upload: Upload) -> None:
    """Only what nobody has chosen yet."""
    if dataset.units and dataset.time_zone:
        return
    keys = dataset.tracks.current().order_by("fingerprint").values_list("pk", flat=True)[:SAMPLED_TRACKS]
    if not len(sample := Track.objects.in_order(list(keys))):
        return
    schema, starts = DetectedSchema.model_validate(upload.understood[0]), sample.samples[sample.offsets[:-1]]
    units = "aviation" if are_flying(sample) else schema.usual_units
    if (zone := schema.timezone) in (None, "UTC"):
        # Aviation keeps to UTC everywhere.
        zone = "UTC" if units == "aviation" else zone_around(starts[["lon", "lat"]].tolist())
    Dataset.objects.filter(pk=dataset.pk, units="").update(units=units)
    Dataset.objects.filter(pk=dataset.pk, time_zone="").update(time_zone=zone)
