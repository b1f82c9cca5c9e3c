"""The folder that holds one installation's state."""

import fcntl
import os
import secrets
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self


class StartError(Exception):
    """A reason why the site cannot start, as a sentence for the operator."""


def is_root() -> bool:
    return os.geteuid() == 0


def cache_folder() -> Path:
    default = "/var/cache/trajsite" if is_root() else "~/.cache/trajsite"
    return Path(os.environ.get("TRAJSITE_CACHE") or default).expanduser().resolve()


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def from_environment(cls) -> Self:
        # Root's own folder is closed to the unprivileged user that runs PostgreSQL.
        default = "/var/lib/trajsite" if is_root() else "~/.local/share/trajsite"
        return cls(Path(os.environ.get("TRAJSITE_HOME") or default).expanduser().resolve())

    @property
    def services_file(self) -> Path:
        """Holds the addresses of the running services, for commands given in another terminal."""
        return self.path / "services.env"

    @property
    def database_folder(self) -> Path:
        return self.path / "postgres"

    @contextmanager
    def publishing(self, addresses: Mapping[str, str]) -> Iterator[None]:
        self.services_file.write_text("".join(f"{key}={url}\n" for key, url in addresses.items()))
        try:
            yield
        finally:
            self.services_file.unlink(missing_ok=True)

    def folder(self, name: str) -> Path:
        folder = self.path / name
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder

    def secret_key(self) -> str:
        file = self.folder("secrets") / "key"
        if not file.exists():
            # Hard-linking a finished file is atomic, so processes that start together all get the same key.
            with tempfile.NamedTemporaryFile("w", dir=file.parent) as draft, suppress(FileExistsError):
                draft.write(secrets.token_urlsafe(50))
                draft.flush()
                os.link(draft.name, file)
        return file.read_text()

    def replace_secret_key(self, key: str) -> None:
        handle, draft = tempfile.mkstemp(dir=self.folder("secrets"))
        with os.fdopen(handle, "w") as file:
            file.write(key)
        Path(draft).replace(self.folder("secrets") / "key")

    def is_locked(self) -> bool:
        if self.path.exists():
            try:
                with self.locked():
                    pass
            except StartError:
                return True
        return False

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        with (self.path / "lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise StartError(
                    f"Trajsite, or its backup or restore, is already running from {self.path}. "
                    "Stop it first, or set TRAJSITE_HOME to another folder."
                ) from None
            yield
