"""Masks payment cards. When in doubt it masks: only the customer's own order and tracking numbers stay."""

import logging
import re
from collections.abc import Iterator
from itertools import accumulate, count

from chat.access import Customer
from chat.orders import lookup

logger = logging.getLogger(__name__)

ORDERS_CONSULTED = 1000
SHORTEST, LONGEST = 13, 19
# A number of the customer's with this many digits is not part of a card by chance.
DISTINCTIVE = 8

# What may stand between the groups of one number. Here and below, \d takes the digits of every script.
_SEPARATOR = r"(?:[^\w$€£%]|[_ー]){0,12}+"
_JOINED = re.compile(_SEPARATOR)
_LONG_NUMBER = re.compile(rf"\d(?:{_SEPARATOR}\d){{{SHORTEST - 1}}}")
_USUAL_CARD = re.compile(r"3[47]\d{13}|[3-68]\d{15}|(?:2[2-7]|9[78])\d{14}")
_RARE_CARD = re.compile(r"4\d{12}|3[0689]\d{12}|[3-6]\d{16,18}|220\d{16}")
_NAMED_CODE = re.compile(r"cv[vc]2?\D{0,20}\d{3,4}(?!\d)", re.I)
# Any short number may be an expiry date or a code, unless it is plainly an amount.
_AMOUNT_OR_DETAIL = re.compile(
    r"[$€£] ?\d[\d.,]*|(?<!\d)(?:"
    r"\d++(?:[.,]\d\d)? ?(?:[$€£%]|usd|eur|dollar|pound)|(?!(?:0?\d|1[0-2])\.[2-4])\d++\.\d\d(?![./]?\d)"
    r"|(?P<detail>\d{2,4}|\d\d20\d\d|\d(?= ?/))(?!\d))",
    re.I,
)


class _Digits:
    """A text's digits in a row, with a space wherever a number ends."""

    def __init__(self, text: str) -> None:
        self.places: list[int] = []  # of each digit in the text
        self.edges: set[int] = set()  # where a group begins or ends in the row
        row: list[str] = []
        for group in re.finditer(r"\d+", text):
            if row and not _JOINED.fullmatch(text, self.places[-1] + 1, group.start()):
                row.append(" ")
                self.places.append(group.start())
            self.edges |= {len(row), len(row) + len(group[0])}
            row += [str(int(digit)) for digit in group[0]]
            self.places += range(*group.span())
        self.row = "".join(row)

    def spans_of(self, numbers: set[str]) -> Iterator[range]:
        for length in {len(number) for number in numbers}:
            for start in self.edges:
                if start + length in self.edges and self.row[start : start + length] in numbers:
                    yield range(start, start + length)

    def whole_groups(self, span: range) -> tuple[int, int]:
        """Where the groups that `span` touches begin and end in the text."""
        start = next(at for at in range(span.start, -1, -1) if at in self.edges)
        end = next(at for at in count(span.stop) if at in self.edges)
        return self.places[start], self.places[end - 1] + 1

    def cards(self) -> list[list[range]]:
        """Likeliest first: usual cards, rare ones, and usual ones with more digits typed onto one end."""
        values = [int(digit) for digit in self.row.replace(" ", "0")]
        # Running Luhn sums, with the even and with the odd places doubled.
        sums = [
            [0, *accumulate(v if at % 2 != odd else 2 * v % 10 + v // 5 for at, v in enumerate(values))]
            for odd in (0, 1)
        ]
        usual, rare, attached = (list[range]() for _ in range(3))
        for start in range(len(values)):
            for end in range(start + SHORTEST, min(start + LONGEST, len(values)) + 1):
                edges = (start in self.edges) + (end in self.edges)
                if not edges or (sums[end % 2][end] - sums[end % 2][start]) % 10:
                    continue
                if _USUAL_CARD.fullmatch(self.row, start, end):
                    (usual if edges == 2 else attached).append(range(start, end))
                elif edges == 2 and _RARE_CARD.fullmatch(self.row, start, end):
                    rare.append(range(start, end))
        return [usual, rare, attached]


def mask(text: str, customer: Customer) -> str:
    """Keeps a card's last four digits, and nothing that may be its expiry date or code. Never longer."""
    names_code = _NAMED_CODE.search(text)
    if not (names_code or _LONG_NUMBER.search(text)):
        return text
    digits = _Digits(text)
    ranked = digits.cards()
    if not (names_code or any(ranked)):
        return text
    own = list(digits.spans_of(_own_numbers(customer)))
    if not (cards := _choose(ranked, own)) and not names_code:
        return text
    shown, spared = list(text), {digits.places[at] for span in own for at in span}
    for found in _AMOUNT_OR_DETAIL.finditer(text):
        if found["detail"] and found.start() not in spared:
            shown[found.start() : found.end()] = "•" * len(found[0])
    done = 0
    for card in cards:
        first, end = digits.whole_groups(card)
        # Of two that overlap, either may be the real one, so both go under one mask.
        label = f"•••• {digits.row[card.stop - 4 : card.stop]}" if first >= done else ""
        if end > (first := max(first, done)):
            shown[first:end] = [label] + [""] * (end - first - 1)
            done = end
    return "".join(shown)


def _choose(ranked: list[list[range]], own: list[range]) -> list[range]:
    """A card gives way to a likelier one, to a long number of the customer's, or to a list of short ones."""
    theirs = {at for span in own for at in span}
    taken = {at for span in own if len(span) >= DISTINCTIVE for at in span}
    chosen: list[range] = []
    for cards in ranked:
        chosen += [card for card in cards if taken.isdisjoint(card) and not theirs.issuperset(card)]
        taken.update(*chosen)
    return sorted(chosen, key=lambda card: card.start)


def _own_numbers(customer: Customer) -> set[str]:
    try:
        orders = lookup.search(customer, limit=ORDERS_CONSULTED)
    except Exception:
        # A shop's order system that is down must cost nobody their message.
        logger.exception("Orders could not be read, so every number that looks like a card is masked")
        return set()
    numbers = [order.number for order in orders]
    numbers += [shipment.tracking_number for order in orders for shipment in order.shipments]
    return {max(_Digits(number).row.split(" "), key=len) for number in numbers} - {""}
