"""A customer's request for erasure. Staff carry it out, because a shop may have to keep some records."""

from datetime import timedelta

from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from chat import alerts, mail
from chat.access import Customer
from chat.models import ErasureRequest

State = ErasureRequest.State

# Asking again within this time reopens the request, and sends no second email.
SAME_REQUEST = timedelta(days=1)


def latest(customer: Customer) -> ErasureRequest | None:
    return ErasureRequest.objects.filter(customer_id=customer.pk).order_by("pk").last()


@transaction.atomic
def ask(customer: Customer) -> None:
    last = latest(customer)
    if last and last.state == State.WITHDRAWN and last.requested_at > timezone.now() - SAME_REQUEST:
        ErasureRequest.objects.filter(pk=last.pk).update(state=State.OPEN, closed_at=None)
        alerts.show(**_alert(last))
        return
    request, is_new = ErasureRequest.objects.get_or_create(customer_id=customer.pk, state=State.OPEN)
    if is_new:
        mail.alert_staff(**_alert(request))


def _alert(request: ErasureRequest) -> dict[str, str]:
    """Only a link: a name in a mailbox would be out of erasure's reach."""
    return {
        "subject": f"A customer asked for their data to be erased (request {request.pk})",
        "key": f"erasure {request.pk}",
        "path": reverse("admin:chat_erasurerequest_change", args=[request.pk]),
        "permission": "chat.view_erasurerequest",
    }


@transaction.atomic
def close(customer: Customer, state: str) -> bool:
    waiting = ErasureRequest.objects.filter(customer_id=customer.pk, state=State.OPEN)
    alerts.settle(*(_alert(request)["key"] for request in waiting))
    return bool(waiting.update(state=state, closed_at=timezone.now()))
