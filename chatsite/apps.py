from django.apps import AppConfig
from django.core import checks


class SiteConfig(AppConfig):
    name = "chatsite"

    def ready(self) -> None:
        from chatsite.sign_in.checks import check_sign_in

        checks.register(check_sign_in)
