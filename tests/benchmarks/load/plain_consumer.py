"""The smallest streaming chat on Channels: no sign-in, no storage, no history."""

from anthropic import AsyncAnthropic
from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings

settings.configure()
claude = AsyncAnthropic()


class Chat(AsyncWebsocketConsumer):
    async def receive(self, text_data):
        messages = [{"role": "user", "content": text_data}]
        async with claude.messages.stream(model="paced", max_tokens=4096, messages=messages) as stream:
            async for text in stream.text_stream:
                await self.send(text)
        await self.send("done")


application = Chat.as_asgi()
