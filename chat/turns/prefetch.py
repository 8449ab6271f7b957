"""Looks up the orders that a question names before the model is called, which saves it a round."""

from dataclasses import replace

from chat import rows
from chat.access import Customer
from chat.background import run_db, run_slow
from chat.models import Message, order_key
from chat.orders import lookup
from chat.orders.gateway import OrdersUnavailable
from chat.orders.mentions import Mention, mentions
from chat.tools.executor import PREFETCH_ROUND
from chat.turns import prompt
from chat.turns.history import CHARACTERS_PER_TOKEN
from chat.turns.reply import Reply
from chat.turns.tooling import run_tool

# The model can ask for more itself.
MAX_LOOKUPS = 3
MAX_CANDIDATES = 10


async def prefetch(reply: Reply) -> None:
    job = reply.job
    named = {order_key(one.number): one for one in mentions("\n".join(job.question.texts))}
    candidates = list(named.values())[:MAX_CANDIDATES]
    if not all(one.is_clear for one in candidates):
        candidates = await run_slow(_likely, job.customer, candidates)
    if not candidates:
        return
    blocks = []
    for mention in candidates[:MAX_LOOKUPS]:
        result = await run_tool(reply, "get_order", {"order_id": mention.number}, PREFETCH_ROUND)
        blocks.append(prompt.lookup_block(mention.number, result.text))

    # Stored with the message, so that every later request starts with the same bytes.
    stored = prompt.with_lookups(job.question.content, blocks)
    await run_db(rows.update, Message, {"pk": job.question.message_id}, content=[stored])
    last = job.history[-1]
    job.history[-1] = replace(
        last,
        messages=[*last.messages[:-1], prompt.with_lookups(last.messages[-1], blocks)],
        tokens=last.tokens + sum(len(block["text"]) for block in blocks) // CHARACTERS_PER_TOKEN,
    )


def _likely(customer: Customer, candidates: list[Mention]) -> list[Mention]:
    try:
        return [one for one in candidates if one.is_clear or lookup.matching_numbers(customer, one.number)]
    except OrdersUnavailable:
        return [one for one in candidates if one.is_clear]
