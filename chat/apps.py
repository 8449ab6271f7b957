from django.apps import AppConfig
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate


class ChatConfig(AppConfig):
    name = "chat"
    verbose_name = "Support chat"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from chat import checks, fulltext  # noqa: F401

        connection_created.connect(fulltext.prepare_connection)
        post_migrate.connect(fulltext.install, sender=self)
