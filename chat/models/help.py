"""The shop's help articles, and how the assistant's searches of them went."""

import re

from django.core.validators import MaxLengthValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone

from chat.models.conversations import Conversation
from chat.text import clean_text

MAX_BODY_LENGTH = 100_000
MAX_QUERY_LENGTH = 1000

# Pasted text brings no-break spaces, after which Markdown sees neither a heading nor a list.
_MARKER_AND_FIXED_SPACE = re.compile(r"^( *(?:#+|[-*+]|\d+[.)]))\xa0", re.MULTILINE)


class ArticleQuerySet(models.QuerySet["Article"]):
    def published(self) -> "ArticleQuerySet":
        return self.filter(published=True)


class Article(models.Model):
    title = models.CharField(max_length=200)
    slug = models.SlugField(
        max_length=200, unique=True, allow_unicode=True, help_text="The end of the article's address."
    )
    body = models.TextField(
        validators=[MaxLengthValidator(MAX_BODY_LENGTH)],
        help_text="Markdown: ## heading, **bold**, - list, [text](address) and tables. "
        "A heading for each question helps the assistant find the right part.",
    )
    keywords = models.CharField(
        max_length=500,
        blank=True,
        help_text="Other words that customers use for this, such as “send back, exchange”. Never shown.",
    )
    published = models.BooleanField(default=False, help_text="Customers and the assistant never see a draft.")
    updated_at = models.DateTimeField("updated", auto_now=True)
    # A digest of what `load_articles` last stored, which tells an edited file from an edit in the admin.
    loaded_as = models.CharField(max_length=64, blank=True, editable=False)

    objects = ArticleQuerySet.as_manager()

    class Meta:
        verbose_name = "help article"

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("chat:article", args=[self.slug])

    def clean(self) -> None:
        self.title, self.keywords = (" ".join(clean_text(one).split()) for one in (self.title, self.keywords))
        self.body = _MARKER_AND_FIXED_SPACE.sub(r"\1 ", clean_text(self.body)).strip()


class Passage(models.Model):
    """A part of a published article, small enough to hand to the model. Saving the article rewrites it."""

    article = models.ForeignKey(Article, models.CASCADE, related_name="passages")
    text = models.TextField()
    # Stems: of the title, keywords and headings alone, and of everything.
    heading_terms = models.TextField()
    terms = models.TextField()
    language = models.CharField(max_length=3)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Passage {self.pk}"


class TermCount(models.Model):
    """How many passages hold a term. Counting them in the index would take most of a search's time."""

    term = models.TextField(primary_key=True)
    passages = models.IntegerField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.term


class ArticleUse(models.Model):
    """A search in this conversation returned this article."""

    article = models.ForeignKey(Article, models.CASCADE, related_name="uses", db_index=False)
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="article_uses")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["article", "conversation"], name="chat_article_use")]

    def __str__(self) -> str:
        return f"Use of article {self.article_id}"


class MissedSearch(models.Model):
    query = models.CharField(max_length=MAX_QUERY_LENGTH)
    # The query may repeat the customer's words, so it goes when their conversation does.
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="missed_searches")
    created_at = models.DateTimeField("searched", default=timezone.now)

    class Meta:
        default_permissions = ("view", "delete")
        verbose_name = "help search with no result"
        verbose_name_plural = "help searches with no result"

    def __str__(self) -> str:
        # Not the query: the admin's log keeps this text after the row is gone.
        return f"Search {self.pk}"
