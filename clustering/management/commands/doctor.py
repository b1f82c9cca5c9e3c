from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from clustering.errors import InputError
from clustering.management.health_checks import CHECKS


class Command(BaseCommand):
    help = "Check each part of the site, and say what to do about any that fails."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "checks",
            nargs="*",
            metavar="CHECK",
            help=f"any of {', '.join(CHECKS)} (default: all but own-worker)",
        )

    def handle(self, *args: Any, checks: list[str], **options: Any) -> None:
        if unknown := [name for name in checks if name not in CHECKS]:
            raise CommandError(f"There is no check named {unknown[0]}. Choose from: {', '.join(CHECKS)}.")
        asked = checks or [name for name in CHECKS if name != "own-worker"]
        wanted = {*asked, *(need for name in asked for need in CHECKS[name][1])}
        passed: set[str] = set()
        for name in filter(wanted.__contains__, CHECKS):
            verdict, finding = self._examine(name, passed)
            self.stdout.write(f"{verdict:8}{name:15}{finding}")
        if passed != wanted:
            raise SystemExit(1)

    def _examine(self, name: str, passed: set[str]) -> tuple[str, str]:
        check, needs = CHECKS[name]
        if unmet := [need for need in needs if need not in passed]:
            return "skipped", f"needs the {unmet[0]}"
        try:
            finding = check()
        except InputError as error:
            return "FAILED", str(error)
        passed.add(name)
        return "ok", finding
