"""What every change has in common: a permission check, a transaction and a history entry."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.core.exceptions import PermissionDenied
from django.db import transaction

from clustering.errors import InputError
from clustering.models import HistoryEntry, Project, User
from clustering.models.access import NAME_LENGTH


def require_editor(user: User, project: Project) -> None:
    if not project.is_editable_by(user):
        raise PermissionDenied("You can view this project, but not change it.")


@contextmanager
def action(user: User, project: Project, summary: str) -> Iterator[HistoryEntry]:
    """The block may change the yielded entry's summary. If it ends up empty, no history entry is saved."""
    require_editor(user, project)
    with transaction.atomic():
        yield (entry := HistoryEntry(project=project, user=user, summary=summary))
        if entry.summary:
            entry.save()


def valid_name(text: str) -> str:
    name = " ".join(text.split())
    if not name:
        raise InputError("A name cannot be empty.")
    if len(name) > NAME_LENGTH:
        raise InputError(f"A name can have {NAME_LENGTH} characters at most.")
    if "\0" in name:
        raise InputError("A name cannot contain a NUL character.")
    return name
