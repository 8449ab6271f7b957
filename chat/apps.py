from django.apps import AppConfig
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate, post_save, pre_delete


class ChatConfig(AppConfig):
    name = "chat"
    verbose_name = "Support chat"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from chat import checks, fulltext, host_checks, roles  # noqa: F401
        from chat.help import index
        from chat.privacy import wiring

        connection_created.connect(fulltext.prepare_connection)
        post_migrate.connect(fulltext.install, sender=self)
        post_migrate.connect(index.install, sender=self)
        post_save.connect(index.refresh, sender=self.get_model("Article"))
        pre_delete.connect(index.remove, sender=self.get_model("Article"))
        post_migrate.connect(roles.install, sender=self)
        wiring.connect()
