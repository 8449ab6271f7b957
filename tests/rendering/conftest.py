import pytest


@pytest.fixture(autouse=True)
def shop_hosts(settings):
    settings.CHAT_PUBLIC_URL = "https://help.shop.test"
    settings.CHAT_SHOP_URL = "https://shop.test/en/"
    settings.CHAT_LINK_HOSTS = "carrier.test, .cdn.test, магазин.test"
