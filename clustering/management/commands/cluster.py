import os
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, get_args

import numpy as np
from django.core.management import CommandParser

from clustering.engine.analysis.wording import no_clusters, route_rules_in_words
from clustering.engine.assignment import Assignment
from clustering.engine.results import Clustering
from clustering.engine.settings import By, Detector, Method, Settings
from clustering.errors import InputError
from clustering.formats.options import flag
from clustering.formats.writers.result_rows import ResultRow
from clustering.formats.writers.results import FORMATS, save_results, write_results
from clustering.management.base import StandaloneCommand
from clustering.management.progress import advance, progress_bar, run_with_bar
from clustering.management.reading import add_reading_arguments, reading_options, refuse_to_overwrite
from clustering.palette import free_colours
from clustering.tracks.arrays import Tracks, as_datetime
from clustering.tracks.cleaning.report import counted

EXTENSIONS = ", ".join(each.extension for each in FORMATS.values())


class Command(StandaloneCommand):
    help = "Cluster the tracks in files, and write one row a track. Needs no database or broker."

    def add_arguments(self, parser: CommandParser) -> None:
        def setting(*flags: str, **details: Any) -> None:
            field = Settings.model_fields[flags[-1].lstrip("-").replace("-", "_")]
            default = f" (default {field.default})" if isinstance(field.default, str) else ""
            parser.add_argument(*flags, help=f"{field.description}{default}", default=None, **details)

        parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
        parser.add_argument(
            "-o",
            "--output",
            type=Path,
            metavar="OUT",
            help=f"one of {EXTENSIONS}; CSV on standard output if left out",
        )
        parser.add_argument(
            "--representatives", action="store_true", help="write only each cluster's central track"
        )
        setting("--by", choices=get_args(By))
        setting("-k", metavar="N")
        setting("--tolerance", metavar="DISTANCE")
        setting("--min-tracks", metavar="N")
        setting("--either-direction", action="store_true")
        setting("--mirror", action="store_true")
        setting("--method", choices=get_args(Method))
        setting("--detector", choices=get_args(Detector))
        setting("--seed", metavar="N")
        parser.add_argument(
            "--score",
            nargs="?",
            const="",
            metavar="COLUMN",
            help="print the silhouette, and scores against a column",
        )
        parser.add_argument(
            "--save-model", type=Path, metavar="MODEL.npz", help="keep the model, for --model"
        )
        parser.add_argument(
            "--model", type=Path, metavar="MODEL.npz", help="place the tracks into a saved model's clusters"
        )
        add_reading_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        # Imported here so that --help, and mistakes in the options, need not wait for them.
        from clustering.formats.loading import load_tracks

        settings = self.checked_settings(options)
        tracks, report = load_tracks(options["files"], *reading_options(options))
        self.say(report.summary())
        if (column := options["score"]) and not any(values.get(column) for values in tracks.attributes):
            others = ", ".join(sorted({name for values in tracks.attributes for name in values})) or "none"
            raise InputError(f"No column named {column} holds labels. The spare columns are: {others}.")

        from clustering.engine import pipeline
        from clustering.engine.model import load_model, save_model

        result: Assignment
        if options["model"]:
            model = load_model(options["model"])
            settings = model.encoder.settings
            with progress_bar("Placing") as bar:
                result = pipeline.place(tracks, model, advance(bar))
        else:
            result = pipeline.cluster(tracks, settings, partial(run_with_bar, settings))
            if options["save_model"]:
                save_model(options["save_model"], result.model)
        self.write(tracks, result, options["output"], options["representatives"])
        self.say_result(result, settings)
        if column is not None:
            self.say_scores(tracks, result, column)

    def write(
        self, tracks: Tracks, result: Assignment, output: Path | None, only_representatives: bool
    ) -> None:
        from clustering.tracks.lines import simplified_lines

        rows = list(result_rows(tracks, result))
        kept = [i for i, row in enumerate(rows) if row.representative or not only_representatives]
        rows = [rows[i] for i in kept]
        if output:
            save_results(output, rows, lambda: simplified_lines(tracks)[kept])
        else:
            write_results(rows, self.stdout)

    def checked_settings(self, options: dict[str, Any]) -> Settings:
        output, model = options["output"], options["model"]
        if output and output.suffix.lower()[1:] not in FORMATS:
            raise InputError(
                f"The extension of {output.name} chooses the format, so use one of {EXTENSIONS}."
            )
        if model and options["representatives"]:
            raise InputError("Placed tracks have no representatives, so --model does not go with that.")
        if output and options["save_model"] and output.resolve() == options["save_model"].resolve():
            raise InputError("The result and the model need a file each.")
        for target in filter(None, (output, options["save_model"])):
            refuse_to_overwrite(target, options["files"])
            if not os.access(target.parent, os.W_OK):
                raise InputError(f"The folder {target.parent} is missing, or cannot be written to.")
        if model and any(options[name] is not None for name in (*Settings.model_fields, "save_model")):
            raise InputError("A saved model has its own settings, so --model goes only with reading options.")
        return Settings.parse(options, lambda name: "k" if name == "k" else flag(name))

    def say_result(self, result: Assignment, settings: Settings) -> None:
        tracks, outliers = counted(len(result.labels), "track"), counted(result.outliers.sum(), "outlier")
        if isinstance(result, Clustering) and not result.k:
            heading, advice = no_clusters(settings.by)
            self.say(f"{heading} among {tracks}, so each is an outlier. {advice}")
        else:
            clusters = counted(len(set(result.labels[~result.outliers])), "cluster")
            self.say(f"{tracks} in {clusters} by {settings.by}, with {outliers}.")
        if isinstance(result, Clustering) and (rules := result.model.route_rules()):
            self.say(route_rules_in_words(rules))

    def say_scores(self, tracks: Tracks, result: Assignment, column: str) -> None:
        from clustering.engine.analysis.scores import column_scores, silhouette

        if isinstance(result, Clustering) and (value := silhouette(result)) is not None:
            self.say(f"Silhouette {value:.3f}.")
        if column:
            text = "Against {column}: purity {purity:.3f}, KL {kl:.3f}, ARI {ari:.3f}, NMI {nmi:.3f}."
            self.say(text.format(**column_scores(result.labels, tracks.attributes, column)))

    def say(self, message: str) -> None:
        self.stderr.write(message, str)


def result_rows(tracks: Tracks, result: Assignment) -> Iterator[ResultRow]:
    representatives = set(result.representatives.tolist()) if isinstance(result, Clustering) else set()
    colours = list(islice(free_colours([]), int(result.labels.max()) + 1))
    starts, ends = tracks.time_spans()
    counts, outliers = np.diff(tracks.offsets), result.outliers
    for i, label in enumerate(result.labels.tolist()):
        yield ResultRow(
            object_id=tracks.object_ids[i],
            start=as_datetime(starts[i]),
            end=as_datetime(ends[i]),
            positions=int(counts[i]),
            cluster=label + 1,
            cluster_name=f"Cluster {label + 1}",
            firmness=float(result.firmness[i]),
            outlier_score=float(result.outlier_scores[i]),
            outlier=bool(outliers[i]),
            representative=i in representatives,
            machine_cluster=label + 1,
            colour=colours[label],
        )
