"""Rate and spend. Both live in the database, so they hold across entry points, processes and restarts."""

import logging
import math
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db import transaction
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from chat import mail, rows
from chat.conf import conf
from chat.events import explain
from chat.models import Controls, LedgerDay, Turn
from chat.refusals import Refusal

logger = logging.getLogger(__name__)

UNITS_PER_DOLLAR = 10**8
WARNING_SHARE = Decimal("0.8")


def today() -> date:
    return timezone.now().astimezone(UTC).date()


def account_of(customer_id: object) -> str:
    return f"customer:{customer_id}"


def _spent(*accounts: str) -> dict[str, Decimal]:
    units = dict(rows.values(LedgerDay, "account", "spent", day=today(), account__in=accounts))
    return {account: Decimal(units.get(account, 0)) / UNITS_PER_DOLLAR for account in accounts}


def shop_spend() -> Decimal:
    return _spent(LedgerDay.SHOP)[LedgerDay.SHOP]


def shop_budget(controls: Controls) -> Decimal:
    if controls.budget is not None and controls.budget_day == today():
        return controls.budget
    return conf().shop_daily_budget


def obstacle(customer_id: object, controls: Controls | None = None) -> str:
    """The code of whatever keeps the assistant from starting a call for this customer, if anything does."""
    controls = controls or Controls.current()
    if not controls.assistant_on:
        return "switched_off"
    spent = _spent(LedgerDay.SHOP, account_of(customer_id))
    if spent[LedgerDay.SHOP] >= shop_budget(controls):
        return "shop_budget"
    return "customer_budget" if spent[account_of(customer_id)] >= conf().customer_daily_budget else ""


def refusal_for(code: str) -> Refusal:
    if code == "switched_off":
        return Refusal(503, code, explain(code))
    midnight = datetime.combine(today() + timedelta(days=1), time(), UTC)
    return Refusal(
        429, code, explain(code), retry_after=math.ceil((midnight - timezone.now()).total_seconds())
    )


def count_message(customer_id: object) -> None:
    """Refuses past the rate. It locks the customer's row, so their other requests wait for the commit."""
    day, account = today(), account_of(customer_id)
    found = rows.find(LedgerDay, account=account, day=day, lock=True)
    row = (
        found[0]
        if found
        else LedgerDay.objects.select_for_update().get_or_create(account=account, day=day)[0]
    )
    # The last minute may reach back into yesterday, even if a reply's cost has already made today's row.
    earlier = [row] if row.recent else rows.find(LedgerDay, account=account, day=day - timedelta(days=1))
    now = timezone.now().timestamp()
    recent = [moment for one in earlier for moment in one.recent if moment > now - 60]
    if len(recent) >= conf().messages_per_minute:
        message = _("You are sending messages too quickly. Please wait a moment.")
        raise Refusal(429, "too_many_messages", message, retry_after=math.ceil(recent[0] + 60 - now))
    rows.update(LedgerDay, {"pk": row.pk}, recent=[*recent, round(now, 3)])


def check_running_replies(customer_id: Any, conversation_id: UUID) -> None:
    """The cap bounds how far a budget can be overshot. Call it after `count_message`, for its lock."""
    unfinished = rows.values(
        Turn, "conversation_id", customer_key=str(customer_id), lease_until__isnull=False
    )
    busy = {busy_id for (busy_id,) in unfinished}
    if len(busy - {conversation_id}) >= conf().max_running_replies:
        message = _("Your other chats are still being answered. Please wait for one to finish.")
        raise Refusal(429, "too_many_replies", message, retry_after=5)


def warn_near_budget(controls: Controls) -> None:
    """Log it and email staff, once for each day and budget."""
    budget, spent = shop_budget(controls), shop_spend()
    about = f"{today()} {budget:.2f}"
    if controls.warned_about == about or not spent or spent < budget * WARNING_SHARE:
        return
    with transaction.atomic():
        Controls.objects.get_or_create(pk=1)
        if Controls.objects.exclude(warned_about=about).update(warned_about=about):
            logger.warning("The assistant has spent US$%.2f of today's US$%.2f.", spent, budget)
            mail.alert_staff(
                f"The assistant has used {WARNING_SHARE:.0%} of the budget for {today()}",
                f"It has spent US${spent:.2f} of US${budget:.2f} (the day ends at midnight UTC). "
                "It stops answering when the budget is spent. You can raise it under Assistant controls.",
                path=reverse("admin:chat_controls_changelist"),
                permission="chat.change_controls",
            )
