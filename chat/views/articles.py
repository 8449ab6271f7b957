"""A help article, as a customer reads it."""

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from chat.conf import conf
from chat.models import Article
from chat.rendering.markdown import render_markdown
from chat.text import clean_text


@require_safe
@login_required
@cache_control(no_store=True)
def article(request: HttpRequest, slug: str) -> HttpResponse:
    return render_article(request, get_object_or_404(Article.objects.published(), slug=clean_text(slug)))


def render_article(request: HttpRequest, article: Article, preview: bool = False) -> HttpResponse:
    context = {
        "article": article,
        "text": render_markdown(article.body),
        "article_language": conf().help_language,
        "preview": preview,
    }
    return render(request, "chat/article.html", context)
