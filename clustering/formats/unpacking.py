"""Opening compressed files and archives, within limits.

Members are written under names of our own, so no path inside an archive ever reaches the file system.
"""

import bz2
import errno
import gzip
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from clustering.errors import InputError
from clustering.formats.detection import HEAD_BYTES, is_lines
from clustering.formats.limits import LimitError, Limits, check_bytes

_COMPRESSIONS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91AY": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
}
DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, NotImplementedError)
_SHAPEFILE_PARTS = (".shx", ".dbf", ".prj", ".cpg")
_PICTURES = (".png", ".jpg", ".jpeg", ".gif")
BLOCK_BYTES = 2**20
# How much of a packed text file a preview unpacks.
GLIMPSE_BYTES = 24 * BLOCK_BYTES
# Roughly how much of the work on a packed file is unpacking it.
UNPACKING_SHARE = 0.3


@dataclass(frozen=True)
class Member:
    path: Path
    name: str
    archived: bool = False
    # The part of the whole upload's progress that it accounts for.
    start: float = 0
    end: float = 1

    def at(self, share: float) -> float:
        return self.start + share * (self.end - self.start)


class _Entry(NamedTuple):
    name: str
    size: int
    open: Callable[[], Any]


class Unpacker:
    """Yields the plain files in one upload. Each unpacked file is deleted when the next is asked for."""

    def __init__(
        self, name: str, folder: Path, limits: Limits, progress: Callable[[float], None], *, glimpse: bool
    ) -> None:
        self.name, self.folder, self.limits = name, folder, limits
        self.progress, self.glimpse = progress, glimpse
        self.cut_short = False
        # Why each file that could not be unpacked was left out.
        self.passed_over: list[InputError] = []
        self.bytes = self.files = self.written = 0

    def members(self, outer: Member, depth: int = 0) -> Iterator[Member]:
        with outer.path.open("rb") as file:
            head = file.read(512)
        head = re.sub(rb"^BZh\d", b"BZh9", head)
        opener = next((opener for magic, opener in _COMPRESSIONS.items() if head.startswith(magic)), None)
        if opener:
            inner = self._decompressed(outer, opener)
        elif head.startswith((b"PK\3\4", b"PK\5\6")):
            inner = self._zipped(outer)
        elif head[257:262] == b"ustar":
            inner = self._tarred(outer)
        else:
            yield outer
            return
        if depth == self.limits.nesting:
            raise LimitError(f"{self.name} is over the limit of {depth} archives inside one another.")
        while True:
            with _as_damage(outer.name):
                if not (member := next(inner, None)):
                    return
            if member is outer:
                yield outer
            else:
                with self._passing_over() if member.archived else nullcontext():
                    yield from self.members(member, depth + 1)
                member.path.unlink()

    @contextmanager
    def _passing_over(self) -> Iterator[None]:
        try:
            yield
        except LimitError:
            raise
        except InputError as error:
            self.passed_over.append(error)

    def _decompressed(self, outer: Member, opener: Callable[[IO[bytes]], Any]) -> Iterator[Member]:
        size = outer.path.stat().st_size
        with outer.path.open("rb") as packed, opener(packed) as stream:
            path = self._write(stream, lambda: outer.at(UNPACKING_SHARE * packed.tell() / size))
        yield Member(path, outer.name, outer.archived, outer.at(UNPACKING_SHARE), outer.end)

    def _zipped(self, outer: Member) -> Iterator[Member]:
        with zipfile.ZipFile(outer.path) as archive:
            entries = archive.infolist()
            size = sum(entry.file_size for entry in entries)
            self._count(len(entries), size)
            if any(entry.flag_bits & 1 for entry in entries):
                raise InputError(f"{outer.name} is protected by a password. Upload it without one.")
            if any(entry.filename.lower() == "xl/workbook.xml" for entry in entries):
                check_bytes(size, 2 * self.limits.document_bytes, f"The workbook {outer.name}, unpacked,")
                yield outer
                return
            files = (entry for entry in entries if not entry.is_dir())
            yield from self._extracted(
                outer, [_Entry(each.filename, each.file_size, partial(archive.open, each)) for each in files]
            )

    def _tarred(self, outer: Member) -> Iterator[Member]:
        with tarfile.open(outer.path, "r:") as archive:
            entries = []
            for entry in archive:
                self._count(1, entry.size)
                # Links are never followed.
                if entry.isfile():
                    entries.append(_Entry(entry.name, entry.size, partial(archive.extractfile, entry)))
            yield from self._extracted(outer, entries)

    def _extracted(self, outer: Member, entries: list[_Entry]) -> Iterator[Member]:
        by_name, size = {entry.name.lower(): entry for entry in entries}, sum(entry.size for entry in entries)
        end, passed = outer.start, 0
        for entry in sorted(entries, key=lambda entry: entry.name):
            passed += entry.size
            start, end = end, outer.at(passed / max(size, 1))
            inside = PurePosixPath(entry.name.replace("\\", "/"))
            name, stem, suffix = f"{outer.name}/{inside}", entry.name.lower()[:-4], inside.suffix.lower()
            if _is_clutter(inside) or (
                f"{stem}.shp" in by_name and suffix in (*_SHAPEFILE_PARTS, ".sbn", ".sbx", ".qix")
            ):
                continue
            member = None
            with self._passing_over(), _as_damage(name):
                if suffix in _PICTURES:
                    raise InputError(f"{name} is a picture.")
                with entry.open() as stream:
                    path = self._write(stream, partial(float, start), ".shp" if suffix == ".shp" else "")
                for part in _SHAPEFILE_PARTS if suffix == ".shp" else ():
                    if stem + part in by_name:
                        with by_name[stem + part].open() as stream:
                            self._copy(stream, path.with_suffix(part), partial(float, start))
                member = Member(path, name, True, start, end)
            if member:
                yield member

    def _count(self, files: int, announced_bytes: int) -> None:
        self.files += files
        if self.files > self.limits.archive_files:
            raise LimitError(f"{self.name} is over the limit of {self.limits.archive_files:,} files.")
        check_bytes(self.bytes + announced_bytes, self.limits.unpacked_bytes, f"{self.name}, unpacked,")

    def _write(self, stream: IO[bytes], share_done: Callable[[], float], suffix: str = "") -> Path:
        self.written += 1
        path = self.folder / f"{self.written}{suffix}"
        self._copy(stream, path, share_done)
        return path

    def _copy(self, stream: IO[bytes], path: Path, share_done: Callable[[], float]) -> None:
        head = b""
        with path.open("wb") as file:
            while block := stream.read(BLOCK_BYTES):
                self.progress(share_done())
                self._count(0, len(block))
                head = head or block[:HEAD_BYTES]
                if self.glimpse and file.tell() >= GLIMPSE_BYTES and is_lines(head):
                    file.write(block[: block.rfind(b"\n") + 1])
                    self.cut_short = True
                    return
                if self.glimpse:
                    check_bytes(file.tell(), self.limits.document_bytes, f"{self.name}, unpacked,")
                self.bytes += file.write(block)


@contextmanager
def _as_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (*DAMAGE, OSError, ValueError) as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        raise InputError(f"{name} is damaged or cut short, and cannot be unpacked: {error}.") from None


def _is_clutter(path: PurePosixPath) -> bool:
    """Whether it is a file that operating systems and map programs add by themselves."""
    hidden = path.name.startswith(".") or "__MACOSX" in path.parts
    return hidden or path.name.lower().endswith((".shp.xml", "thumbs.db"))
