from functools import partial
from typing import Any

from django.utils.translation import gettext as _
from pydantic import Field

from chat.help import language, sources
from chat.help.search import search
from chat.models.help import MAX_QUERY_LENGTH
from chat.text import clean_text
from chat.tools import Arguments, Tool, ToolContext, ToolResult


class SearchHelp(Arguments):
    query: str = Field(
        min_length=1,
        max_length=MAX_QUERY_LENGTH,
        description="A few key words or a question, on one subject, without names or order numbers.",
    )


def run(context: ToolContext, arguments: SearchHelp) -> ToolResult:
    hits = search(arguments.query)
    data: dict[str, Any] = {
        "articles": [{"title": hit.article.title, "text": hit.text, "partial": hit.partial} for hit in hits]
    }
    if not hits:
        data["note"] = (
            f"Nothing matches. The articles are in {language.name()}. If other words find nothing either, "
            "say that you do not know and offer a person."
        )
    article_ids = [hit.article.pk for hit in hits]
    record = partial(sources.record, context.conversation_id, clean_text(arguments.query), article_ids)
    return ToolResult(data, article_ids=article_ids, record=record)


tool = Tool(
    name="search_help",
    description=(
        "Search the shop's help articles for its policies and how-tos, such as shipping, returns and "
        "payment. It matches words, not meaning. A partial article holds only the matching parts; search "
        "again for others. The customer is shown links to the articles that come back."
    ),
    arguments=SearchHelp,
    run=run,
    label=lambda arguments: _("Searching the help articles"),
)
