"""How much one upload may hold."""

from pydantic import BaseModel, ConfigDict

from clustering.errors import InputError

GB = 10**9


class LimitError(InputError):
    """An upload that is over a limit. Unlike an unreadable file in an archive, it stops the whole import."""


class Limits(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    file_bytes: int = 10 * GB
    unpacked_bytes: int = 20 * GB
    archive_files: int = 100_000
    nesting: int = 4
    rows: int = 200_000_000
    # For formats that are parsed whole, which takes several times their size in memory.
    document_bytes: int = GB // 2


def check_bytes(size: int, limit: int, what: str) -> None:
    if size > limit:
        allowed = f"{limit / GB:g} GB" if limit >= GB else f"{limit / 10**6:g} MB"
        raise LimitError(f"{what} is over the limit of {allowed}. Split it into smaller files.")
