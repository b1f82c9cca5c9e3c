from clustering.engine.analysis.colouring import colour_apart
from clustering.models import Run
from clustering.palette import PALETTE
from clustering.services.traffic.figures import lines_of
from clustering.storage.bulk_rows import update_rows


def colour_new_clusters(run: Run, first_number: int) -> None:
    """Of the clusters from that number on, recolours those that the palette had no colour left for."""
    shown = run.busiest_clusters()
    clusters = [each.cluster for each in shown]
    kept = [
        each.colour if each.number < first_number or each.colour in PALETTE else None for each in clusters
    ]
    if all(kept):
        return
    lines = lines_of(keys := [each.representative_id or 0 for each in shown])
    for cluster, colour in zip(clusters, colour_apart([lines[key] for key in keys], kept), strict=True):
        cluster.colour = colour
    update_rows([each for each in clusters if each.number >= first_number], ["colour"])
