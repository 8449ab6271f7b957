from ipaddress import ip_network

import pytest

from chatsite.proxies import behind_proxies

PUBLIC = "support.shop.test"


@pytest.mark.parametrize(
    ("peer", "host", "forwarded", "client"),
    [
        ("127.0.0.1", PUBLIC, ["203.0.113.5"], "203.0.113.5"),
        ("::1", f"{PUBLIC}:443", ["2001:db8::5"], "2001:db8::5"),
        ("::ffff:127.0.0.1", PUBLIC, ["203.0.113.5:4711"], "203.0.113.5"),
        ("127.0.0.1", PUBLIC, ["[2001:db8::5]:4711"], "2001:db8::5"),
        ("127.0.0.1", PUBLIC, ["203.0.113.5, 10.1.2.3"], "203.0.113.5"),
        ("127.0.0.1", PUBLIC, [], "127.0.0.1"),
        # What the client wrote itself stands to the left, or in an earlier line.
        ("127.0.0.1", PUBLIC, ["198.51.100.1, 10.0.0.1, 203.0.113.5"], "203.0.113.5"),
        ("127.0.0.1", PUBLIC, ["198.51.100.1", "203.0.113.5"], "203.0.113.5"),
        ("127.0.0.1", PUBLIC, ["198.51.100.1, unknown"], "127.0.0.1"),
        ("203.0.113.5", PUBLIC, ["198.51.100.1"], "203.0.113.5"),
        # A bare proxy_pass adds nothing, so the whole header is the client's.
        ("127.0.0.1", "127.0.0.1:8000", ["198.51.100.1"], "127.0.0.1"),
    ],
)
async def test_the_client_is_the_nearest_hop_that_is_not_trusted(settings, peer, host, forwarded, client):
    settings.PUBLIC_HOST = PUBLIC
    settings.TRUSTED_PROXIES = [*settings.TRUSTED_PROXIES, ip_network("10.0.0.0/8")]
    seen = {}

    async def application(scope, receive, send):
        seen.update(scope)

    headers = [(b"host", host.encode()), *((b"x-forwarded-for", line.encode()) for line in forwarded)]
    scope = {"type": "http", "path": "/", "headers": headers, "client": [peer, 50000]}
    await behind_proxies(application)(scope, None, None)
    assert seen["client"][0] == client
