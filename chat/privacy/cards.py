"""Masks payment card numbers, and leaves alone the other long numbers that customers quote."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from chat.access import Customer
from chat.orders import lookup

logger = logging.getLogger(__name__)

ORDERS_CONSULTED = 1000

# \d takes the digits of every script.
_SEPARATOR = r"[ \t.\-_\u00a0\u00ad\u2000-\u2015\u202f\u2060\u2212\u3000\u30fc\uff0d\uff0e]"
_RUN = re.compile(rf"\d(?:{_SEPARATOR}{{0,3}}+\d){{12,}}+")
_GROUP = re.compile(r"\d+")
_ISSUERS = {
    13: re.compile("4"),
    14: re.compile("30[0-5]|3[689]"),
    15: re.compile("3[47]"),
    16: re.compile("220[0-4]|22[2-9]|2[3-6]|27[01]|2720|3[0689]|35[2-8]|[456]|8[12]|8600|9792|9860"),
    19: re.compile("220[0-4]|35[2-8]|4|5[06-8]|6"),
}
_PRINTED_GROUPS = {(4, 6, 5), (4, 6, 4), (4, 3, 3, 3), (6, 13)}
# FedEx and USPS print these in fours too.
_TRACKING_LENGTHS = {20, 22, 26, 30, 34}

_CARD_WORD = re.compile(r"card|visa|amex|\bcc|cv[vc]|cartão|cartao|tarjeta|carte|karte|карт|卡|カード", re.I)
_OTHER_LABEL = re.compile(
    r"(?:\b(?:track\w*|trknbr|fedex|ups|usps|dhl|dpd|gls|waybill|imei|phone|rastre\w+|трек)"
    r"|\border(?=\s*(?:number|no\b|id\b|#))|单号)"
    r"(?:\W{0,3}(?:number|no|id|code|is|номер)\b){0,2}\W{0,4}\Z",
    re.I,
)
_IBAN_START = re.compile(r"\b[A-Z]{2}\d\d ")
_GAP = r"[\s,;:.|/()\-，：]{0,4}"
_MMYY = r"(?:0[1-9]|1[0-2])[2-4]\d"
# The expiry date and the security code, in either order.
_DETAILS = re.compile(
    rf"(?:{_GAP}(?:"
    rf"(?:(?:and |with )?(?:exp\w{{0,8}}|valid\w{{0,3}}|срок|有效期)(?: date| thru| until)?(?: is)?{_GAP})?"
    rf"(?:\d\d? ?[/／|] ?(?:\d{{4}}|\d\d)|(?:0[1-9]|1[0-2])[ .\-]?(?:20)?[2-4]\d)"
    rf"|(?:and |with )?(?:c[vs][vc]2?|cid|(?:security )?code|код|安全码)(?: is)?{_GAP}\d{{3,4}}"
    r"|(?<=[\s|/])\d{3}"
    r")(?!\d|[.,/\-]\d+[.,/\-]\d|[.,]\d| ?(?:[$€£%]|usd|eur|dollar|pound))){1,2}",
    re.I,
)


@dataclass(frozen=True)
class _Card:
    start: int
    end: int
    groups: list[str]
    number: str


def mask(text: str, customer: Customer) -> str:
    """Keeps a card's last four digits, and none of an expiry date or code after it. Never longer."""
    cards = [card for run in _RUN.finditer(text) for card in _cards_in(text, run)]
    if not cards:
        return text
    own = _own_numbers(customer)
    cards = [card for card in cards if "".join(card.groups) not in own and not own.issuperset(card.groups)]
    parts, done = [], 0
    for card, limit in zip(cards, [*(card.start for card in cards[1:]), len(text)], strict=False):
        details = _DETAILS.match(text, card.end, limit)
        parts += [text[done : card.start], f"•••• {card.number[-4:]}"]
        parts.append(re.sub(r"\d", "•", details[0]) if details else "")
        done = details.end() if details else card.end
    return "".join(parts) + text[done:]


def _own_numbers(customer: Customer) -> set[str]:
    try:
        orders = lookup.search(customer, limit=ORDERS_CONSULTED)
    except Exception:
        # A shop's order system that is down must cost nobody their message.
        logger.exception("Orders could not be read, so every number that looks like a card is masked")
        return set()
    numbers = [order.number for order in orders]
    numbers += [shipment.tracking_number for order in orders for shipment in order.shipments]
    return {_plain(number) for number in numbers}


def _plain(text: str) -> str:
    if text.isascii() and text.isdecimal():
        return text
    return "".join(str(int(digit)) for digit in text if digit.isdecimal())


def _cards_in(text: str, run: re.Match[str]) -> Iterator[_Card]:
    found = list(_GROUP.finditer(text, run.start(), run.end()))
    before = text[max(0, run.start() - 40) : run.start()]
    if _IBAN_START.match(text, max(0, run.start() - 2)):
        return
    announced = bool(_CARD_WORD.search(before + text[run.end() : run.end() + 20]))
    # The first digits end a code, such as A-1042 or GM295..., or start a phone number.
    if re.search(r"(?:[+＋]|[A-Za-z]-?)\Z", before) and not _CARD_WORD.search(before[-10:]):
        found, announced = found[1:], False
    elif before.endswith("#") and len(found) == 5:
        found = found[1:]
    groups = [_plain(group[0]) for group in found]
    if _is_tracking_number(groups):
        return
    first = 0
    while first < len(groups):
        count, number = _card_at(groups, first, announced)
        # A label such as "tracking number" is believed, unless the digits are set out as on most cards.
        labelled = first == 0 and (count == 1 or len(number) != 16) and _OTHER_LABEL.search(before)
        if count and not labelled:
            yield _Card(
                found[first].start(), found[first + count - 1].end(), groups[first : first + count], number
            )
        first += count or 1


def _is_tracking_number(groups: list[str]) -> bool:
    length = sum(map(len, groups))
    if length == 20 and re.fullmatch(_MMYY, groups[-1]) and _is_card("".join(groups[:-1])):
        return False
    return length in _TRACKING_LENGTHS and all(len(group) == 4 for group in groups[:-1])


def _card_at(groups: list[str], first: int, announced: bool) -> tuple[int, str]:
    """How many groups make a card here, and its number. The shortest, as a code may follow."""
    if first and len(groups[first]) < 4:
        return 0, ""
    number = ""
    for count, group in enumerate(groups[first : first + 19], 1):
        if len(number := number + group) > 19:
            break
        if not _is_card(number):
            continue
        sizes = tuple(map(len, groups[first : first + count]))
        # Thirteen digits are far more often a barcode or a phone number.
        usual = sizes in _PRINTED_GROUPS or (len(number) > 13 and _is_even(sizes))
        if usual or (announced and first == 0 and (len(number) > 13 or count == len(groups))):
            return count, number
    # With the code, or the date and the code, typed straight after it.
    if re.fullmatch(rf"\d{{16}}(?:{_MMYY})?\d{{3}}", groups[first]) and _is_card(groups[first][:16]):
        return 1, groups[first][:16]
    return 0, ""


def _is_even(sizes: tuple[int, ...]) -> bool:
    return len(set(sizes)) == 1 or all(end % 4 == 0 for end in accumulate(sizes[:-1]))


def _is_card(number: str) -> bool:
    issuers = _ISSUERS.get(len(number))
    if not issuers or not issuers.match(number):
        return False
    digits = [int(digit) for digit in reversed(number)]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
