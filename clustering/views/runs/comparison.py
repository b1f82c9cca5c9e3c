"""A run against another, as a flow diagram, and against the user's labels, as a confusion matrix."""

from collections import Counter
from typing import Any
from uuid import UUID

from django.db import connection
from django.db.models import Count, F, Func, TextField, Value

from clustering.models import Cluster, Membership, Run

# The x range of the flows. The clusters' names are on either side.
LEFT, RIGHT = 212, 588
GAP = 8
LEAST_ROW = 9
MOST_LABELS = 40


def _flows(before: Run, after: Run) -> dict[tuple[UUID, UUID], int]:
    # Django would join the two through the tracks' wide rows.
    table = Membership._meta.db_table
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT one.cluster_id, other.cluster_id, count(*) FROM {table} one JOIN {table} other"
            " USING (track_id) WHERE one.run_id = %s AND other.run_id = %s"
            " AND NOT one.outlier AND NOT other.outlier GROUP BY 1, 2",
            [before.pk, after.pk],
        )
        return {(source, target): count for source, target, count in cursor}


def flow_diagram(before: Run, after: Run) -> dict[str, Any]:
    flows = _flows(before, after)
    total = sum(flows.values())
    clusters = Cluster.objects.in_bulk({key for pair in flows for key in pair})
    sources = sorted({source for source, _ in flows}, key=lambda key: clusters[key].number)
    # Each cluster on the right goes beside its main source, so that few flows cross.
    main = {target: sources.index(source) for source, target in sorted(flows, key=flows.__getitem__)}
    targets = sorted(main, key=lambda key: (main[key], clusters[key].number))
    scale = max(320, 12 * max(len(sources), len(targets))) / max(total, 1)
    nodes, tops, height = [], [], 0.0
    for side, keys in enumerate((sources, targets)):
        sizes: Counter[UUID] = Counter()
        for pair, count in flows.items():
            sizes[pair[side]] += count
        top, y = {}, float(GAP)
        for key in keys:
            tall = sizes[key] * scale
            top[key], middle = y, round(y + tall / 2 + 4, 1)
            place = {"y": round(y, 1), "height": round(max(tall, 1), 1), "middle": middle, "right": side}
            nodes.append({"cluster": clusters[key], "size": sizes[key]} | place)
            y += max(tall, LEAST_ROW) + GAP
        tops.append(top)
        height = max(height, y)
    bands = []
    for source, target in sorted(flows, key=lambda pair: (sources.index(pair[0]), targets.index(pair[1]))):
        count, start, end = flows[source, target], tops[0][source], tops[1][target]
        tops[0][source], tops[1][target] = start + count * scale, end + count * scale
        outline = _band(start, end, max(count * scale, 0.7))
        bands.append(
            {"source": clusters[source], "target": clusters[target], "count": count, "path": outline}
        )
    return {
        "nodes": nodes,
        "bands": bands,
        "height": round(height),
        "total": total,
        "kept": sum(count for (source, target), count in flows.items() if source == target),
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
    label = Func(
        F("track__attributes"), Value(column), function="jsonb_extract_path_text", output_field=TextField()
    )
    counted = (
        run.memberships.filter(outlier=False)
        .annotate(label=label)
        .values_list("label", "cluster")
        .annotate(Count("pk"))
    )
    counts = {(name, cluster): count for name, cluster, count in counted if name}
    totals: Counter[str] = Counter()
    for (name, _), count in counts.items():
        totals[name] += count
    clusters = [summary.cluster for summary in run.shown_clusters()]
    table = {
        name: [counts.get((name, cluster.pk), 0) for cluster in clusters]
        for name, _ in totals.most_common(MOST_LABELS)
    }
    rows = [
        (name, totals[name], [(count, round(100 * count / totals[name])) for count in table[name]])
        for name in sorted(table, key=lambda name: (table[name].index(max(table[name])), name))
    ]
    agreeing = sum(max((counts.get((name, each.pk), 0) for name in totals), default=0) for each in clusters)
    return {
        "column": column,
        "clusters": clusters,
        "rows": rows,
        "left_out": len(totals) - len(rows),
        "purity": agreeing / max(totals.total(), 1),
    }
