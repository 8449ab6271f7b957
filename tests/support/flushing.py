"""What `migrate` puts in the tables, put back after each flush without working it out again."""

from django.contrib.auth.models import Group, Permission
from django.contrib.contenttypes.models import ContentType
from django.db import connection, transaction

from chat.models import Role

SEEDED = (ContentType, Permission, Group, Group.permissions.through, Role)


class Seeds:
    def __init__(self):
        self.rows = {}
        with connection.cursor() as cursor:
            for table in (model._meta.db_table for model in SEEDED):
                cursor.execute(f"SELECT * FROM {table}")
                self.rows[table] = cursor.fetchall()

    def restore(self, *signal):
        with transaction.atomic(), connection.cursor() as cursor:
            for table, rows in self.rows.items():
                row = f"({', '.join(['%s'] * len(rows[0]))})"
                values = [value for row in rows for value in row]
                cursor.execute(f"INSERT INTO {table} VALUES {', '.join([row] * len(rows))}", values)
