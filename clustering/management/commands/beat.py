from typing import Any

from clustering.management.base import StandaloneCommand
from trajsite.local.programs import beat_command, become
from trajsite.local.services import require_services


class Command(StandaloneCommand):
    help = "Run the clock that starts schedules and recovers lost jobs. A site needs one."

    def handle(self, *args: Any, **options: Any) -> None:
        require_services()
        become(beat_command())
