from django.db import transaction
from django.utils.translation import gettext as _
from pydantic import Field

from chat import cases, rows
from chat.models import Case, Conversation, ToolCall, Turn
from chat.models.cases import MAX_REASON_LENGTH
from chat.refusals import Refusal
from chat.tools import Arguments, Tool, ToolContext, ToolResult


class RequestPerson(Arguments):
    reason: str = Field(
        min_length=1,
        max_length=MAX_REASON_LENGTH,
        description="For the staff, in one sentence: what the customer needs, with any order number.",
    )
    new_matter: bool = Field(
        default=False,
        description="True only if staff closed a case in this conversation and this is about something else.",
    )


@transaction.atomic
def run(context: ToolContext, arguments: RequestPerson) -> ToolResult:
    # Under this lock, staff cannot claim or close the case between the checks and the request.
    rows.values(Conversation, "pk", lock=True, pk=context.conversation_id)
    if not Turn.objects.unfinished().filter(pk=context.turn_id, stop_requested=False).exists():
        return ToolResult.error(ToolCall.Outcome.INTERRUPTED, "Nobody was asked: the reply was stopped.")
    last = Case.objects.filter(conversation_id=context.conversation_id).order_by("pk").last()
    if last and last.outcome == Case.Outcome.RESOLVED and not arguments.new_matter:
        return ToolResult.error(
            ToolCall.Outcome.DECLINED,
            "Nobody was asked: staff have already handled a case here and closed it. For the same matter, "
            'answer from what they wrote, and mention the "Talk to a person" button if the customer is not '
            "satisfied. For a different matter, call again with new_matter.",
        )
    try:
        conversation = cases.request(
            context.customer, context.conversation_id, arguments.reason, Case.OpenedBy.ASSISTANT
        )
    except Refusal as refusal:
        return ToolResult.error(ToolCall.Outcome.DECLINED, f"Nobody was asked. {refusal.message}")
    note = f"No order has been changed. {cases.expectation_for_the_model()}"
    return ToolResult({"status": conversation.status, "note": note})


tool = Tool(
    name="request_person",
    description=(
        "Put this conversation in the queue of the shop's staff. Use it when the customer asks for a person, "
        "or wants something that only staff can do, such as a cancellation, a refund or a change of address."
    ),
    arguments=RequestPerson,
    run=run,
    label=lambda arguments: _("Asking for a person"),
)
