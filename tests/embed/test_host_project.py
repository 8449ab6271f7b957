"""A shop's own project, as a real process."""

import io
import json
import re
from zipfile import ZipFile

import httpx2
import pytest
from websockets.exceptions import InvalidStatus

from chat.simulator import Reply, ToolUse
from tests.embed.conftest import serving
from tests.support.waiting import PATIENCE

pytestmark = pytest.mark.django_db


def read_until(socket, *texts):
    seen = ""
    while not all(text in seen for text in texts):
        seen += socket.recv(PATIENCE)
    return seen


def last_results(claude):
    return [json.loads(block["content"]) for block in claude.calls[-1].body["messages"][-1]["content"]]


def answers_with_a_card(dana, claude):
    claude.script(Reply(ToolUse("get_order", {"order_id": "7001"})), Reply("It left yesterday."))
    socket = dana.socket()
    socket.send(json.dumps({"text": "Where is my parcel?"}))
    assert 'class="card"' in read_until(socket, "Teapot", "yesterday")


def test_an_answer_comes_over_the_socket_with_a_card_of_the_shops_order(member, claude):
    dana = member("dana")
    assert dana.data["socket"].startswith("/support/")
    answers_with_a_card(dana, claude)
    assert "Teapot" in dana.http.get(dana.data["url"]).text


def test_plain_daphne_serves_it_too(installed_shop, member, claude):
    with serving("daphne", installed_shop) as url:
        answers_with_a_card(member("dana", url), claude)


def test_pages_show_only_the_customers_orders_under_a_strict_policy(member):
    dana = member("dana")
    for page in (dana.page, dana.http.get("/support/orders/"), dana.http.get("/support/?order=S-7002")):
        assert ("Teapot" in page.text, "Grinder" in page.text) == (True, False)
        assert page.headers["Content-Security-Policy"].startswith("default-src 'self';")
    assert "Content-Security-Policy" not in dana.http.get("/sign-in/").headers


def test_every_address_on_the_page_is_below_the_prefix_or_a_hashed_file(member):
    dana = member("dana")
    addresses = set(re.findall(r'="(/[^"#]*)', dana.page.text))
    files = {address for address in addresses if not address.startswith("/support/")}
    for address in files:
        assert re.fullmatch(r"/assets/chat/.*\.[0-9a-f]{12}\.\w+", address)
        assert dana.http.get(address).status_code == 200
    script = dana.http.get(next(address for address in files if re.search(r"/chat\.\w+\.js", address)))
    assert re.search(r'import ?"./composer\.[0-9a-f]{12}\.js"', script.text)


def test_a_foreign_order_gives_what_a_missing_one_gives(member, claude):
    claude.script(
        Reply(*(ToolUse("get_order", {"order_id": one}) for one in ("S-7002", "S-7999"))), Reply("No.")
    )
    member("dana").ask("Find them")
    foreign, missing = ({**result, "data_updated_at": ""} for result in last_results(claude))
    assert (foreign, "No order" in foreign["error"]) == (missing, True)


def test_anothers_conversation_stays_shut(member, claude):
    dana, omar = member("dana"), member("omar")
    claude.script(Reply("Hello."))
    assert dana.ask("Hello").json()["answer"] == "Hello."
    assert omar.http.get(dana.data["url"]).status_code == 404
    with pytest.raises(InvalidStatus):
        omar.socket(dana.data["socket"])


def test_the_shops_tool_is_validated_run_and_logged(member, claude):
    claude.script(Reply(ToolUse("store_credit", {}), ToolUse("store_credit", {"of": "omar"})), Reply("12.50"))
    member("dana").ask("My credit?")
    good, bad = last_results(claude)
    assert (good, bad["error"].startswith("Invalid arguments")) == ({"credit": "12.50"}, True)
    assert member("sam").http.get("/office/chat/toolcall/").text.count("store_credit") > 2


def test_the_shop_keeps_its_own_sockets_even_one_shaped_like_ours(member):
    dana = member("dana")
    for path in ("/ws/stock/", f"/ws/c/{dana.id}/"):
        socket = dana.socket(path)
        socket.send("echo")
        assert socket.recv(PATIENCE) == "echo"


def test_strangers_and_forged_posts_get_the_chats_own_answers(shop, member):
    with httpx2.Client(base_url=f"{shop}/support/", trust_env=False, verify=False) as stranger:
        statuses = [
            stranger.get(path).status_code for path in ("", "api/conversations/", "healthz", "theme.css")
        ]
    assert statuses == [302, 401, 200, 200]
    dana = member("dana")
    del dana.http.headers["X-CSRFToken"]
    assert dana.ask("Hello").json()["error"]["code"] == "csrf"


def test_the_pages_stream_is_not_compressed(member):
    dana = member("dana")
    with dana.http.stream("GET", dana.data["url"] + "live/") as stream:
        assert (stream.status_code, stream.headers.get("Content-Encoding")) == (200, None)


def test_staff_take_over_with_the_shops_orders_beside_the_chat(member, claude):
    dana, sam = member("dana"), member("sam")
    answers_with_a_card(dana, claude)
    socket = dana.socket()
    assert dana.http.post(f"/support/api/conversations/{dana.id}/handoff/").is_success
    case = re.search(r"/office/chat/case/\d+/change/", sam.http.get("/office/chat/case/").text)[0]
    assert "Teapot" in sam.http.get(case).text.partition('id="case-orders"')[2]
    seen = re.search(r'data-seen="(\w+)"', sam.http.get(case).text)[1]
    for fields in (
        {"action": "claim", "seen": seen},
        {"action": "reply", "text": "Sam here.", "client_id": "1"},
    ):
        assert sam.http.post(f"/office/chat/case/{dana.id}/act/", data=fields).status_code == 204
    read_until(socket, "Sam here.")
    assert sam.http.get(f"/office/chat/conversation/{dana.id}/change/").status_code == 200


def test_the_staff_pages_open_and_our_order_pages_are_gone(member):
    sam = member("sam")
    pages = set(re.findall(r"/office/chat/\w+/", sam.http.get("/office/").text))
    opened = {page.split("/")[-2]: sam.http.get(page, follow_redirects=True) for page in pages}
    assert {name: page.status_code for name, page in opened.items() if page.is_error} == {}
    assert {"case", "conversation", "dashboard", "toolcall"} <= set(opened)
    assert not {"order", "orderimport"} & set(opened)
    assert "order data" not in opened["dashboard"].text


def test_a_customers_download_holds_the_shops_orders(member):
    dana = member("dana")
    form = {"action": "download", "csrfmiddlewaretoken": dana.data["csrf"]}
    archive = ZipFile(io.BytesIO(dana.http.post("/support/privacy/", data=form).content))
    assert [order["number"] for order in json.loads(archive.read("orders.json"))] == ["S-7001"]
