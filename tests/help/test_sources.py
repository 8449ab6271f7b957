import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from chat.models import Article, ArticleUse, Conversation, Message, MissedSearch
from chat.rendering.bubbles import render_bubbles
from chat.simulator import Gate, Reply, Text, ToolUse
from chat.turns import saving
from tests.pages.stored import address, make_conversation
from tests.support.clients import read_until
from tests.support.requests import tool_results

RETURNS = {"title": "Returns and refunds", "url": "/help/returns/"}


def searching(*queries):
    return Reply(*(ToolUse("search_help", {"query": query}) for query in queries))


def test_a_reply_names_the_articles_that_its_searches_returned(api, claude, samples):
    claude.script(searching("returns", "refund"), Reply("See [Payment](/help/payment/)."), Reply("Bye."))
    assert api.ask()["sources"] == [RETURNS]
    article = Article.objects.get(slug="returns")
    given = {"articles": [{"title": article.title, "text": article.body, "partial": False}]}
    assert tool_results(claude.calls[1]) == [(False, given)] * 2
    assert "sources" not in api.ask()
    assert [message["sources"] for message in api.messages()] == [[], [RETURNS], [], []]
    assert (ArticleUse.objects.get().article, MissedSearch.objects.count()) == (article, 0)

    turn_id = Message.objects.filter(role="assistant").first().turn_id
    assert saving.stored_replies([turn_id])[turn_id][2].sources == [RETURNS]
    Article.objects.update(published=False)
    assert api.messages()[1]["sources"] == saving.stored_replies([turn_id])[turn_id][2].sources == []


def test_an_article_withdrawn_during_the_reply_is_not_linked(api, claude, samples):
    rest = Gate()
    claude.script(searching("returns"), Reply(Text("Within ", rest, "30 days.")))
    with api.stream() as events:
        read_until(events, "Within")
        Article.objects.all().delete()
        rest.open()
        done = list(events)[-1]
    assert (done.data["state"], done.data.get("sources")) == ("complete", None)


def test_a_search_that_finds_nothing_is_kept_as_long_as_its_conversation(api, claude, samples):
    claude.script(searching("loyalty programme"), Reply("I do not know."))
    assert "sources" not in api.ask()
    ((is_error, result),) = tool_results(claude.calls[1])
    assert (is_error, result["articles"]) == (False, [])
    assert "offer a person" in result["note"]
    assert MissedSearch.objects.get().query == "loyalty programme"
    Conversation.objects.all().delete()
    assert not MissedSearch.objects.exists()


def test_the_page_links_a_source_while_it_is_published(client, dana, write):
    article = write("Fees <b>", "Text.")
    page = address(make_conversation(dana, "Hi", "Hello", article_ids=[article.pk]))
    client.force_login(dana)
    assert '<a href="/help/fees-b/" target="_blank" dir="auto">Fees &lt;b&gt;</a>' in client.get(page).text
    Article.objects.update(published=False)
    assert "Fees" not in client.get(page).text


def test_sources_cost_one_query_and_none_when_there_are_none(dana, write):
    def article_queries(**fields):
        conversation = make_conversation(dana, *["Hi"] * 6, **fields)
        with CaptureQueriesContext(connection) as queries:
            render_bubbles(dana, conversation.messages.all())
        return sum('FROM "chat_article"' in query["sql"] for query in queries)

    assert (article_queries(), article_queries(article_ids=[write("Fees", "Text.").pk])) == (0, 1)


def test_a_customer_reads_a_published_article_as_safe_html(client, dana, write):
    url = write("Возврат", "**Free** <script>x</script> ![a](https://other.test/a.png)").get_absolute_url()
    assert client.get(url).status_code == 302
    client.force_login(dana)
    page = client.get(url).text
    assert "<strong>Free</strong> &lt;script&gt;" in page and '<img src="https://other' not in page


@pytest.mark.parametrize("slug", ["draft", "absent", "%00"])
def test_a_draft_looks_like_a_missing_article(client, sam, write, slug):
    write("Draft", "Text.", published=False)
    client.force_login(sam)
    assert client.get(f"/help/{slug}/").status_code == 404
