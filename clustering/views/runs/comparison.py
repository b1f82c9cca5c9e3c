"""A run against another, as a flow diagram, and against the user's labels, as a confusion matrix."""

from collections import Counter
from typing import Any

import numpy as np
from django.db.models import F, Func, TextField, Value

from clustering.models import Cluster, Run, Track
from clustering.services.snapshots import snapshot_of
from clustering.storage.bulk_rows import binary_rows, is_any_of

# The x range of the flows. The clusters' names are on either side.
LEFT, RIGHT = 212, 588
GAP = 8
LEAST_ROW = 9
MOST_LABELS, MOST_CLUSTERS = 40, 80
COMPARED_TRACKS = 20_000


def _flows(before: Run, after: Run) -> dict[tuple[Cluster, Cluster], int]:
    then, now = snapshot_of(before), snapshot_of(after)
    # In the order of their keys, the tracks that both have are in step.
    shared = ((then.has(now.track_ids), then), (now.has(then.track_ids), now))
    sources, targets = (each.counted[mask][np.argsort(each.track_ids[mask])] for mask, each in shared)
    pairs, counts = np.unique(
        (sources.astype(int) << 32 | targets)[np.minimum(sources, targets) > 0], return_counts=True
    )
    old, new = ({each.number: each for each in run.series.clusters.all()} for run in (before, after))
    return {
        (old[pair >> 32], new[pair % 2**32]): count
        for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True)
    }


def flow_diagram(before: Run, after: Run) -> dict[str, Any]:
    """Of the clusters that gained or lost a track."""
    every = _flows(before, after)
    changed = {cluster for source, target in every if source != target for cluster in (source, target)}
    flows, total = {pair: count for pair, count in every.items() if pair[0] in changed}, sum(every.values())
    sources = sorted({source for source, _ in flows}, key=lambda each: each.number)
    source_ranks = {each: rank for rank, each in enumerate(sources)}
    # Each cluster on the right goes beside its main source, so that few flows cross.
    main = {target: source_ranks[source] for source, target in sorted(flows, key=flows.__getitem__)}
    targets = sorted(main, key=lambda key: (main[key], key.number))
    target_ranks = {each: rank for rank, each in enumerate(targets)}
    scale = max(320, 12 * max(len(sources), len(targets))) / max(sum(flows.values()), 1)
    nodes, tops, height = [], [], 0.0
    for side, keys in enumerate((sources, targets)):
        sizes: Counter[Cluster] = Counter()
        for pair, count in flows.items():
            sizes[pair[side]] += count
        top, y = {}, float(GAP)
        for key in keys:
            tall = sizes[key] * scale
            top[key], middle = y, round(y + tall / 2 + 4, 1)
            place = {"y": round(y, 1), "height": round(max(tall, 1), 1), "middle": middle, "right": side}
            nodes.append({"cluster": key, "size": sizes[key]} | place)
            y += max(tall, LEAST_ROW) + GAP
        tops.append(top)
        height = max(height, y)
    bands = []
    for source, target in sorted(flows, key=lambda pair: (source_ranks[pair[0]], target_ranks[pair[1]])):
        count, start, end = flows[source, target], tops[0][source], tops[1][target]
        tops[0][source], tops[1][target] = start + count * scale, end + count * scale
        outline = _band(start, end, max(count * scale, 0.7))
        bands.append({"source": source, "target": target, "count": count, "path": outline})
    return {
        "nodes": nodes,
        "bands": bands,
        "height": round(height),
        "total": total,
        "kept": sum(count for (source, target), count in every.items() if source == target),
        "only_before": sum(each.members for each in before.shown_clusters()) - total,
        "only_after": sum(each.members for each in after.shown_clusters()) - total,
    }


def _band(start: float, end: float, width: float) -> str:
    middle, start_low, end_low = (LEFT + RIGHT) / 2, start + width, end + width
    return (
        f"M{LEFT},{start:.1f} C{middle},{start:.1f} {middle},{end:.1f} {RIGHT},{end:.1f} V{end_low:.1f}"
        f" C{middle},{end_low:.1f} {middle},{start_low:.1f} {LEFT},{start_low:.1f}Z"
    )


def confusion_matrix(run: Run, column: str) -> dict[str, Any]:
    """The commonest labels against the corrected clusters, ordered so that agreement lies on the diagonal."""
    # Django's own key look-up would take a column named "2024" for an index.
    label = Func(F("attributes"), Value(column), function="jsonb_extract_path_text", output_field=TextField())
    members = snapshot_of(run)
    sample = members.take((rows := np.flatnonzero(~members.outliers))[:COMPARED_TRACKS])
    tracks = Track.objects.filter(is_any_of("id", np.sort(sample.track_ids)))
    names = dict(binary_rows(tracks.values_list("pk", label)))
    pairs = zip(map(names.get, sample.track_ids.tolist()), sample.clusters.tolist(), strict=True)
    counts = Counter((name, number) for name, number in pairs if name)
    totals: Counter[str] = Counter()
    for (name, _), count in counts.items():
        totals[name] += count
    commonest, most, held = dict(totals.most_common(MOST_LABELS)), Counter[int](), Counter[int]()
    for (name, number), count in counts.items():
        most[number], held[number] = max(most[number], count), held[number] + count * (name in commonest)
    shown = [summary.cluster for summary in run.shown_clusters()]
    clusters = sorted(
        sorted(shown, key=lambda each: -held[each.number])[:MOST_CLUSTERS], key=lambda each: each.number
    )
    table = {name: [counts[name, cluster.number] for cluster in clusters] for name in commonest}
    lines = [
        (name, totals[name], [(count, round(100 * count / totals[name])) for count in table[name]])
        for name in sorted(table, key=lambda name: (table[name].index(max(table[name])), name))
    ]
    return {
        "column": column,
        "clusters": clusters,
        "rows": lines,
        "left_out": len(totals) - len(lines),
        "clusters_left_out": len(shown) - len(clusters),
        "sample": sample.size if sample.size < len(rows) else None,
        "purity": most.total() / max(totals.total(), 1),
    }
