import sys
from importlib import import_module

from django.apps import AppConfig
from django.core.exceptions import ImproperlyConfigured
from django.core.files.storage import storages


class ClusteringConfig(AppConfig):
    name = "clustering"
    verbose_name = "Trajsite"

    def ready(self) -> None:
        # Importing it connects its signal receivers.
        import_module("clustering.actions.revoke_access")
        try:
            storages["default"]
        except (ImproperlyConfigured, TypeError) as error:
            sys.exit(f"TRAJSITE_STORAGE must be an installed backend with options that it takes. {error}")
