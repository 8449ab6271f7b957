"""Tracking addresses. Built here, so that neither an order file nor the model chooses where a link goes."""

import re
from urllib.parse import quote

from chat.orders.source import ShipmentData

# By the first words of the carrier's name: shops add the service, as in "UPS® Ground".
_TRACKING_PAGES = {
    "ups": "https://www.ups.com/track?tracknum={}",
    "usps": "https://tools.usps.com/go/TrackConfirmAction?tLabels={}",
    "fedex": "https://www.fedex.com/fedextrack/?trknbr={}",
    "dhl": "https://www.dhl.com/global-en/home/tracking.html?tracking-id={}",
    "royal mail": "https://www.royalmail.com/track-your-item#/tracking-results/{}",
    "canada post": "https://www.canadapost-postescanada.ca/track-reperage/en#/search?searchFor={}",
    "australia post": "https://auspost.com.au/mypost/track/details/{}",
}


def tracking_url(shipment: ShipmentData) -> str:
    """Empty for a carrier that we do not know."""
    words = re.findall(r"[^\W_]+", shipment.carrier.casefold())
    page = _TRACKING_PAGES.get(" ".join(words[:2])) or _TRACKING_PAGES.get("".join(words[:1]))
    number = "".join(shipment.tracking_number.split())
    return page.format(quote(number, safe="")) if page and number else ""
