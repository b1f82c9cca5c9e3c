from typing import NamedTuple


class Name(NamedTuple):
    """The parts of the name that Trajsite gives a cluster. A shape or a behaviour has only a `detail`."""

    origin: str
    destination: str
    detail: str = ""

    def spelled(self, either_direction: bool) -> str:
        ends = f"{self.origin} {'↔' if either_direction else '→'} {self.destination}" if self.origin else ""
        return f"{ends} {self.detail}".strip()
