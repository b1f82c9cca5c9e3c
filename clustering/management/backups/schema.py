"""The tables as some migrations left them, which may be older than this code's models."""

from collections.abc import Iterable

from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder
from django.db.migrations.state import ProjectState
from django.db.models import FileField, Model
from psycopg import sql

from clustering.errors import InputError

MigrationKeys = set[tuple[str, str]]


def applied_migrations() -> MigrationKeys:
    return set(MigrationRecorder(connection).applied_migrations())


def listed(names: Iterable[str]) -> sql.Composed:
    return sql.SQL(", ").join(map(sql.Identifier, names))


class Schema:
    def __init__(self, migrations: MigrationKeys, source: str) -> None:
        executor = MigrationExecutor(connection)
        graph = executor.loader.graph
        if unknown := sorted(migrations - graph.nodes.keys()):
            raise InputError(
                f"{source} comes from a newer Trajsite, which has the migration {'.'.join(unknown[0])}. "
                "Upgrade this one first."
            )
        whole_plan = executor.migration_plan(graph.leaf_nodes(), clean_start=True)
        self.migrations = migrations
        self.plan = [(step, back) for step, back in whole_plan if (step.app_label, step.name) in migrations]
        state = ProjectState()
        for step, _ in self.plan:
            step.mutate_state(state, preserve=False)
        self.apps = state.apps

    @property
    def models(self) -> list[type[Model]]:
        """One for each table, those of many-to-many fields included."""
        models = self.apps.get_models(include_auto_created=True)
        return [model for model in models if model._meta.managed and not model._meta.proxy]

    @property
    def tables(self) -> sql.Composed:
        return listed(model._meta.db_table for model in self.models)

    def create(self) -> None:
        connection.prepare_database()
        MigrationExecutor(connection).migrate(None, self.plan)

    def drop(self) -> None:
        with connection.cursor() as cursor:
            cursor.execute(sql.SQL("DROP TABLE {}").format(self.tables).as_string())
        MigrationRecorder(connection).flush()

    def stored_files(self) -> set[str]:
        """The name of each file that a row refers to."""
        query = sql.SQL("SELECT {0} FROM {1} WHERE {0} <> ''")
        files: set[str] = set()
        with connection.cursor() as cursor:
            for model in self.models:
                for field in model._meta.local_concrete_fields:
                    if isinstance(field, FileField):
                        names = map(sql.Identifier, (str(field.column), model._meta.db_table))
                        cursor.execute(query.format(*names).as_string())
                        files.update(name for (name,) in cursor.fetchall())
        return files
