import json
import re
import shutil
from gettext import GNUTranslations
from html import unescape
from pathlib import Path

import pytest
from babel.messages.pofile import read_po
from django.conf import settings
from django.contrib.sessions.models import Session
from django.core.management import call_command
from django.test.utils import override_script_prefix
from django.urls import reverse
from django.utils import timezone, translation

from chat import handoff
from chat.background import run_slow
from chat.orders.mentions import Mention, mentions
from chat.simulator import Reply, ToolUse
from tests.support.cast import make_order
from tests.support.services import program
from tests.support.waiting import until

CHECKOUT = Path(__file__).parents[2]
LANGUAGES = [code for code, _ in settings.LANGUAGES if code != "en"]
each_language = pytest.mark.parametrize("language", LANGUAGES)


@pytest.fixture(autouse=True)
def _back_to_english():
    """Django's test client leaves its request's language active in this thread."""
    yield
    translation.deactivate()


def catalogue_file(language, suffix):
    return CHECKOUT / f"chat/locale/{translation.to_locale(language)}/LC_MESSAGES/django.{suffix}"


def read(path):
    with path.open("rb") as file:
        return read_po(file)


def entries(catalogue):
    return {(message.context, message.id): message for message in catalogue if message.id}


def forms(text):
    return [text] if isinstance(text, str) else list(text)


def placeholders(text):
    return sorted(re.findall(r"%(?:\(\w+\))?.", text))


def test_the_catalogues_have_every_marked_string_and_none_for_staff(tmp_path, monkeypatch, settings):
    program("xgettext")
    for folder in ("chat", "chatsite", "templates"):
        shutil.copytree(
            CHECKOUT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("*.pyc", "locale")
        )
    monkeypatch.chdir(tmp_path)
    settings.LOCALE_PATHS = [tmp_path]
    call_command("makemessages", locale=["ru"], verbosity=0)
    marked = entries(read(tmp_path / "ru/LC_MESSAGES/django.po"))
    for language in LANGUAGES:
        assert entries(read(catalogue_file(language, "po"))).keys() == marked.keys(), "Run make messages."
    assert [file for message in marked.values() for file, _ in message.locations if "/admin/" in file] == []


@each_language
def test_every_string_is_translated_with_its_placeholders(language):
    catalogue = read(catalogue_file(language, "po"))
    for message in entries(catalogue).values():
        assert not message.fuzzy, message.id
        assert len(forms(message.string)) == (catalogue.num_plurals if message.pluralizable else 1)
        for text in forms(message.string):
            assert text, message.id
            assert placeholders(text) == placeholders(forms(message.id)[0])


@each_language
def test_the_compiled_catalogue_says_what_its_source_says(language):
    written = {}
    for (context, english), message in entries(read(catalogue_file(language, "po"))).items():
        key = (f"{context}\x04" if context else "") + forms(english)[0]
        for index, text in enumerate(forms(message.string)):
            written[(key, index) if message.pluralizable else key] = text
    with catalogue_file(language, "mo").open("rb") as file:
        compiled = GNUTranslations(file)._catalog
    assert {key: text for key, text in compiled.items() if key} == written, "Run make messages."


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("pt", {1: "Mais 1 item", 2: "Mais 2 itens"}),
        ("ru", {1: "Ещё 1 товар", 3: "Ещё 3 товара", 12: "Ещё 12 товаров", 21: "Ещё 21 товар"}),
        ("zh-hans", {1: "还有 1 件商品", 2: "还有 2 件商品"}),
    ],
)
def test_a_count_takes_its_plural_form(language, expected):
    with translation.override(language):
        for count, text in expected.items():
            form = translation.ngettext("%(count)s more item", "%(count)s more items", count)
            assert form % {"count": count} == text


@each_language
@pytest.mark.parametrize("number", ["536365", "A-1042", "C536379"])
def test_the_number_is_spotted_in_what_a_tap_on_an_order_sends(client, django_user_model, language, number):
    customer = django_user_model.objects.create_user("kim")
    make_order(customer, number, "Lantern")
    client.force_login(customer)
    [question] = re.findall(r'data-ask="(.*?)"', client.get("/", headers={"Accept-Language": language}).text)
    assert "order" not in question
    assert mentions(unescape(question)) == [Mention(number, is_clear=True)]


@pytest.mark.parametrize(
    ("asked", "language", "ours", "allauths", "djangos"),
    [
        ("pt-BR", "pt", "Veja seus pedidos", "Senha", "Este campo é obrigatório."),
        ("pt-PT", "pt", "Veja seus pedidos", "Senha", "Este campo é obrigatório."),
        ("ru", "ru", "Смотрите свои заказы", "Пароль", "Обязательное поле."),
        ("zh-CN", "zh-hans", "查看您的订单", "密码", "这个字段是必填项。"),
        ("de", "en", "See your orders", "Password", "This field is required."),
    ],
)
def test_the_browser_chooses_the_language_of_sign_in(client, db, asked, language, ours, allauths, djangos):
    page = client.post("/accounts/login/", {"login": "dana"}, headers={"Accept-Language": asked}).text
    for text in (f'<html lang="{language}"', ours, allauths, djangos):
        assert text in page


@pytest.mark.parametrize("language", ["ru", "zh-hans"])
@pytest.mark.parametrize("path", ["logout/", "inactive/", "password/change/"])
def test_allauths_own_pages_have_no_english_left(client, dana, language, path):
    client.force_login(dana)
    page = client.get(f"/accounts/{path}", headers={"Accept-Language": language}).text
    words = re.sub(r"<[^>]*>", "", re.search(r"<main>(.*)</main>", page, re.DOTALL)[1])
    assert words.strip()
    assert re.findall(r"[A-Za-z]{3,}", words) == []


async def test_work_on_a_thread_has_its_callers_language_and_url_prefix():
    with translation.override("ru"), override_script_prefix("/help/"):
        found = await run_slow(lambda: (translation.get_language(), reverse("chat:new")))
    assert found == ("ru", "/help/")


def test_live_frames_keep_their_pages_language_when_the_browsers_has_changed(api, claude, transport):
    api.http.headers["Accept-Language"] = "pt-BR"
    claude.script(Reply(ToolUse("get_order", {"order_id": "A-1042"})), Reply("Скоро."))
    page = api.page(transport, language="ru")
    assert page.send("")["error"]["message"] == "Сначала напишите сообщение."
    page.send("Где посылка?")
    page.wait_for('data-state="complete"')
    for text in ("Заказ A-1042", "Отправлен", "5 янв. 2027", "Хороший ответ"):
        assert text in page.seen


def test_a_running_turn_says_what_it_does_in_the_pages_language(api, claude, transport, stuck_tool):
    claude.script(Reply(ToolUse("get_order", {"order_id": "A-1042"})))
    page = api.page(transport, language="zh-hans")
    page.send("包裹呢？")
    page.wait_for("A-1042")
    assert "正在查询订单 A-1042" in page.words


def test_an_open_socket_learns_of_a_lost_session_in_its_language(api):
    page = api.page(language="ru")
    page.wait_for("shop-notice")
    Session.objects.update(expire_date=timezone.now())
    assert page.send("Привет")["error"]["message"] == "Ваш сеанс завершён. Войдите снова."


def test_the_api_refuses_in_the_callers_language_with_its_way_of_writing_numbers(api, script_for):
    error = api.post("x" * 8001, {"Accept-Language": "pt-BR"}).json()["error"]
    assert error["code"] == "message_too_long"
    assert error["message"] == "Esta mensagem é longa demais. O limite é de 8.000 caracteres."
    stranger = script_for(None).http.get(api.path(), headers={"Accept-Language": "ru"})
    assert stranger.json()["error"]["message"] == "Ваш сеанс завершён. Войдите снова."
    stale = api.post("Привет", {"Accept-Language": "ru", "X-CSRFToken": ""}).json()["error"]
    assert stale["message"].startswith("Обновите страницу")


def test_the_sign_in_code_is_mailed_in_the_language_it_was_asked_for_in(script_for, dana, mailbox):
    script_for(None).http.post(
        "/accounts/login/code/", data={"email": dana.email}, headers={"Accept-Language": "zh-CN"}
    )
    [mail] = until(lambda: mailbox.received)
    assert "登录验证码" in mail["Subject"]
    assert "10 分钟内有效" in mail.get_content()


def test_news_of_a_staff_reply_is_mailed_in_the_customers_language_not_the_agents(api, dana, sam, mailbox):
    api.http.post(f"/c/{api.id}/act/?lang=ru", content=json.dumps({"action": "handoff"}))
    with translation.override("pt"):
        handoff.reply(sam, api.id, "Здравствуйте!")
    [mail] = until(lambda: mailbox.to(dana.email))
    assert "вам ответили" in mail["Subject"]
    assert "Прочитать ответ" in mail.get_content()
