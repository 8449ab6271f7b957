"""The events of a reply. Every transport encodes these and nothing else."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, TypedDict

from django.utils.translation import gettext as _

from chat.conf import conf

USAGE_FIELDS = ("input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


@dataclass(frozen=True, slots=True)
class Delta:
    kind: ClassVar = "delta"
    text: str

    def payload(self) -> dict[str, Any]:
        return {"text": self.text}


@dataclass(frozen=True, slots=True)
class Reset:
    kind: ClassVar = "reset"
    text: str

    def payload(self) -> dict[str, Any]:
        return {"text": self.text}


@dataclass(frozen=True, slots=True)
class Status:
    kind: ClassVar = "status"
    label: str
    tool: str = ""

    def payload(self) -> dict[str, Any]:
        return {"label": self.label, "tool": self.tool} if self.tool else {"label": self.label}


@dataclass(frozen=True, slots=True)
class ToolFinished:
    kind: ClassVar = "tool"
    name: str
    input: Any
    ok: bool
    order_numbers: list[str] = field(default_factory=list)

    def payload(self) -> dict[str, Any]:
        return {"name": self.name, "input": self.input, "ok": self.ok}


class Source(TypedDict):
    """A link to a help article."""

    title: str
    url: str


@dataclass(frozen=True, slots=True)
class Done:
    kind: ClassVar = "done"
    state: str
    usage: dict[str, int]
    sources: list[Source] = field(default_factory=list)

    def payload(self) -> dict[str, Any]:
        payload = {"state": self.state, "usage": self.usage}
        return {**payload, "sources": self.sources} if self.sources else payload


@dataclass(frozen=True, slots=True)
class Error:
    kind: ClassVar = "error"
    code: str
    retryable: bool

    def payload(self) -> dict[str, Any]:
        return {"code": self.code, "message": explain(self.code), "retryable": self.retryable}


Event = Delta | Reset | Status | ToolFinished | Done | Error


def explain(code: str) -> str:
    """Why a reply is not complete, in words for a customer. `code` is an error code or a state."""
    match code:
        case "stopped":
            return _("This reply was stopped.")
        case "truncated":
            return _("This reply was cut short because it grew too long.")
        case "refused":
            return _("The assistant cannot help with that message.")
        case "complete" | "no_answer":
            return _("The assistant gave no answer.")
        case "overloaded" | "rate_limited":
            return _("The assistant is very busy right now. Please try again in a moment.")
        case "out_of_service":
            return _("The assistant is out of service. You can still see your orders or talk to a person.")
        case "unavailable":
            return _("Support is unavailable right now. Please try again in a moment.")
        case "timeout":
            return _("The assistant took too long to answer.")
        case "tool_round_limit":
            return _("The assistant stopped after %(rounds)d tool rounds without reaching an answer.") % {
                "rounds": conf().max_tool_rounds
            }
        case "switched_off":
            return _("The assistant is switched off for now. You can still see your orders.")
        case "customer_budget":
            return _("You have reached today's limit for the assistant. You can still see your orders.")
        case "shop_budget":
            return _("The assistant is not available for the rest of today. You can still see your orders.")
        case "interrupted":
            return _("This reply was interrupted by a restart on our side.")
        case "signed_out":
            return _("You have been signed out. Please sign in again.")
    return _("Something went wrong on our side, so this reply is not complete.")
