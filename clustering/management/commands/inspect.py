import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.core.management import CommandParser

from clustering.formats.options import flag
from clustering.management.base import StandaloneCommand
from clustering.management.reading import add_reading_arguments, reading_options, refuse_to_overwrite
from clustering.units import counted

if TYPE_CHECKING:
    from clustering.formats.schema.detected import DetectedSchema, Extent
    from clustering.tracks.cleaning.report import ImportReport


class Command(StandaloneCommand):
    help = "Show how files are read: their columns, units and extent, and what cleaning would set aside."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
        parser.add_argument("--json", action="store_true", help="Print one JSON object.")
        parser.add_argument("--set-aside", type=Path, metavar="OUT.csv", help="Write every row set aside.")
        add_reading_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        # Imported here so that --help need not wait for them.
        from clustering.formats.loading import read_and_build
        from clustering.formats.schema.detected import Extent
        from clustering.formats.writers.set_aside import write_set_aside

        understood, built, report = read_and_build(options["files"], *reading_options(options), asks=False)
        extent = Extent.of(built.positions)
        if out := options["set_aside"]:
            refuse_to_overwrite(out, options["files"])
            with out.open("wb") as file:
                write_set_aside(built.positions, built.reasons, file)
        if options["json"]:
            details = {
                "understood": [one.model_dump(mode="json") for one in understood],
                "thresholds": built.thresholds,
                "report": report.model_dump(mode="json"),
            }
            self.stdout.write(json.dumps(extent.model_dump(mode="json") | details, indent=2))
            return
        lines = [line for one in understood for line in _reading_lines(one)]
        self.stdout.write(
            "\n".join([*lines, *_extent_lines(extent), *_report_lines(report, built.thresholds)])
        )


def _reading_lines(one: "DetectedSchema") -> Iterator[str]:
    others = f" and {counted(one.files - 1, 'more file')}" if one.files > 1 else ""
    yield f"{one.file}{others}: {one.format}" + (f", {one.layout}" if one.layout else "")
    for role, column in one.described_columns():
        yield f"  {role:<11}{column}"
    if one.attributes:
        yield f"  attributes {', '.join(one.attributes)}"
    if one.unused:
        yield f"  not kept   {', '.join(one.unused)}"


def _extent_lines(extent: "Extent") -> Iterator[str]:
    yield f"\n{counted(extent.positions, 'valid position')} of {counted(extent.objects, 'object')}"
    if extent.bbox:
        yield "  longitude  {0:.5f} to {2:.5f}\n  latitude   {1:.5f} to {3:.5f}".format(*extent.bbox)
    if extent.first and extent.last:
        yield f"  time       {extent.first:%Y-%m-%d %H:%M:%S} to {extent.last:%Y-%m-%d %H:%M:%S} UTC"


def _report_lines(report: "ImportReport", thresholds: dict[str, float]) -> Iterator[str]:
    yield f"\n{report.summary()}"
    for entry in report.set_aside:
        yield f"  {entry.text}: " + ", ".join(
            f"line {example.line}" + (f" ({example.unreadable!r})" if example.unreadable else "")
            for example in entry.examples
        )
    yield from (f"  {reason}" for reason in report.passed_over)
    if thresholds:
        listed = ", ".join(f"{flag(name)} {value:.0f}" for name, value in thresholds.items())
        yield f"\nThresholds of the median object: {listed}"
