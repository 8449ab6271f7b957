import os

from django.core.asgi import get_asgi_application

from chatsite import telemetry

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "chatsite.settings")
django_application = get_asgi_application()
telemetry.configure()

from chat.routing import with_chat  # noqa: E402
from chatsite.proxies import behind_proxies  # noqa: E402

application = behind_proxies(with_chat(django_application))
