import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from clustering.errors import InputError
from clustering.management.backups.opening import opened_database
from clustering.management.backups.saving import back_up
from clustering.management.base import StandaloneCommand
from trajsite.local.home import Home


class Command(StandaloneCommand):
    help = "Write the database, the files and the secret key to one private file. The site may be running."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "target", metavar="path", help="a new file, or a folder in which to make a dated one"
        )

    def handle(self, *args: Any, target: str, **options: Any) -> None:
        path = Path(target)
        # A Path drops the final slash, which says that a folder is meant.
        if path.is_dir() or target.endswith(("/", "/.")):
            path /= f"trajsite-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.zip"
        if path.exists():
            raise InputError(f"{path} exists already. Choose another name.")
        if not path.parent.is_dir():
            raise InputError(f"There is no folder {path.parent}.")
        home = Home.from_environment()
        must_start = not os.environ.get("DATABASE_URL") and not home.is_locked()
        if must_start and not home.database_folder.exists():
            raise InputError(f"There is no database in {home.path}. Set TRAJSITE_HOME or DATABASE_URL.")
        with opened_database(home, alone=must_start):
            lost = back_up(path)
        self.stdout.write(str(path))
        if lost:
            count = f"{len(lost)} of the site's files, such as {lost[0]}"
            raise InputError(f"The backup is written, but the storage lacks {count}. Check TRAJSITE_STORAGE.")
