"""Writes the experiments' scores as a CSV file, and as a page of tables and plots that works offline."""

import csv
from collections.abc import Sequence
from html import escape
from pathlib import Path

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from clustering.experiments.running import Score
from clustering.formats.writers.spreadsheet_cells import inert_cell

MEASURES = {"purity": "Purity", "kl": "KL divergence", "ari": "ARI", "nmi": "NMI"}
TITLES = {
    "methods": "The published method, its parts and its rivals",
    "rotation": "Upright and rotated tracks",
    "similarity": "The full similarity matrix, 100 references, and their code",
    "ablation": "What each part of our method adds",
}
STYLE = """
body { max-width: 1000px; margin: 2em auto; padding: 0 1em; font: 15px system-ui, sans-serif; }
table { border-collapse: collapse; }
th, td { padding: 3px 12px; border-bottom: 1px solid #ddd; text-align: right; }
th:first-child { padding-left: 0; text-align: left; font-weight: normal; }
"""


def write_report(scores: Sequence[Score], folder: Path) -> None:
    with (folder / "scores.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(
            [Score._fields, *(score._replace(tracks=inert_cell(score.tracks)) for score in scores)]
        )
    parts = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>Experiments</title><style>{STYLE}</style>'
    ]
    parts.append(
        "<h1>Experiments</h1><p>Means over seeds. KL divergence is best at 0, and the others at 1.</p>"
    )
    for index, experiment in enumerate(dict.fromkeys(score.experiment for score in scores)):
        parts.append(f"<h2>{TITLES[experiment]}</h2>")
        for number, name in enumerate(dict.fromkeys(score.tracks for score in scores)):
            means = _means(
                [score for score in scores if (score.experiment, score.tracks) == (experiment, name)]
            )
            plot = _plot(means).to_html(full_html=False, include_plotlyjs=index == number == 0)
            parts += [f"<h3>{escape(name)}</h3>", _table(means), plot]
    (folder / "report.html").write_text("\n".join(parts), encoding="utf-8")


def _means(scores: Sequence[Score]) -> dict[str, list[float]]:
    return {
        method: [
            float(np.mean([getattr(score, name) for score in scores if score.method == method]))
            for name in MEASURES
        ]
        for method in dict.fromkeys(score.method for score in scores)
    }


def _table(means: dict[str, list[float]]) -> str:
    head = "".join(f"<th>{title}</th>" for title in ("Method", *MEASURES.values()))
    rows = (
        f"<tr><th>{method}</th>" + "".join(f"<td>{value:.3f}</td>" for value in row)
        for method, row in means.items()
    )
    return f"<table><tr>{head}{''.join(rows)}</table>"


def _plot(means: dict[str, list[float]]) -> go.Figure:
    figure = make_subplots(1, len(MEASURES), shared_yaxes=True, subplot_titles=list(MEASURES.values()))
    for column, values in enumerate(zip(*means.values(), strict=True), 1):
        figure.add_bar(
            x=values, y=list(means), orientation="h", marker_color="#0072b2", name="", row=1, col=column
        )
    figure.update_yaxes(autorange="reversed")
    figure.update_layout(
        showlegend=False, template="plotly_white", height=90 + 26 * len(means), margin={"t": 40, "b": 30}
    )
    return figure
