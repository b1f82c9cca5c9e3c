from django.db import models

from clustering.models.projects import Project


class Deletion(models.Model):
    """Marks a project with no members, which holds soft-deleted data until a worker has purged it."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")

    def __str__(self) -> str:
        return str(self.project)
