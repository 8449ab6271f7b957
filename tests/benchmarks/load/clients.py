"""One customer of each server. `ask` yields what arrives, piece by piece, up to the reply's end."""

import asyncio
import json
import uuid

import aiohttp


def session():
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(total=None),
    )


class Client:
    def __init__(self, http, url, shopper=None, conversation=None):
        self.http, self.url, self.shopper = http, url, shopper
        self.conversation = conversation or (shopper and shopper.new_chat())
        self.socket = None

    async def __aenter__(self):
        await self.connect()
        return self

    async def __aexit__(self, *error):
        if self.socket:
            await self.socket.close()

    async def connect(self):
        pass

    async def settle(self):
        """Lets the server finish what connecting or the last reply set off."""
        await asyncio.sleep(0.1)


class PageSocket(Client):
    after = 0

    async def connect(self):
        address = f"{self.url}/ws/c/{self.conversation}/?page={uuid.uuid4().hex[:16]}&after={self.after}"
        self.socket = await self.http.ws_connect(
            address, headers=self.shopper.headers, origin=self.url, max_msg_size=0
        )

    async def ask(self, text):
        await self.socket.send_json({"text": text, "photo_ids": [], "client_id": uuid.uuid4().hex})
        async for frame in self.watch():
            yield frame

    async def watch(self):
        while True:
            frame = await self.socket.receive_str()
            if frame.startswith("<!--beat"):
                continue
            assert not frame.startswith("{") or "error" not in json.loads(frame), frame
            yield frame
            if 'data-state="complete"' in frame:
                return
            assert 'data-state="failed"' not in frame, frame


class ApiStream(Client):
    async def ask(self, text):
        address = f"{self.url}/api/conversations/{self.conversation}/messages/"
        headers = {**self.shopper.headers, "Accept": "text/event-stream"}
        async with self.http.post(address, json={"text": text}, headers=headers) as response:
            assert response.status == 200, await response.text()
            pending = piece = b""
            async for data in response.content.iter_any():
                whole, _, pending = (pending + data).rpartition(b"\n\n")
                if whole:
                    yield (piece := whole).decode()
            assert b'"state": "complete"' in piece, piece


class PlainSocket(Client):
    async def connect(self):
        self.socket = await self.http.ws_connect(self.url)

    async def ask(self, text):
        await self.socket.send_str(text)
        while (piece := await self.socket.receive_str()) != "done":
            yield piece


class ChainlitSocket(Client):
    """Socket.IO over a WebSocket, as Chainlit's own page speaks it."""

    async def connect(self):
        self.socket = await self.http.ws_connect(f"{self.url}/ws/socket.io/?EIO=4&transport=websocket")
        await self.socket.receive_str()
        await self.socket.send_str(
            "40" + json.dumps({"sessionId": str(uuid.uuid4()), "clientType": "webapp"})
        )
        await self.socket.receive_str()
        await self.socket.send_str('42["connection_successful"]')
        while "clear_call_fn" not in await self.socket.receive_str():
            pass

    async def ask(self, text):
        message = {"id": str(uuid.uuid4()), "name": "User", "type": "user_message", "output": text}
        await self.socket.send_str(
            "42" + json.dumps(["client_message", {"message": {**message, "createdAt": ""}}])
        )
        while not (piece := await self.socket.receive_str()).startswith('42["task_end"'):
            if piece == "2":
                await self.socket.send_str("3")
            yield piece
