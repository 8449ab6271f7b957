"""What a tool is made of."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar
from uuid import UUID

from django.core.serializers.json import DjangoJSONEncoder
from pydantic import BaseModel, ConfigDict

from chat.access import Customer
from chat.models import ToolCall
from chat.text import escape_json


class Arguments(BaseModel):
    """One class gives the schema that the model sees and the validation of what it sends."""

    model_config = ConfigDict(extra="forbid", strict=True)


A = TypeVar("A", bound=Arguments)


@dataclass(frozen=True)
class ToolContext:
    """Built by the server from the session. Identity never travels in a tool's arguments."""

    customer: Customer
    conversation_id: UUID
    turn_id: int


@dataclass(frozen=True)
class ToolResult:
    data: dict[str, Any]
    # For the log. The model learns only whether it was OK.
    outcome: str = ToolCall.Outcome.OK
    # Orders to show the customer as cards.
    order_numbers: list[str] = field(default_factory=list)
    # Help articles to link as the reply's sources.
    article_ids: list[int] = field(default_factory=list)
    # Writes that belong with the call's log entry. Skipped if the turn ended first.
    record: Callable[[], None] | None = None

    @classmethod
    def error(cls, outcome: str, message: str, **details: Any) -> "ToolResult":
        return cls({"error": message, **details}, outcome)

    @property
    def ok(self) -> bool:
        return self.outcome == ToolCall.Outcome.OK

    @property
    def text(self) -> str:
        """JSON in which no product's name can open or close one of the server's blocks."""
        return escape_json(json.dumps(self.data, ensure_ascii=False, cls=DjangoJSONEncoder))


@dataclass(frozen=True)
class Tool(Generic[A]):
    name: str
    description: str
    arguments: type[A]
    run: Callable[[ToolContext, A], ToolResult]
    # What the customer reads while it runs.
    label: Callable[[A], str]

    def definition(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "description": self.description,
            "input_schema": self.arguments.model_json_schema(),
        }
