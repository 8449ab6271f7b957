import json

import pytest

from chat import handoff
from chat.models import Message, Review
from chat.privacy.cards import mask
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
    f"{VISA} 5555 5555 5555 4444": "•••• 1111 •••• 4444",
    f"for the order {VISA}": "for the order •••• 1111",
}
LEFT_ALONE = [
    "4111 1111 1111 1112",
    "1234 5678 9012 3452",
    "1Z999AA10123456784",
    "4111 1111 1117",
    "FedEx tracking number: 378282246310005",
    "order number 4111111111111111",
    f"{VISA} 9876",
    f"9400 {VISA} 55",
    f"{VISA} 2345 67",
    "42011111111111111111111111",
    "GM4111111111111111",
    "JD014600006281230704",
    "411-1111111-1111113",
    "+49 151 2345 6787",
    "+4222222222222",
    "4222222222222",
    "411 111 1111 111 111 1111",
    f"DE89 {VISA} 00",
]


def test_cards_are_masked_as_people_type_them(dana):
    assert {text: mask(text, dana) for text in MASKED} == MASKED


def test_other_long_numbers_are_left_alone_at_no_query(dana, django_assert_num_queries):
    texts = [*LEFT_ALONE, "Where is A-1042?", "1 " * 4000, "4" * 8000, "123456789012 x" * 500]
    with django_assert_num_queries(0):
        assert [mask(text, dana) for text in texts] == texts


def test_a_customers_own_numbers_are_left_alone_although_they_pass_for_cards(dana, omar):
    order = make_order(dana, "#4111111111111111")
    order.shipments.create(tracking_number="3782 8224 6310 005")
    text = f"{VISA} and 378282246310005"
    assert (mask(text, dana), mask(text, omar)) == (text, "•••• 1111 and •••• 0005")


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
    client.post(path, {"verdict": "fine", "note": VISA, "version": client.get(path).context["version"]})
    assert VISA not in json.dumps([call.body for call in claude.calls])
    assert tables_holding(VISA) == set()
    names = ("conversation", "message", "feedback", "note", "review")
    assert tables_holding("•••• 1111") == {f"chat_{name}" for name in names}
