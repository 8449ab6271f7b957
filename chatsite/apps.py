from django.apps import AppConfig
from django.core import checks
from django.db.models.signals import pre_save


class SiteConfig(AppConfig):
    name = "chatsite"

    def ready(self) -> None:
        from chatsite.sign_in.checks import check_sign_in
        from chatsite.sign_in.corrections import sign_out_on_new_address

        checks.register(check_sign_in)
        pre_save.connect(sign_out_on_new_address, sender="auth.User")
