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
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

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


class Unpacker:
    """Yields the plain files in one upload. Each unpacked file is deleted when the next is asked for."""

    def __init__(
        self, name: str, folder: Path, limits: Limits, progress: Callable[[float], None], *, glimpse: bool
    ) -> None:
        self.name, self.folder, self.limits = name, folder, limits
        self.progress, self.glimpse = progress, glimpse
        self.cut_short = False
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
        while member := self._next(inner, outer.name):
            if member is outer:
                yield outer
            else:
                yield from self.members(member, depth + 1)
                member.path.unlink()

    @staticmethod
    def _next(members: Iterator[Member], name: str) -> Member | None:
        try:
            return next(members, None)
        except (*DAMAGE, OSError, ValueError) as error:
            if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
                raise
            raise InputError(f"{name} is damaged or cut short, and cannot be unpacked: {error}.") from None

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
            by_name = {entry.filename.lower(): entry for entry in entries}
            if "xl/workbook.xml" in by_name:
                check_bytes(size, 2 * self.limits.document_bytes, f"The workbook {outer.name}, unpacked,")
                yield outer
                return
            end, passed = outer.start, 0
            for entry in sorted(entries, key=lambda entry: entry.filename):
                passed += entry.file_size
                start, end = end, outer.at(passed / max(size, 1))
                inside = PurePosixPath(entry.filename.replace("\\", "/"))
                stem, suffix = entry.filename.lower()[:-4], inside.suffix.lower()
                beside_shapefile = f"{stem}.shp" in by_name and suffix in (
                    *_SHAPEFILE_PARTS,
                    ".sbn",
                    ".sbx",
                    ".qix",
                )
                if entry.is_dir() or beside_shapefile or _is_clutter(inside):
                    continue
                with archive.open(entry) as stream:
                    path = self._write(stream, partial(float, start), ".shp" if suffix == ".shp" else "")
                for part in _SHAPEFILE_PARTS if suffix == ".shp" else ():
                    if stem + part in by_name:
                        with archive.open(by_name[stem + part]) as stream:
                            self._copy(stream, path.with_suffix(part), partial(float, start))
                yield Member(path, f"{outer.name}/{inside}", True, start, end)

    def _tarred(self, outer: Member) -> Iterator[Member]:
        with tarfile.open(outer.path, "r:") as archive:
            for entry in archive:
                self._count(1, entry.size)
                # Links are never followed.
                if entry.isfile() and not _is_clutter(inside := PurePosixPath(entry.name)):
                    stream = archive.extractfile(entry)
                    assert stream
                    start, end = (
                        outer.at((entry.offset + passed) / outer.path.stat().st_size)
                        for passed in (0, entry.size)
                    )
                    path = self._write(stream, partial(float, start))
                    yield Member(path, f"{outer.name}/{inside}", True, start, end)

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


def _is_clutter(path: PurePosixPath) -> bool:
    """Whether it is a file that operating systems and map programs add by themselves."""
    hidden = path.name.startswith(".") or "__MACOSX" in path.parts
    return hidden or path.name.lower().endswith((".png", ".jpg", ".jpeg", ".gif", ".shp.xml", "thumbs.db"))
