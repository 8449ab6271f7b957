import json
import random
import re

import pytest

from chat import handoff
from chat.models import Message, Review
from chat.privacy.cards import mask
from tests.admin.forms import submit
from tests.privacy.planting import tables_holding
from tests.support.cast import make_order
from tests.support.waiting import until

VISA = "4111 1111 1111 1111"
MASKED = {
    f"Charge {VISA}, please.": "Charge •••• 1111, please.",
    "5555-5555-5555-4444": "•••• 4444",
    "2223003122003222": "•••• 3222",
    "3782 822463 10005 1227 cid 1234": "•••• 0005 •••• cid ••••",
    "3056 930902 5904": "•••• 5904",
    "6205 5000 0000 0000 004": "•••• 0004",
    "visa 4222222222222": "visa •••• 2222",
    "卡号４１１１　１１１１　１１１１　１１１１谢谢": "卡号•••• 1111谢谢",
    "4111\u00a01111 – 1111.1111": "•••• 1111",
    "card4111111111111111": "card•••• 1111",
    "my card is 4111 111 1111 11111": "my card is •••• 1111",
    f"{VISA} 12/27 123": "•••• 1111 ••/•• •••",
    f"{VISA} 1227": "•••• 1111 ••••",
    f"{VISA} 12 27 123": "•••• 1111 •• •• •••",
    f"{VISA} 123 12/27": "•••• 1111 ••• ••/••",
    f"{VISA}\nExp: 01/2029, CVV: 999.": "•••• 1111\nExp: ••/••••, CVV: •••.",
    "4111111111111111|12|27|123": "•••• 1111|••|••|•••",
    "41111111111111111227123": "•••• 1111",
    f"{VISA} 120.50 was charged": "•••• 1111 120.50 was charged",
    f"A-1042 {VISA}": "A-1042 •••• 1111",
    f"order 10425 {VISA} 5555 5555 5555 4444": "order 10425 •••• 1111 •••• 4444",
    f"credit card number-{VISA}": "credit card number-•••• 1111",
    "refund order #1042 4111111111111111": "refund order #1042 •••• 1111",
    f"card {VISA} 2027": "card •••• 1111 ••••",
    "card 4111/1111/1111/1111": "card •••• 1111",
    "4111,\n1111,\n1111,\n1111": "•••• 1111",
    "card I gave on the phone is 4111111111111111": "card I gave on the phone is •••• 1111",
    "tracking number: 378282246310005": "tracking number: •••• 0005",
    "GM4111111111111111": "GM•••• 1111",
    "99994111111111111111": "•••• 1111",
    f"{VISA}, it runs out in Dec 27 and the back says 123": (
        "•••• 1111, it runs out in Dec •• and the back says •••"
    ),
    f"Code 123, good until 1/2029, number {VISA}": "Code •••, good until •/••••, number •••• 1111",
    f"{VISA} 12.27 123,122027": "•••• 1111 ••.•• •••,••••••",
    f"{VISA} paid $1,250 and 45 € for 2 mugs to 94107": "•••• 1111 paid $1,250 and 45 € for 2 mugs to 94107",
    "4012      8888  --  8888\r\n\r\n\r\n1881": "•••• 1881",
    "the cvv on the back is 7373": "the cvv on the back is ••••",
    "and the CVV is 123, 12/27": "and the CVV is •••, ••/••",
}
LEFT_ALONE = [
    "4111 1111 1111 1112",
    "1234 5678 9012 3452",
    "1Z999AA10123456784",
    "4111 1111 1117",
    "Away 2027-01-04 - 2027-01-18, call +1 415 555 0134",
    "I paid $45.00, $32.10, $18.99 and $12.50 on 12/27",
    "Where is the CVV?",
]
SEPARATORS = ["", " ", "  ", "-", " - ", ".", "/", ",", "_", "\n", "\u00a0", "\u200b", "–"]
BEFORE = ["", "card", "order #", "tracking number ", "phone: +", "A-", "DE89 ", "#{n} ", "{n}-", "{n} {n} "]
AFTER = ["", ".", "x", " {n}", "/{n}", " {n} {n}", " and {n}"]


def random_card(chance):
    prefix, length = chance.choice([("4", 16), ("51", 16), ("2221", 16), ("6011", 16), ("37", 15)])
    body = prefix + "".join(chance.choices("0123456789", k=length - len(prefix) - 1))
    total = sum(sum(divmod(int(digit) * (2 - place % 2), 10)) for place, digit in enumerate(body[::-1]))
    return body + str(-total % 10)


def typed(number, chance):
    size = chance.choice([1, 2, 4, 4, 4, 8])
    return chance.choice(SEPARATORS).join(number[at : at + size] for at in range(0, len(number), size))


def test_cards_are_masked_as_people_type_them(dana):
    assert {text: mask(text, dana) for text in MASKED} == MASKED


def test_no_card_survives_whatever_stands_around_it(dana):
    chance = random.Random(1)
    for _ in range(300):
        card = random_card(chance)
        before, after = (chance.choice(one).format(n=chance.randint(1, 99999)) for one in (BEFORE, AFTER))
        text = before + typed(card, chance) + after
        masked = mask(text, dana)
        left = re.sub(r"\D", "", masked)
        assert not any(card[at : at + 7] in left for at in range(len(card) - 6)), text
        assert len(masked) <= len(text)


def test_no_expiry_or_code_survives_some_words_away(dana):
    chance = random.Random(2)
    for _ in range(100):
        expiry = f"{chance.randint(1, 12):02}{chance.choice(['/', ' / ', '-', '.', ' ', '/20', ''])}29"
        card = random_card(chance)
        parts = chance.sample([card, expiry, f"{chance.randrange(1000):03}"], 3)
        text = " and so on".join(f" {part}" for part in parts)
        assert re.sub(r"\D", "", mask(text, dana)) == card[-4:], text


def test_what_cannot_be_a_card_is_left_alone_at_no_query(dana, django_assert_num_queries):
    texts = [*LEFT_ALONE, "Where is A-1042?", "1 " * 40_000, "4" * 80_000, "123456789012 x" * 5000]
    with django_assert_num_queries(0):
        assert [mask(text, dana) for text in texts] == texts


@pytest.mark.parametrize(
    ("own", "text"),
    [
        (["#4111111111111111"], VISA),
        (["3782 8224 6310 005"], "378282246310005"),
        (["GM4111111111111111"], "gm4111111111111111"),
        (["9400411111111111111155"], f"9400 {VISA} 55"),
        (["9400100041111111111111"], "9400 1000 4111 1111 1111 11, 11 days ago"),
        (["416059785393"], "416059785393, 20/05/2026"),
        (["#60293932"], "#60293932\n415-170-8835"),
        (["#4012", "#8888", "#1881"], "#4012, #8888, #8888, #1881"),
    ],
)
def test_only_the_customers_own_numbers_are_exempt(dana, omar, own, text):
    for number in own:
        make_order(dana, number)
    assert mask(text, dana) == text
    assert "••••" in mask(text, omar)


def test_the_customers_own_tracking_number_is_exempt(dana):
    dana.chat_orders.get().shipments.create(tracking_number="378282246310005")
    assert mask(f"3782 8224 6310 005 and {VISA}", dana) == "3782 8224 6310 005 and •••• 1111"


def test_an_order_number_inside_a_card_does_not_exempt_it(dana):
    make_order(dana, "#1111")
    assert mask(VISA, dana) == "•••• 1111"


def test_a_card_is_masked_although_orders_cannot_be_read(dana, monkeypatch):
    monkeypatch.setattr("chat.orders.lookup.search", lambda *args, **kwargs: 1 / 0)
    assert mask(VISA, dana) == "•••• 1111"


@pytest.mark.parametrize("way", ["api", "socket"])
def test_no_way_in_stores_or_sends_a_card(api, claude, sam, client, way):
    if way == "api":
        api.ask(VISA)
    else:
        api.page().send(VISA)
    until(Message.objects.filter(role="assistant", state="complete").exists)
    reply = Message.objects.get(role="assistant")
    api.http.post(f"/c/{api.id}/rename/", data={"title": VISA})
    api.http.post(f"/c/{api.id}/feedback/", data={"reply": reply.pk, "rating": "down", "comment": VISA})
    handoff.reply(sam, reply.conversation_id, VISA)
    handoff.add_note(sam, reply.conversation_id, VISA)
    client.force_login(sam)
    path = f"/admin/chat/review/{Review.objects.get().pk}/change/"
    submit(client, submit(client, client.get(path), verdict="fine", note=VISA))
    assert VISA not in json.dumps([call.body for call in claude.calls])
    assert tables_holding(VISA) == set()
    names = ("conversation", "message", "feedback", "note", "review")
    assert tables_holding("•••• 1111") == {f"chat_{name}" for name in names}
