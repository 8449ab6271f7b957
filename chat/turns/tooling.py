"""Runs a tool as part of a reply."""

from typing import Any

from chat.events import ToolFinished
from chat.tools import ToolContext, ToolResult
from chat.tools.executor import execute
from chat.turns.reply import Reply


async def run_tool(
    reply: Reply, name: str, arguments: Any, round_number: int, position: int = 0
) -> ToolResult:
    job = reply.job
    context = ToolContext(job.customer, job.conversation.pk, job.turn.pk)
    result = await execute(
        context, name, arguments, round_number=round_number, position=position, announce=reply.feed.append
    )
    reply.order_numbers += [number for number in result.order_numbers if number not in reply.order_numbers]
    reply.article_ids += result.article_ids
    reply.feed.append(ToolFinished(name, arguments, result.ok, result.order_numbers))
    return result
