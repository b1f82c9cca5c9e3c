import os
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from django.core.management import CommandParser

from clustering.engine.analysis.wording import no_clusters, require_routes, route_rules_in_words
from clustering.engine.assignment import Assignment
from clustering.engine.results import Clustering, Grouping
from clustering.engine.settings import By, Detector, Method, Settings
from clustering.errors import InputError
from clustering.formats.options import flag
from clustering.formats.scoping import Scoping
from clustering.formats.writers.results import FORMATS, save_layer, write_csv
from clustering.management.base import StandaloneCommand
from clustering.management.progress import advance, progress_bar, run_with_bar
from clustering.management.reading import add_reading_arguments, reading_options, refuse_to_overwrite
from clustering.tracks.arrays import Tracks
from clustering.tracks.scope import Scope
from clustering.units import counted

if TYPE_CHECKING:
    from clustering.engine.model import Model
    from clustering.tables import Tables

EXTENSIONS = ", ".join(each.extension for each in FORMATS.values())


def _is_report(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() == ".html"


def _needs_features(settings: Settings, options: dict[str, Any]) -> bool:
    """Routes alone need no training, and no torch. The silhouette of --score is measured on the features."""
    is_asked = settings.k or options["model"] or options["save_model"] or options["score"] is not None
    return bool(is_asked) or not settings.finds_routes


class Command(StandaloneCommand):
    help = "Cluster the tracks in files, and write one row a track. Needs no database or broker."

    def add_arguments(self, parser: CommandParser) -> None:
        # Otherwise a southern latitude, as in --within -33.9,151.2,5km, would be taken for an option.
        parser._negative_number_matcher = re.compile(r"-\.?\d")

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
            help=f"one of {EXTENSIONS}, or .html for a report; CSV on standard output if left out",
        )
        parser.add_argument(
            "--representatives", action="store_true", help="write only each cluster's central track"
        )
        parser.add_argument(
            "--summary", type=Path, metavar="OUT", help="also write a row a cluster, with its figures"
        )
        parser.add_argument(
            "--events", type=Path, metavar="OUT", help="also write a row for each unusual stretch"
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
        scope = parser.add_argument_group(
            "which part", "An area is a file of polygons. Times without a zone are UTC."
        )
        for name, value in {
            "within": "AREA",
            "above": "HEIGHT",
            "below": "HEIGHT",
            "since": "TIME",
            "until": "TIME",
        }.items():
            scope.add_argument(flag(name), metavar=value, help=Scope.model_fields[name].description)
        add_reading_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        settings, model, clip = self.checked_settings(options), None, None
        # Imported here so that --help, and mistakes in the options, need not wait for them.
        if options["model"]:
            from clustering.engine.model import load_model

            model, clip = load_model(options["model"])
        scoping = Scoping(options, flag, clip)
        from clustering.formats.loading import load_tracks

        # Reading leaves Python idle for much of its time, which the engine's libraries take to load.
        with ThreadPoolExecutor(1) as loader:
            loader.submit(import_module, "torch" if _needs_features(settings, options) else "numba")
            tracks, report = load_tracks(options["files"], *reading_options(options))
        self.say(report.summary())
        tracks = scoping.apply(tracks)
        if (column := options["score"]) and not any(values.get(column) for values in tracks.attributes):
            others = ", ".join(sorted({name for values in tracks.attributes for name in values})) or "none"
            raise InputError(f"No column named {column} holds labels. The spare columns are: {others}.")

        from clustering.tables import Tables

        result, settings, has_routes = self.work(tracks, settings, model, options)
        if options["save_model"] and isinstance(result, Clustering):
            from clustering.engine.model import save_model

            save_model(options["save_model"], result.model, scoping.clip)
        self.say_result(result, settings)
        self.write(Tables(tracks, result, settings, has_routes, scoping.clip), options)
        if column is not None:
            self.say_scores(tracks, result, column)

    def work(
        self, tracks: Tracks, settings: Settings, model: "Model | None", options: dict[str, Any]
    ) -> tuple[Assignment, Settings, bool]:
        """With the settings that applied, and whether the clusters are routes."""
        if not _needs_features(settings, options):
            from clustering.engine.grouping import group_by_routes

            with progress_bar("Routes") as bar:
                return group_by_routes(tracks, settings, advance(bar)), settings, True

        from clustering.engine import pipeline

        if model:
            if options["events"]:
                require_routes(model.encoder.settings)
            with progress_bar("Placing") as bar:
                return (
                    pipeline.place(tracks, model, advance(bar)),
                    model.encoder.settings,
                    bool(model.route_rules()),
                )
        result = pipeline.cluster(tracks, settings, partial(run_with_bar, settings))
        return result, settings, bool(result.route_rules)

    def write(self, tables: "Tables", options: dict[str, Any]) -> None:
        if _is_report(output := options["output"]):
            first, *others = options["files"]
            title = first.name + f" and {counted(len(others), 'other file')}" * bool(others)
            output.write_text(tables.report_html(title), "utf-8")
        elif output:
            save_layer(output, [tables.track_layer(options["representatives"])])
        else:
            write_csv([tables.track_layer(options["representatives"])], self.stdout)
        if options["summary"]:
            save_layer(options["summary"], [tables.summary_layer()])
        if options["events"]:
            save_layer(options["events"], [events := tables.event_layer])
            self.say(f"{counted(len(events.rows), 'event')}.")

    def checked_settings(self, options: dict[str, Any]) -> Settings:
        outputs, model = (
            [options[name] for name in ("output", "summary", "events") if options[name]],
            options["model"],
        )
        tables = outputs[_is_report(options["output"]) :]
        if odd := next((each for each in tables if each.suffix.lower()[1:] not in FORMATS), None):
            raise InputError(
                f"The extension of {odd.name} chooses the format, so use one of {EXTENSIONS}. -o also takes .html."
            )
        if model and options["representatives"]:
            raise InputError("Placed tracks have no representatives, so --model does not go with that.")
        targets = [*outputs, *filter(None, [options["save_model"]])]
        if len({each.resolve() for each in targets}) < len(targets):
            raise InputError("The result, the summary, the events and the model need a file each.")
        area = [path for path in [Path(options["within"] or "")] if path.is_file()]
        for target in targets:
            refuse_to_overwrite(target, options["files"] + area)
            if not os.access(target.parent, os.W_OK):
                raise InputError(f"The folder {target.parent} is missing, or cannot be written to.")
        if model and any(options[name] is not None for name in (*Settings.model_fields, "save_model")):
            raise InputError("A saved model has its own settings, so --model goes only with reading options.")
        settings = Settings.parse(options, lambda name: "k" if name == "k" else flag(name))
        if options["events"]:
            require_routes(settings)
        return settings

    def say_result(self, result: Assignment, settings: Settings) -> None:
        tracks, outliers = counted(len(result.labels), "track"), counted(result.outliers.sum(), "outlier")
        if isinstance(result, Grouping) and not result.k:
            heading, advice = no_clusters(settings.by)
            self.say(f"{heading} among {tracks}, so each is an outlier. {advice}")
        else:
            clusters = counted(len(set(result.labels[~result.outliers])), "cluster")
            self.say(f"{tracks} in {clusters} by {settings.by}, with {outliers}.")
        if isinstance(result, Grouping) and (rules := result.route_rules):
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
