"""A quick look at the start of some files: how they would be read, and the tracks that they would give."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

from clustering.errors import InputError
from clustering.formats.limits import LimitError, Limits
from clustering.formats.loading import Reading, read_file, read_with_what_fits
from clustering.formats.options import QuestionError, ReadOptions, Recall
from clustering.formats.schema.detected import DetectedSchema, merged
from clustering.tracks.positions import Positions
from clustering.tracks.shared_fixes import join_objects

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
    def of(cls, files: Sequence[NamedFile], options: ReadOptions, recall: Recall) -> "Preview":
        preview, rows = cls(), 0
        for name, local_path in files:
            if rows >= ROWS:
                preview.whole = False
                break
            try:
                with local_path() as path:
                    read = partial(
                        read_file,
                        path,
                        name,
                        limits=LIMITS,
                        enough=ROWS - rows,
                        recall=recall,
                        shared=len(files) > 1,
                    )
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

    @property
    def passed_over(self) -> list[str]:
        return [reason for reading in self.readings for reason in reading.passed_over]

    @cached_property
    def positions(self) -> Positions:
        return Positions.join(join_objects([reading.positions for reading in self.readings]))
