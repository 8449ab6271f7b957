import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from chat.conf import Conf
from chat.help import index, passages
from chat.help.search import MAX_ARTICLES, MAX_TEXT_LENGTH, search
from chat.models import Article, TermCount
from chat.turns.prompt import system_prompt

SHIPPING, RETURNS, PAYMENT = "Shipping and delivery", "Returns and refunds", "Payment"
FILLER = "Our catalogue describes each lamp, chair and rug in detail. " * 12


def titles(query):
    return [hit.article.title for hit in search(query)]


def test_a_whole_question_finds_its_article_first(samples):
    for question, title in {
        "Can I return this?": RETURNS,
        "What is your return policy?": RETURNS,
        "Hi! I bought a blue kettle for my grandmother and she hates it. Could I send it back?": RETURNS,
        "how long until I'm refunded": RETURNS,
        "Is there a warranty?": RETURNS,
        "Do you ship to Canada?": SHIPPING,
        "How much does shipping cost?": SHIPPING,
        "my parcel seems lost": SHIPPING,
        "Is PayPal supported?": PAYMENT,
        "Why was my card declined?": PAYMENT,
        "How can I pay?": PAYMENT,
        "I paid twice": PAYMENT,
        "I need a receipt": PAYMENT,
        "Are there customs fees?": SHIPPING,
        "I got the wrong item": RETURNS,
    }.items():
        assert titles(question)[:1] == [title], question


def test_an_unrelated_question_finds_nothing(samples):
    for question in [
        "What is it that you can do for me?",
        "What is the meaning of life?",
        "Do you have a loyalty programme?",
        "Write a poem about a sunny day at the beach",
        "How do I reset my password?",
    ]:
        assert titles(question) == [], question


def test_a_weak_match_is_not_offered_beside_a_strong_one(samples):
    assert titles("refund to my card") == [RETURNS]


def test_two_subjects_find_two_articles(samples):
    assert set(titles("shipping and returns")) == {SHIPPING, RETURNS}


def test_no_character_is_syntax(samples):
    for query in ['"', "'", "*", "\\", "\0", "\ud800", "%s", "NEAR(", "a:*|!b", "x" * 1000, "\u0301", "ʼ"]:
        assert titles(query) == [], query
    assert titles('NOT "refund* AND (') == [RETURNS]


def test_a_rare_word_outweighs_a_common_one(write, monkeypatch):
    monkeypatch.setattr("chat.help.index.MAX_RANKED", 5)
    for number in range(8):
        write(f"Note {number}", "Delivery, delivery and delivery.")
    write("Note on islands", "Ferries make delivery slower.")
    assert titles("delivery by ferry")[0] == "Note on islands"
    assert len(titles("delivery")) == MAX_ARTICLES


def test_among_too_many_matches_a_heading_or_the_whole_question_wins(write, monkeypatch):
    monkeypatch.setattr("chat.help.index.MAX_RANKED", 3)
    for number in range(8):
        write(f"Note {number}", ["About lamps.", "About bulbs."][number % 2])
    write("Spares", "Bulbs for lamps.")
    assert titles("lamp bulb")[0] == "Spares"
    write("Lamps", "All kinds.")
    assert titles("lamp")[0] == "Lamps"


def test_term_counts_follow_edits_and_deletions(write):
    first, _ = write("One", "Lamps and rugs."), write("Two", "Lamps, lamps.")
    first.body = "Lamps and chairs."
    first.save()
    assert index.frequencies(["lamp", "rug", "chair"]) == {"lamp": 2, "chair": 1}
    Article.objects.all().delete()
    assert not TermCount.objects.exclude(passages=0).exists()


def test_only_what_is_published_now_is_found(write):
    article = write("Vouchers", "Valid for a year.", published=False)
    assert titles("voucher") == []
    article.published, article.body = True, "They never expire."
    article.save()
    assert (titles("expiring"), titles("year")) == (["Vouchers"], [])
    Article.objects.update(published=False)
    assert titles("voucher") == []
    article.delete()
    assert titles("voucher") == []


def test_a_short_article_comes_whole_and_a_long_one_as_its_relevant_parts(write):
    short = write("Vouchers", "## Use\n\nAt the till.\n\n## Limits\n\nNot in sales.")
    sections = [f"## Part {number}\n\n{FILLER}" for number in range(100)]
    sections[80] = "## Batteries\n\n### By air\n\nLithium cells travel by road only."
    write("Terms of sale", "\n\n".join(sections))
    assert [(hit.text, hit.partial) for hit in search("voucher")] == [(short.body, False)]
    for query in ["Can batteries be flown?", "terms of sale for lithium"]:
        (hit,) = search(query)
        assert hit.partial and sections[80].replace("\n\n###", "\n###") in hit.text
        assert len(hit.text) <= MAX_TEXT_LENGTH


def test_a_row_of_a_long_table_comes_with_its_head(write):
    head = "| Country | Price |\n|---|---|\n"
    write("Rates", head + "| Somewhere | $10 |\n" * 300 + "| Iceland | $31 |")
    (hit,) = search("Iceland")
    assert hit.text.startswith(head) and "| Iceland | $31 |" in hit.text


def test_a_comment_in_code_is_no_heading():
    assert list(passages.cut("```\n# note\n```")) == [("", "```\n# note\n```")]


@settings(max_examples=60, deadline=None)
@given(st.lists(st.sampled_from(["word " * 90, "x" * 1200, "\n", "\n\n", "\n## Head\n", "|a|\n|---|\n"])))
def test_passages_are_bounded_and_lose_no_text(parts):
    cut = [text for _, text in passages.cut("".join(parts))]
    assert all(len(text) <= passages.MAX_LENGTH for text in cut)
    assert "".join(cut).count("x") >= "".join(parts).count("x")


@pytest.mark.parametrize(
    ("language", "title", "body", "questions", "unrelated"),
    [
        ("de", "Rücksendungen", "Das ist kostenlos.", ["Wie geht eine Rücksendung?"], "Was ist das?"),
        ("pt", "Devoluções", "É de graça.", ["Como faço uma devolução?", "devolucoes"], "O que é de vocês?"),
        ("ru", "Возврат", "Это бесплатный обмен.", ["Сроки возврата?", "бесплатного"], "Что это такое?"),
        ("zh", "退货政策", "您可以在三十天内退货。", ["我可以退货吗？"], "我可以买货车吗？"),
    ],
)
def test_articles_are_searched_in_their_language(
    write, settings, language, title, body, questions, unrelated
):
    write(title, body)
    settings.CHAT_HELP_LANGUAGE = language
    index.install("default")
    assert [titles(question) for question in questions] == [[title]] * len(questions)
    assert titles(unrelated) == []


def test_the_model_is_told_the_articles_language(settings):
    settings.CHAT_HELP_LANGUAGE = "de"
    assert "Search in German" in system_prompt()


@pytest.mark.parametrize("code", ["german", "pt-BR", "xx", ""])
def test_an_unknown_language_is_refused(code):
    with pytest.raises(ValidationError, match="language code"):
        Conf(help_language=code)
