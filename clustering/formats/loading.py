"""Files to tracks, in two steps that the site takes separately and `load_tracks` takes together.

reading = read_file(path, "monday.csv.gz", ReadOptions())       # may raise a QuestionError
reading.understood                                              # columns, units and zone, for a preview
reading.positions                                               # to store: see clustering.tracks.positions
built = build_tracks([reading.positions], CleaningOptions())    # see clustering.tracks.cleaning.building
"""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from clustering.errors import InputError
from clustering.formats.conversion import convert
from clustering.formats.detection import read_tables
from clustering.formats.limits import LimitError, Limits, check_bytes
from clustering.formats.options import QuestionError, ReadOptions, Recall, recall_nothing
from clustering.formats.schema.detected import DetectedSchema, merged
from clustering.formats.table import LoosePartError, Source
from clustering.formats.unpacking import Member, Unpacker
from clustering.tracks.arrays import Tracks
from clustering.tracks.cleaning.building import BuiltTracks, build_tracks
from clustering.tracks.cleaning.options import CleaningOptions
from clustering.tracks.cleaning.report import ImportReport, counted
from clustering.tracks.positions import Positions


@dataclass(frozen=True)
class Reading:
    positions: Positions
    understood: list[DetectedSchema]
    # Why each file of an archive that held no positions was passed over.
    skipped: list[str]
    # False if a preview may have stopped before the end.
    whole: bool = True

    def notes(self) -> list[str]:
        """Sentences for `ImportReport.notes`."""
        notes = [note for understanding in self.understood for note in understanding.notes]
        if self.skipped:
            notes.append(f"Passed over {counted(len(self.skipped), 'file')}: {' '.join(self.skipped[:3])}")
        return list(dict.fromkeys(notes))


def read_file(
    path: Path,
    name: str,
    options: ReadOptions,
    limits: Limits | None = None,
    *,
    enough: float = math.inf,
    progress: Callable[[float], None] = lambda share: None,
    recall: Recall = recall_nothing,
) -> Reading:
    """Read one upload, of any format, compressed or an archive. `name` is what the user calls it.

    Raises an `InputError` unless a position is valid. For a preview, stop soon after `enough` rows.
    """
    limits = limits or Limits()
    if not path.is_file():
        raise InputError(
            f"{name} is a folder. Name its files, or zip it." if path.is_dir() else f"{name} is not a file."
        )
    check_bytes(path.stat().st_size, limits.file_bytes, name)
    understood: list[DetectedSchema] = []
    skipped: list[InputError] = []

    def advance(member: Member, share: float) -> None:
        progress(member.at(share))

    def parts(members: Iterator[Member]) -> Iterator[Positions]:
        rows = 0
        for member in members:
            source = Source(
                member.path, member.name, options, limits, member.archived, partial(advance, member), recall
            )
            try:
                read = (
                    convert(table, source, limits.rows - rows, enough - rows) for table in read_tables(source)
                )
                tables = [found for found in read if found]
                if not tables:
                    raise InputError(f"{member.name} has no rows with positions.")
            except InputError as error:
                if not member.archived or _stops_archive(error, member.name):
                    raise
                skipped.append(error)
                continue
            for positions, schema in tables:
                understood.append(schema)
                rows += len(positions)
                yield positions
            if rows >= enough:
                return

    with TemporaryDirectory(prefix="trajsite-") as folder:
        unpacker = Unpacker(name, Path(folder), limits, progress, glimpse=enough < math.inf)
        positions = Positions.join(parts(unpacker.members(Member(path, name))))
    if not len(positions):
        # Report an incomplete Shapefile first: its other files would give a misleading "no latitude column" error.
        parts_of_one = [error for error in skipped if isinstance(error, LoosePartError)]
        questions = [error for error in skipped if isinstance(error, QuestionError)]
        raise (parts_of_one or questions or skipped or [InputError(f"{name} holds no files with tracks.")])[0]
    if positions.faults.all():
        report = build_tracks([positions], CleaningOptions()).report()
        raise InputError(f"{name} has no valid position. {_explained(report)}")
    reasons = [error.question if isinstance(error, QuestionError) else str(error) for error in skipped]
    return Reading(positions, merged(understood), reasons, len(positions) < enough and not unpacker.cut_short)


def read_with_what_fits(
    read: Callable[[ReadOptions], Reading], options: ReadOptions, optional: Collection[str]
) -> tuple[Reading, ReadOptions]:
    """Reads, leaving out any `optional` setting that the file contradicts, such as a column that it lacks."""
    while True:
        try:
            return read(options), options
        except QuestionError as error:
            given = options.model_dump(exclude_defaults=True)
            if error.option not in optional or given.pop(error.option, None) is None:
                raise
            options = ReadOptions(**given)


def read_and_build(
    paths: Sequence[Path], read: ReadOptions, cleaning: CleaningOptions
) -> tuple[list[DetectedSchema], BuiltTracks, ImportReport]:
    readings = [read_file(path, str(path), read) for path in paths]
    built = build_tracks([reading.positions for reading in readings], cleaning)
    report = built.report()
    report.notes = list(dict.fromkeys(note for reading in readings for note in reading.notes()))
    return [one for reading in readings for one in reading.understood], built, report


def load_tracks(
    paths: Sequence[Path], read: ReadOptions, cleaning: CleaningOptions
) -> tuple[Tracks, ImportReport]:
    """The tracks in some files. Raises an `InputError`, with the reason, if there are none."""
    _, built, report = read_and_build(paths, read, cleaning)
    if not len(built.tracks):
        raise InputError(f"There are no tracks. {report.summary()} With --as-is, each id is one track.")
    return built.tracks, report


def _stops_archive(error: InputError, name: str) -> bool:
    """Whether one member's error fails the whole archive. Errors typical of a read-me file only skip the member."""
    if not isinstance(error, QuestionError):
        return isinstance(error, LimitError)
    if error.option == "encoding":
        return name.lower().removesuffix(".gz").endswith((".csv", ".tsv", "json", ".jsonl"))
    return error.option not in ("lat_column", "lon_column")


def _explained(report: ImportReport) -> str:
    example = max((entry.examples[0] for entry in report.set_aside), key=lambda one: bool(one.unreadable))
    quoted = f" Line {example.line} has {example.unreadable!r}." if example.unreadable else ""
    return report.summary() + quoted
