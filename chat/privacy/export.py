"""A customer's data as a ZIP file. Every field is named here, so a new one is never given out by accident."""

import json
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from itertools import count
from tempfile import TemporaryFile
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from django.apps import apps
from django.core.serializers.json import DjangoJSONEncoder
from django.http import StreamingHttpResponse
from django.utils import timezone

from chat import mail
from chat.background import run_slow
from chat.models import Conversation, ErasureRequest, Message, Order, Photo, ProvenAddress, Reading
from chat.orders import lookup, tables
from chat.orders.source import OrderData
from chat.privacy import deleting, subjects
from chat.privacy.subjects import Subject

Json = dict[str, Any]

ORDERS_AT_ONCE = 200
CHUNK_BYTES = 256 * 1024
NO_ORDERS = "The shop's orders cannot be read just now, so nothing was exported. Try again later."
_SIGN_IN_FIELDS = {
    "emailaddress": "email verified primary",
    "socialaccount": "provider uid date_joined last_login extra_data",
}


def for_customer(user: Any, file: IO[bytes]) -> None:
    _write(Subject(user, set()), file, for_staff=False)


def for_staff(subject: Subject, file: IO[bytes], actor: Any = None) -> None:
    """With what staff keep to themselves."""
    ids = subject.conversations().values_list("pk", flat=True)
    subjects.record(actor, Reading.Action.CUSTOMER_EXPORT, subjects.reference(subject), ids)
    _write(subject, file, for_staff=True)


def download(write: Callable[[IO[bytes]], None]) -> StreamingHttpResponse:
    """Through a file without a name, so that neither memory nor the disk keeps it."""
    file = TemporaryFile()  # noqa: SIM115
    try:
        write(file)
    except BaseException:
        file.close()
        raise
    size = file.tell()
    file.seek(0)

    # Django would gather a plain iterator whole.
    async def chunks() -> AsyncIterator[bytes]:
        with file:
            while chunk := await run_slow(file.read, CHUNK_BYTES):
                yield chunk

    headers = {
        "Content-Disposition": f'attachment; filename="support-data-{timezone.localdate()}.zip"',
        "Content-Length": str(size),
        "Cache-Control": "no-store",
    }
    return StreamingHttpResponse(chunks(), content_type="application/zip", headers=headers)


def _write(subject: Subject, file: IO[bytes], *, for_staff: bool) -> None:
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:

        def add(name: str, data: Any) -> None:
            archive.writestr(name, json.dumps(data, cls=DjangoJSONEncoder, ensure_ascii=False, indent=2))

        add("orders.json", [_order(order) for order in _orders(subject)])
        if subject.user is None:
            return
        add("account.json", _account(subject.user) | (_account_records(subject) if for_staff else {}))
        for one in subject.conversations().order_by("created_at"):
            data = _conversation(one) | ({"staff_only": _conversation_records(one)} if for_staff else {})
            add(f"conversations/{one.created_at:%Y-%m-%d}-{one.pk}.json", data)
        photos = Photo.objects.filter(customer=subject.user)
        for pk in list(photos.values_list("pk", flat=True)):
            for jpeg in photos.filter(pk=pk).values_list("jpeg", flat=True):
                archive.writestr(_photo_name(pk), bytes(jpeg), ZIP_STORED)


def _pick(row: Any, names: str) -> Json:
    return {name: getattr(row, name) for name in names.split()}


def _each(rows: Iterable[Any], names: str) -> list[Json]:
    return [_pick(row, names) for row in rows]


def _photo_name(photo_id: object) -> str:
    return f"photos/{photo_id}.jpg"


def _account(user: Any) -> Json:
    usual = ("first_name", "last_name", "date_joined", "last_login")
    return {
        "username": user.get_username(),
        "email": mail.address_of(user),
        **{name: getattr(user, name) for name in usual if hasattr(user, name)},
        "proven_addresses": _each(ProvenAddress.objects.filter(customer=user), "address"),
        "sign_ins": [
            _pick(row, _SIGN_IN_FIELDS[row._meta.model_name])
            for rows in deleting.sign_in_rows(user)
            for row in rows
        ],
        "erasure_requests": _each(
            ErasureRequest.objects.filter(customer=user), "requested_at state closed_at"
        ),
    }


def _account_records(subject: Subject) -> Json:
    history: list[Any] = []
    if apps.is_installed("django.contrib.admin"):
        history += deleting.admin_history(subject.user._meta.model, [subject.user.pk])
        history += deleting.admin_history(Order, list(subject.orders().values_list("pk", flat=True)))
    return {
        "staff_only": {
            "queued_mail": _each(deleting.queued_mail(subject.addresses), "recipient subject body"),
            "admin_history": _each(history, "action_time object_repr change_message"),
        }
    }


def _orders(subject: Subject) -> Iterator[OrderData]:
    yield from tables.in_full(subject.ownerless_orders())
    for offset in count(0, ORDERS_AT_ONCE) if subject.user else ():
        if not (page := lookup.search(subject.user, limit=ORDERS_AT_ONCE, offset=offset)):
            return
        yield from page


def _order(order: OrderData) -> Json:
    return {
        **_pick(order, "number email status source_status placed_at eta currency total refunded"),
        "items": _each(order.items, "name sku quantity unit_price fulfilment"),
        "shipments": _each(order.shipments, "carrier tracking_number shipped_at"),
    }


def _conversation(conversation: Conversation) -> Json:
    messages = conversation.messages.defer("content").select_related("feedback").prefetch_related("photos")
    return {
        **_pick(conversation, "id title topic status created_at updated_at removed_at"),
        "messages": [_message(message) for message in messages],
        "cases": _each(conversation.cases.all(), "opened_at opened_by outcome closed_at"),
    }


def _message(message: Message) -> Json:
    feedback = getattr(message, "feedback", None)
    return {
        **_pick(message, "created_at role state text order_numbers"),
        "photos": [_photo_name(photo.pk) for photo in message.photos.all()],
        "feedback": feedback and _pick(feedback, "rating comment updated_at"),
    }


def _conversation_records(conversation: Conversation) -> Json:
    return {
        "flagged": conversation.flagged,
        "notes": _each(conversation.notes.all(), "created_at text"),
        "cases": _each(conversation.cases.all(), "opened_at reason summary"),
        "reviews": _each(conversation.reviews.all(), "queued_at reasons verdict note"),
        "tool_calls": _each(
            conversation.tool_calls.order_by("pk"), "started_at name input result late_result outcome"
        ),
        "model_calls": _each(conversation.model_calls.order_by("pk"), "started_at purpose model cost error"),
        "missed_searches": _each(conversation.missed_searches.all(), "created_at query"),
    }
