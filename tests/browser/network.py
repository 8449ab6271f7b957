"""A loopback network that can drop a connection's packets without closing it, as a sleeping phone does."""

import asyncio
from contextlib import suppress
from urllib.parse import urlsplit


class Network:
    """A TCP proxy in front of the test's server. Neither end of a silenced connection learns of a close."""

    def __init__(self, server_url):
        self._port = urlsplit(server_url).port
        self._links, self._silenced = [], []
        self._is_down = False
        self.chunks_to_browser = 0

    async def __aenter__(self):
        self._listener = await asyncio.start_server(self._relay, "127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self._listener.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *error):
        self._listener.close()
        for link in self._links:
            for writer in link:
                writer.transport.abort()

    def silence(self, *, new_ones_too=False):
        self._silenced = list(self._links)
        self._is_down = new_ones_too

    def let_new_ones_through(self):
        self._is_down = False

    def close_the_servers_side(self):
        """As a router does that has forgotten the connections, and resets whoever sends on them."""
        for _, to_server in self._silenced:
            to_server.transport.abort()

    async def _relay(self, from_browser, to_browser):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self._port)
        link = (to_browser, to_server)
        self._links.append(link)
        if self._is_down:
            self._silenced.append(link)
        await asyncio.gather(
            self._pass_on(link, from_browser, to_server), self._pass_on(link, from_server, to_browser)
        )

    async def _pass_on(self, link, reader, writer):
        with suppress(ConnectionError):
            while chunk := await reader.read(65536):
                if link not in self._silenced:
                    writer.write(chunk)
                    self.chunks_to_browser += writer is link[0]
        if link not in self._silenced:
            writer.close()
