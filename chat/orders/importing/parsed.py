"""What a file says about its orders, in any format."""

from collections.abc import Callable
from dataclasses import dataclass

from chat.orders.writer.statement import Source, Statement


@dataclass
class ParsedFile:
    orders: list[Statement]
    columns: frozenset[str]  # under the names of our own format
    ignored_columns: list[str]
    format: str
    is_blind_to: Callable[[Statement, str, str], bool] = Source.is_blind_to


def cannot_see_delivery(said: Statement, status: str, words: str) -> bool:
    """To a shop system, a delivered order is still a shipped one."""
    return (said.status, status) == ("shipped", "delivered")
