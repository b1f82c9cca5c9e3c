from pathlib import Path
from typing import Any, get_args

from django.core.management import CommandParser

from clustering.engine.settings import By
from clustering.errors import InputError
from clustering.management.base import StandaloneCommand
from clustering.management.reading import add_reading_arguments, reading_options

NAMES = ("methods", "rotation", "similarity", "ablation")


class Command(StandaloneCommand):
    help = "Repeat the published method's experiments on labelled files, or on simulated flight patterns."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "files", nargs="*", type=Path, metavar="FILE", help="each file is one labelled set"
        )
        parser.add_argument("-o", "--output", type=Path, default=Path("experiments"), metavar="FOLDER")
        parser.add_argument(
            "--label", default="label", metavar="COLUMN", help="the true classes (default label)"
        )
        parser.add_argument(
            "--by", choices=get_args(By), help="for our method (default route; simulated: shape)"
        )
        parser.add_argument(
            "--only", nargs="+", choices=NAMES, default=NAMES, help="run only these experiments"
        )
        parser.add_argument(
            "--seeds", type=int, default=1, metavar="N", help="how many seeds to average (default 1)"
        )
        add_reading_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        # Imported here so that --help need not wait for them.
        from clustering.experiments.report import write_report
        from clustering.experiments.running import labelled_sample, run_experiments
        from clustering.formats.loading import load_tracks
        from clustering.tracks.simulation import simulated_patterns

        if options["seeds"] < 1:
            raise InputError("--seeds must be 1 or more.")
        column, folder = options["label"], options["output"]
        by: By = options["by"] or ("route" if options["files"] else "shape")
        sets = {
            str(file): labelled_sample(load_tracks([file], *reading_options(options))[0], column, str(file))
            for file in options["files"]
        }
        if not sets:
            sets, column = {"Simulated flight patterns": simulated_patterns()}, "pattern"
        folder.mkdir(parents=True, exist_ok=True)
        scores = []
        for score in run_experiments(sets, column, by, options["only"], options["seeds"]):
            scores.append(score)
            self.stderr.write(f"{score.tracks}, {score.experiment}, {score.method}: ARI {score.ari:.3f}", str)
        write_report(scores, folder)
        self.stdout.write(f"Wrote {folder / 'report.html'} and {folder / 'scores.csv'}.")
