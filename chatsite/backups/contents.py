"""Tells a database that is only migrated from one that somebody has used."""

from django.core.management import CommandError
from django.db import connection

# What `migrate` fills by itself.
_SEEDED = {
    "django_migrations",
    "django_content_type",
    "auth_permission",
    "auth_group",
    "auth_group_permissions",
    "chat_role",
}


def data_tables() -> list[str]:
    """Any other table counts, ours or not, apart from those in which SQLite keeps our search indexes."""
    names = connection.introspection.table_names()
    return [name for name in names if name not in _SEEDED and "_fulltext" not in name]


def refuse_if_used() -> None:
    with connection.cursor() as cursor:
        for table in data_tables():
            cursor.execute(f"SELECT 1 FROM {connection.ops.quote_name(table)} LIMIT 1")
            if cursor.fetchall():
                raise CommandError(
                    f"The database already holds data, for example in {table}. Nothing was changed. "
                    "Move the data folder aside or, with DATABASE_URL, point that at a new database."
                )
