"""What a question asks for, judged by its words. English only."""

import re

# Prices, dates and parts of longer words are not order numbers.
ORDER_NUMBER = re.compile(
    r"""(?<![\w$€£¥.,/-])(?:
        \#?[a-z]{1,4}-?\d{3,}             # A-1042, #W2611340
      | (?<!')[a-z][ ]\d{3,}              # a 1042
      | \#\d+
      | (?<![$€£¥][ ])\d{4,}              # 1042
    )(?![\w$€£¥%]|[.,/-]\d|[ ](?:[$€£¥](?!\d)|(?:dollars?|euros?|pounds?|usd|eur|gbp)\b))""",
    re.IGNORECASE | re.VERBOSE,
)
YEAR = re.compile(r"\b(?:in|since|before|after|during) 20\d\d\b", re.IGNORECASE)
NEEDS_PERSON = re.compile(
    r"\b(?:cancel|refund|person|human|agent|staff|(?:change|update|wrong)\b.{0,40}\baddress)\b", re.IGNORECASE
)
POLICY = re.compile(
    r"\b(?:polic(?:y|ies)|returns?|exchanges?|warranty|pay|payments?|paypal|refunds|free shipping"
    r"|do you (?:ship|deliver|accept)|(?:shipping|delivery) (?:costs?|fees?|rates?|times?|take)"
    r"|(?:how much|cost)\b.{0,20}\bship\w*)\b",
    re.IGNORECASE,
)
ABOUT_ORDERS = re.compile(r"\b(?:orders?|purchases?|packages?|parcels?|bought|ordered)\b", re.IGNORECASE)
ABOUT_THE_SAME = re.compile(r"\b(?:it|that order|this order|tracking)\b", re.IGNORECASE)
PRODUCT = re.compile(
    r"\b(?:my|the|(?:ordered|bought|order|buy) (?:an?|some))\s+(?=([\w' -]{1,80}))", re.IGNORECASE
)
STATUSES = {
    "partially_shipped": "partially shipped|partly shipped",
    "on_hold": "on hold",
    "cancelled": "cancell?ed",
    **{word: word for word in ("pending", "processing", "shipped", "delivered", "refunded", "failed")},
}
FILLER = re.compile(
    r"last|latest|most|recent|new|open|other|past|status|orders?|purchases?|packages?|parcels?|items?|stuff"
    r"|delivery|shipment|tracking|number|partially|partly|hold|" + "|".join(STATUSES.values())
)
ENDS_PRODUCT = re.compile(
    r"i|is|are|was|were|has|have|been|be|that|which|of|for|from|with|in|on|to|at|and|my|the|yet|please|now|still"
    r"|not|going|coming|arriv\w+|ship|get|come|today|last|order\w*|" + "|".join(STATUSES.values())
)


def order_numbers(question: str) -> list[str]:
    found = ORDER_NUMBER.findall(YEAR.sub("", question))
    return list({comparable(number): number for number in found}.values())


def comparable(order_id: str) -> str:
    return re.sub(r"[\W_]", "", order_id).upper()


def status(question: str) -> str | None:
    return next(
        (name for name, words in STATUSES.items() if re.search(rf"\b(?:{words})\b", question.lower())), None
    )


def product(question: str) -> str | None:
    """The noun phrase in "where is my water bottle?"."""
    for phrase in PRODUCT.findall(question.lower()):
        words: list[str] = []
        for word in phrase.split():
            if not words and FILLER.fullmatch(word):
                continue
            if ENDS_PRODUCT.fullmatch(word):
                break
            words.append(word)
        if words:
            return " ".join(words)
    return None
