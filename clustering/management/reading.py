"""The command-line options for reading and cleaning files, made from the settings models."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any, get_args

from clustering.errors import InputError
from clustering.formats.options import NO_COLUMN, ReadOptions, choices_of, flag, parse_options
from clustering.tracks.cleaning.options import CleaningOptions

_GROUPS = (
    (
        ReadOptions,
        "reading",
        f"Taken from the file unless given. A column option set to {NO_COLUMN} ignores it.",
    ),
    (CleaningOptions, "cleaning", "Thresholds are picked for each object unless given."),
)


def add_reading_arguments(parser: ArgumentParser) -> None:
    for model, title, description in _GROUPS:
        group = parser.add_argument_group(title, description)
        for name, field in model.model_fields.items():
            kind = next(iter(get_args(field.annotation)), field.annotation)
            details: dict[str, Any] = {"metavar": "NAME" if kind is str else "N"}
            if kind is bool:
                details = {"action": "store_true"}
            elif choices := choices_of(field):
                details = {"choices": choices}
            group.add_argument(flag(name), help=field.description, default=None, **details)


def reading_options(options: dict[str, Any]) -> tuple[ReadOptions, CleaningOptions]:
    return parse_options(options, flag)


def refuse_to_overwrite(out: Path, inputs: list[Path]) -> None:
    if out.exists() and any(map(out.samefile, inputs)):
        raise InputError(f"{out} is one of the files being read. Choose another name to write to.")
