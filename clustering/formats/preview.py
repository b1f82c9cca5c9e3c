"""A quick look at the start of some files: how they would be read, and the tracks that they would give."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from clustering.errors import InputError
from clustering.formats.limits import LimitError, Limits
from clustering.formats.loading import Reading, read_file, read_with_what_fits
from clustering.formats.options import QuestionError, ReadOptions
from clustering.formats.schema.detected import DetectedSchema, merged
from clustering.tracks.cleaning.building import BuiltTracks, build_tracks
from clustering.tracks.cleaning.habits import Habits
from clustering.tracks.cleaning.learning import habits_of
from clustering.tracks.cleaning.options import CleaningOptions

ROWS = 150_000
# A preview runs while someone waits, so it parses only small documents.
LIMITS = Limits(document_bytes=40_000_000)

# A file's display name, and a function that gives its local path.
NamedFile = tuple[str, Callable[[], AbstractContextManager[Path]]]


@dataclass
class Preview:
    readings: list[Reading] = field(default_factory=list)
    # The first question that any file raised.
    question: QuestionError | None = None
    failures: list[str] = field(default_factory=list)
    too_large: list[str] = field(default_factory=list)
    whole: bool = True

    @classmethod
    def of(cls, files: Sequence[NamedFile], options: ReadOptions) -> "Preview":
        preview, rows = cls(), 0
        for name, local_path in files:
            if rows >= ROWS:
                preview.whole = False
                break
            try:
                with local_path() as path:
                    read = partial(read_file, path, name, limits=LIMITS, enough=ROWS - rows)
                    reading, _ = read_with_what_fits(read, options, ReadOptions.model_fields)
            except QuestionError as question:
                preview.question = preview.question or question
            except LimitError:
                preview.too_large.append(name)
            except InputError as error:
                preview.failures.append(str(error))
            else:
                preview.readings.append(reading)
                preview.whole &= reading.whole
                rows += len(reading.positions)
        return preview

    @property
    def understood(self) -> list[DetectedSchema]:
        return merged(one for reading in self.readings for one in reading.understood)

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for reading in self.readings for note in reading.notes()))

    def build(self, cleaning: CleaningOptions, earlier: Sequence[Habits] = ()) -> BuiltTracks:
        sources = [reading.positions for reading in self.readings]
        return build_tracks(sources, cleaning, [habits_of(sources, cleaning, earlier)] * len(sources))
