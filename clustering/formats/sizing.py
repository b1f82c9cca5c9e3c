"""Whether a file is small once unpacked, which its own size does not tell."""

from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from clustering.errors import InputError
from clustering.formats.limits import LimitError, Limits
from clustering.formats.unpacking import Member, Unpacker


def unpacks_within(path: Path, limits: Limits) -> bool:
    """Unpacks no more than the limits allow. A file that is damaged before it reaches them is within them."""
    with TemporaryDirectory(prefix="trajsite-") as folder:
        unpacker = Unpacker(path.name, Path(folder), limits, lambda share: None, glimpse=False)
        try:
            rows = sum(_parquet_rows(member.path) for member in unpacker.members(Member(path, path.name)))
        except InputError as error:
            return not isinstance(error, LimitError)
    return rows <= limits.rows


def _parquet_rows(path: Path) -> int:
    """Parquet is compressed inside, so its footer's count of rows stands for its size. Other files give 0."""
    with path.open("rb") as file:
        if file.read(4) != b"PAR1":
            return 0
    with suppress(pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        return int(
            pl.scan_parquet(path, glob=False, hive_partitioning=False).select(pl.len()).collect().item()
        )
    return 0
