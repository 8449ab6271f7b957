from channels.generic.websocket import AsyncWebsocketConsumer
from channels.routing import ProtocolTypeRouter, URLRouter
from django.core.asgi import get_asgi_application
from django.urls import re_path

django_application = get_asgi_application()

from chat.routing import with_chat  # noqa: E402


class Echo(AsyncWebsocketConsumer):
    async def receive(self, text_data):
        await self.send(text_data)


sockets = URLRouter([re_path("^ws/", Echo.as_asgi())])
application = with_chat(ProtocolTypeRouter({"http": django_application, "websocket": sockets}))
