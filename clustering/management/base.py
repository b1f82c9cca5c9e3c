from importlib.metadata import version
from typing import Any

from django.core.management import BaseCommand, CommandParser

from clustering.errors import InputError
from trajsite.local.home import StartError


class StandaloneCommand(BaseCommand):
    """A command that runs without Django being set up, and reports an InputError as its sentence."""

    requires_system_checks = []
    suppressed_base_arguments = {
        "--settings",
        "--pythonpath",
        "--traceback",
        "--no-color",
        "--force-color",
        "--version",
    }

    def get_version(self) -> str:
        return version("trajsite")

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        return super().create_parser("trajsite", subcommand, **kwargs)

    def execute(self, *args: Any, **options: Any) -> None:
        try:
            super().execute(*args, **options)
        except (InputError, StartError, OSError) as error:
            self.stderr.write(str(error))
            raise SystemExit(1) from None
        except KeyboardInterrupt:
            raise SystemExit(130) from None
