from collections.abc import Collection
from uuid import UUID

from clustering.models import Notice, User


def mark_read(user: User, keys: Collection[UUID] | None = None) -> int:
    """With no keys, all of the user's notices."""
    unread = Notice.visible_to(user).filter(read=False)
    return (unread if keys is None else unread.filter(pk__in=keys)).update(read=True)
