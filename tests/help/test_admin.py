import pytest
from django.contrib.auth.models import Group, Permission
from django.urls import reverse

from chat.help import sources
from chat.help.search import search
from chat.models import Article
from tests.admin.forms import submit
from tests.pages.stored import make_conversation
from tests.support.cast import make_user

ARTICLES, MISSED = "/admin/chat/article/", "/admin/chat/missedsearch/"
FORM = {"title": "Vouchers", "slug": "vouchers", "body": "They **never**\r\nexpire."}


@pytest.fixture
def agent(client, db):
    user = make_user("ada", is_staff=True)
    user.groups.add(Group.objects.get(name="Support agents"))
    client.force_login(user)
    return user


def allow_only(user, *codenames):
    user.groups.clear()
    user.user_permissions.set(Permission.objects.filter(codename__in=codenames))


def test_an_agent_writes_publishes_and_withdraws_an_article(client, agent):
    client.post(f"{ARTICLES}add/", FORM)
    chosen = {"_selected_action": Article.objects.get().pk}
    assert search("voucher") == []
    submit(client, client.get(ARTICLES), chosen, action="publish")
    assert [hit.text for hit in search("voucher")] == ["They **never**\nexpire."]
    submit(client, client.get(ARTICLES), chosen, action="unpublish")
    assert search("voucher") == []


def test_a_preview_saves_nothing_and_needs_the_right_to_write(client, agent):
    assert f'formaction="{ARTICLES}preview/"' in client.get(f"{ARTICLES}add/").text
    assert "<strong>never</strong>" in client.post(f"{ARTICLES}preview/", FORM).text
    assert not Article.objects.exists()
    allow_only(agent, "view_article")
    assert client.post(f"{ARTICLES}preview/", FORM).status_code == 403


def test_conversations_are_shown_only_to_those_who_may_read_them(client, agent, dana, write):
    article, conversation = write("Fees", "Text."), make_conversation(dana, "Hi")
    sources.record(conversation.pk, "fees", [article.pk])
    sources.record(conversation.pk, "<i>vouchers", [])
    uses = f"{ARTICLES}{article.pk}/conversations/"
    transcript = reverse("admin:chat_conversation_change", args=[conversation.pk])
    links = {ARTICLES: uses, f"{ARTICLES}{article.pk}/change/": uses, MISSED: transcript, uses: transcript}
    assert [link in client.get(page).text for page, link in links.items()] == [True] * 4
    allow_only(agent, "change_article", "view_missedsearch")
    assert [link in client.get(page).text for page, link in links.items()] == [False] * 4
    assert client.get(uses).status_code == 403
    assert "&lt;i&gt;vouchers" in client.get(MISSED).text


def test_a_missed_search_shows_the_article_that_answers_it_now(client, agent, dana, write):
    sources.record(make_conversation(dana, "Hi").pk, "voucher", [])
    assert "Write an article" in client.get(MISSED).text
    write("Gift vouchers", "Text.")
    assert "Gift vouchers" in client.get(MISSED).text


def test_an_article_that_was_used_can_be_deleted(client, agent, dana, write):
    article = write("Fees", "Text.")
    sources.record(make_conversation(dana, "Hi").pk, "fees", [article.pk])
    question = client.get(f"{ARTICLES}{article.pk}/delete/")
    assert "Fees" in question.text
    submit(client, question)
    assert not Article.objects.exists()


def test_staff_are_warned_of_an_index_in_another_language(client, agent, write, settings):
    write("Fees", "Text.")
    assert "Run the migrate command" not in client.get(ARTICLES).text
    settings.CHAT_HELP_LANGUAGE = "de"
    assert "Run the migrate command" in client.get(ARTICLES).text
