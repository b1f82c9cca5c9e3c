"""Files to tracks, in two steps that the site takes separately and `load_tracks` takes together.

reading = read_file(path, "monday.csv.gz", ReadOptions())       # may raise a QuestionError
reading.understood                                              # columns, units and zone, for a preview
reading.positions                                               # to store: see clustering.tracks.positions
built = build_tracks([reading.positions], CleaningOptions())    # see clustering.tracks.cleaning.building
"""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from clustering.errors import InputError
from clustering.formats.limits import Limits, check_bytes
from clustering.formats.members import MemberReader
from clustering.formats.options import QuestionError, ReadOptions, Recall
from clustering.formats.schema.detected import DetectedSchema, merged
from clustering.formats.table import LoosePartError, Source
from clustering.formats.unpacking import Member, Unpacker
from clustering.tracks.arrays import Tracks
from clustering.tracks.cleaning.building import BuiltTracks, build_tracks
from clustering.tracks.cleaning.options import TRIP_RULES, CleaningOptions
from clustering.tracks.cleaning.report import ImportReport
from clustering.tracks.positions import Positions
from clustering.tracks.shared_fixes import join_objects


@dataclass(frozen=True)
class Reading:
    positions: Positions
    understood: list[DetectedSchema]
    # Why each file of an archive that held no positions was passed over.
    passed_over: list[str]
    # False if a preview may have stopped before the end.
    whole: bool = True

    def notes(self) -> list[str]:
        """Sentences for `ImportReport.notes`."""
        return list(dict.fromkeys(note for understanding in self.understood for note in understanding.notes))


def read_file(
    path: Path,
    name: str,
    options: ReadOptions,
    limits: Limits | None = None,
    *,
    enough: float = math.inf,
    progress: Callable[[float], None] = lambda share: None,
    recall: Recall | None = None,
    shared: bool = False,
) -> Reading:
    """Read one upload, of any format, compressed or an archive. `name` is what the user calls it.

    Raises an `InputError` unless a position is valid. For a preview, stop soon after `enough` rows.
    `recall` and `shared` are those of a `Source`.
    """
    limits = limits or Limits()
    if not path.is_file():
        raise InputError(
            f"{name} is a folder. Name its files, or zip it." if path.is_dir() else f"{name} is not a file."
        )
    check_bytes(path.stat().st_size, limits.file_bytes, name)

    def source_of(member: Member) -> Source:
        def advance(share: float) -> None:
            progress(member.at(share))

        return Source(
            member.path, member.name, options, limits, member.archived, advance, recall or {}, shared
        )

    reader = MemberReader(enough)
    with TemporaryDirectory(prefix="trajsite-") as folder:
        unpacker = Unpacker(name, Path(folder), limits, progress, glimpse=enough < math.inf)
        positions = Positions.join(reader.read(map(source_of, unpacker.members(Member(path, name)))))
    skipped = reader.passed_over + unpacker.passed_over
    if not len(positions):
        # Report an incomplete Shapefile first: its other files would give a misleading "no latitude column" error.
        parts_of_one = [error for error in skipped if isinstance(error, LoosePartError)]
        questions = [error for error in skipped if isinstance(error, QuestionError)]
        raise (parts_of_one or questions or skipped or [InputError(f"{name} holds no files with tracks.")])[0]
    if positions.faults.all():
        report = build_tracks([positions], CleaningOptions()).report()
        raise InputError(f"{name} has no valid position. {_explained(report)}")
    reasons = [error.question if isinstance(error, QuestionError) else str(error) for error in skipped]
    whole = len(positions) < enough and not unpacker.cut_short
    return Reading(join_objects([positions])[0], merged(reader.understood), sorted(reasons), whole)


def read_with_what_fits(
    read: Callable[[ReadOptions], Reading], options: ReadOptions, optional: Collection[str]
) -> tuple[Reading, ReadOptions]:
    """Reads, leaving out any `optional` setting that the file contradicts, such as a column that it lacks."""
    while True:
        try:
            return read(options), options
        except QuestionError as error:
            given = options.model_dump(exclude_unset=True)
            if error.option not in optional or given.pop(error.option, None) is None:
                raise
            options = ReadOptions(**given)


def read_and_build(
    paths: Sequence[Path], read: ReadOptions, cleaning: CleaningOptions, *, asks: bool = True
) -> tuple[list[DetectedSchema], BuiltTracks, ImportReport]:
    return build_readings([read_file(path, str(path), read) for path in paths], cleaning, asks=asks)


def build_readings(
    readings: Sequence[Reading], cleaning: CleaningOptions, *, asks: bool = True
) -> tuple[list[DetectedSchema], BuiltTracks, ImportReport]:
    built = build_tracks(join_objects([reading.positions for reading in readings]), cleaning)
    report = built.report()
    if asks:
        ask_before_losing_most(report, cleaning)
    report.passed_over = [reason for reading in readings for reason in reading.passed_over]
    report.notes = list(dict.fromkeys(note for reading in readings for note in reading.notes()))
    return [one for reading in readings for one in reading.understood], built, report


def ask_before_losing_most(report: ImportReport, cleaning: CleaningOptions) -> None:
    """Any cleaning option is an answer, since whoever gives one has looked at the matter."""
    if cleaning == CleaningOptions() and report.loses_most_movement:
        question = f"Cleaning would set aside most positions of objects that move. {report.summary()}"
        advice = (
            "Check the id and time columns, keep each id as one track (as is), or confirm what a trip is."
        )
        raise QuestionError(f"{question} {advice}", "trips", list(TRIP_RULES))


def load_tracks(
    paths: Sequence[Path], read: ReadOptions, cleaning: CleaningOptions
) -> tuple[Tracks, ImportReport]:
    """The tracks in some files. Raises an `InputError`, with the reason, if there are none."""
    _, built, report = read_and_build(paths, read, cleaning)
    if not len(built.tracks):
        raise InputError(f"There are no tracks. {report.summary()} With --as-is, each id is one track.")
    return built.tracks, report


def _explained(report: ImportReport) -> str:
    example = max((entry.examples[0] for entry in report.set_aside), key=lambda one: bool(one.unreadable))
    quoted = f" Line {example.line} has {example.unreadable!r}." if example.unreadable else ""
    return report.summary() + quoted
