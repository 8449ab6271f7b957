"""Takes uploads in turn, so that the process holds one decoded picture at a time."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from asgiref.sync import sync_to_async
from django.core.files.uploadedfile import UploadedFile
from django.utils.translation import gettext as _

from chat.access import Customer
from chat.background import run_db
from chat.models import Photo
from chat.photos import limits, store
from chat.photos.converting import Converted, convert
from chat.refusals import Refusal

MAX_WAITING = 50

_thread = ThreadPoolExecutor(1, thread_name_prefix="chat-photo")
_waiting: Counter[object] = Counter()


def _convert_file(file: UploadedFile) -> Converted:
    return convert(file.read())


async def accept(customer: Customer, file: UploadedFile) -> Photo:
    if (file.size or 0) > limits.MAX_FILE_BYTES:
        raise limits.too_large()
    if _waiting[customer.pk] >= limits.MAX_PER_MESSAGE or _waiting.total() >= MAX_WAITING:
        message = _("We are busy with other photos. Please attach it again in a moment.")
        raise Refusal(429, "too_many_uploads", message, retry_after=5)
    _waiting[customer.pk] += 1
    try:
        converted = await sync_to_async(_convert_file, thread_sensitive=False, executor=_thread)(file)
    finally:
        _waiting[customer.pk] -= 1
        if not _waiting[customer.pk]:
            del _waiting[customer.pk]
    return await run_db(store.add, customer, converted)
