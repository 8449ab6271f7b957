"""Writing help articles, and seeing what the assistant found and did not find."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Count, OuterRef, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import URLPattern, path, reverse
from django.utils import timezone
from django.utils.html import format_html
from django.views.decorators.http import require_POST

from chat.admin.stale import RefusesStaleSaves
from chat.help import index
from chat.help.search import search
from chat.models import Article, ArticleUse, MissedSearch
from chat.models.help import MAX_BODY_LENGTH
from chat.views.articles import render_article

PAGE_SIZE = 50


def _sees_conversations(request: HttpRequest) -> bool:
    return request.user.has_perm("chat.view_conversation")


def _link(text: object, name: str, *args: object) -> str:
    return format_html('<a href="{}">{}</a>', reverse(f"admin:{name}", args=args), text)


class ArticleForm(forms.ModelForm):
    class Meta:
        widgets = {
            "body": forms.Textarea({"rows": 22, "dir": "auto", "class": "vLargeTextField"}),
            **dict.fromkeys(["title", "keywords"], forms.TextInput({"class": "vLargeTextField"})),
        }


@admin.register(Article)
class ArticleAdmin(RefusesStaleSaves):
    form = ArticleForm
    fields = ["title", "slug", "body", "keywords", "published"]
    prepopulated_fields = {"slug": ["title"]}
    list_filter = ["published"]
    search_fields = ["title", "keywords", "body"]
    ordering = ["title"]
    actions = ["publish", "unpublish"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Article]:
        uses = ArticleUse.objects.filter(article=OuterRef("pk")).values("article").annotate(n=Count("pk"))
        articles: QuerySet[Article] = super().get_queryset(request)
        return articles.annotate(use_count=Subquery(uses.values("n")))

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        return ["title", "published", "updated_at", *(["used_in"] if _sees_conversations(request) else [])]

    @admin.display(description="Conversations")
    def used_in(self, article: Any) -> str:
        return _link(article.use_count, "chat_article_uses", article.pk) if article.use_count else "0"

    def view_on_site(self, article: Article) -> str | None:
        return article.get_absolute_url() if article.published else None

    @admin.action(description="Publish selected help articles", permissions=["change"])
    def publish(self, request: HttpRequest, articles: QuerySet[Article]) -> None:
        self._set_published(request, articles, True)

    @admin.action(description="Unpublish selected help articles", permissions=["change"])
    def unpublish(self, request: HttpRequest, articles: QuerySet[Article]) -> None:
        self._set_published(request, articles, False)

    def _set_published(self, request: HttpRequest, articles: QuerySet[Article], published: bool) -> None:
        done = "Published" if published else "Unpublished"
        with transaction.atomic():
            # Locked, or an edit made meanwhile would be indexed with its old text.
            changed = list(articles.exclude(published=published).select_for_update())
            for article in changed:
                article.published, article.updated_at = published, timezone.now()
            Article.objects.bulk_update(changed, ["published", "updated_at"], batch_size=200)
            index.rebuild(changed)
            for article in changed:
                self.log_change(request, article, f"{done}.")
        self.message_user(request, f"{done}: {len(changed)}.")

    @transaction.atomic
    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Article]) -> None:
        # Out of the index in one go, rather than one by one.
        index.rebuild([Article(pk=article.pk, published=False) for article in queryset])
        super().delete_queryset(request, queryset)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Passages and the record of use would only bury the articles in the list."""
        return [str(article) for article in objs], {self.opts.verbose_name_plural: len(objs)}, set(), []

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if request.method == "GET" and index.outdated().exists():
            warning = "Some articles are not indexed in CHAT_HELP_LANGUAGE. Run the migrate command."
            self.message_user(request, warning, messages.WARNING)
        return super().changelist_view(request, extra_context)

    def get_urls(self) -> list[URLPattern]:
        guard = self.admin_site.admin_view
        return [
            path("preview/", guard(require_POST(self.preview)), name="chat_article_preview"),
            path("<int:pk>/conversations/", guard(self.uses), name="chat_article_uses"),
            *super().get_urls(),
        ]

    def preview(self, request: HttpRequest) -> HttpResponse:
        """The form as it stands, on the customer's page."""
        if not (self.has_add_permission(request) or self.has_change_permission(request)):
            raise PermissionDenied
        title, body = (request.POST.get(name, "")[:MAX_BODY_LENGTH] for name in ("title", "body"))
        article = Article(title=title, body=body)
        article.clean()
        return render_article(request, article, preview=True)

    def uses(self, request: HttpRequest, pk: int) -> HttpResponse:
        if not (self.has_view_permission(request) and _sees_conversations(request)):
            raise PermissionDenied
        article = get_object_or_404(Article, pk=pk)
        uses = article.uses.select_related("conversation__customer").order_by("-pk")
        context = {
            **self.admin_site.each_context(request),
            "title": f"Conversations that used “{article}”",
            "opts": self.opts,
            "article": article,
            "page": Paginator(uses, PAGE_SIZE).get_page(request.GET.get("page")),
        }
        return render(request, "admin/chat/article/uses.html", context)


@admin.register(MissedSearch)
class MissedSearchAdmin(admin.ModelAdmin):
    list_display_links = None
    list_filter = ["created_at"]
    # Each row runs its search again.
    list_per_page = list_max_show_all = 25
    search_fields = ["query"]
    fields = ["query", "created_at"]
    ordering = ["-pk"]

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    has_change_permission = has_add_permission

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        @admin.display(description="Found today")
        def found_today(missed: MissedSearch) -> str:
            for hit in search(missed.query):
                return _link(hit.article, "chat_article_change", hit.article.pk)
            if request.user.has_perm("chat.add_article"):
                return format_html("Nothing. {}", _link("Write an article", "chat_article_add"))
            return "Nothing"

        return ["query", "created_at", found_today, *(["asked_in"] if _sees_conversations(request) else [])]

    @admin.display(description="Conversation")
    def asked_in(self, missed: MissedSearch) -> str:
        return _link("Read", "chat_conversation_change", missed.conversation_id)
