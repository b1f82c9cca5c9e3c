"""The gallery of aligned figures, which a run by shape opens on."""

from uuid import UUID

import numpy as np
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import require_safe

from clustering.engine.analysis.figures import laid_onto
from clustering.reports.sketches import sketch
from clustering.views.base import SignedInRequest
from clustering.views.review.page_state import OUTLIERS, PageState, finished_run
from clustering.views.review.selection import Selection
from clustering.views.review.sketches import figures_by_key

MOST_FIGURES = 200
FIGURES_IN_A_ROW, MOST_ROWS = 12, 40


@gzip_page
@require_safe
def gallery(request: SignedInRequest, run_id: UUID) -> HttpResponse:
    """A sample of each cluster's figures, or many of the opened one's, turned to lie like its representative."""
    run, page_state = finished_run(request.user, run_id), PageState.parse(request.GET)
    summaries = run.shown_clusters()
    selection = Selection(run, page_state)
    members, passes = selection.members, selection.listed if page_state.is_narrowed else selection.filtered
    if page_state.cluster in (None, OUTLIERS):
        summaries = [each for each in summaries if not page_state.hides(each.cluster.number)]
    else:
        summaries = [each for each in summaries if each.cluster.number == page_state.cluster]
    # The track under review starts every row, for comparison with each cluster. Its own cluster's row is first.
    judged = [member] if page_state.view == "queue" and (member := selection.opened_track()) else []
    summaries.sort(key=lambda each: [member.cluster_id != each.cluster.pk for member in judged])
    summaries, unshown = summaries[:MOST_ROWS], len(summaries[MOST_ROWS:])
    limit = MOST_FIGURES if len(summaries) == 1 else FIGURES_IN_A_ROW
    models = {each.cluster_id: each.representative_id for each in summaries if each.representative_id}
    representatives = list(models.values())
    is_leading = passes & members.has(np.array(representatives, int))
    leading = set(selection.keys(is_leading).tolist())
    is_sampled = passes & ~is_leading & (members.outliers == (page_state.cluster == OUTLIERS))
    groups = members.groups([each.cluster.number for each in summaries])
    samples = {
        number: members.track_ids[own[is_sampled[own]][:limit]].tolist() for number, own in groups.items()
    }
    wanted = [*representatives, *(key for each in summaries for key in samples[each.cluster.number])]
    figures = figures_by_key([*wanted, *(member.track_id for member in judged)])
    settings, rows = run.engine_settings, []
    for each in summaries:
        model = figures[models[each.cluster_id]][0]
        keys = [*(leading & {models[each.cluster_id]}), *samples[each.cluster.number]]
        shown = list(dict.fromkeys([*(member.track_id for member in judged), *keys]))[:limit]
        drawn = [(key, figures[key][1], sketch(laid_onto(figures[key][0], model, settings))) for key in shown]
        rows += [(each, drawn)] if keys else []
    return render(request, "review/gallery.html", {"rows": rows, "judged": judged, "unshown": unshown})
