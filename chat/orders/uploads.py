"""An uploaded order file's life: stored, checked, confirmed, imported, forgotten."""

import logging
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any
from uuid import UUID

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.db import connection, transaction
from django.db.models import QuerySet, Sum
from django.db.models.functions import Length
from django.utils import timezone

from chat.models import OrderUpload
from chat.orders.importing import ImportOptions, ImportRefused
from chat.orders.importing.files import apply_import, plan_import
from chat.orders.importing.preview import preview
from chat.text import clean_text

logger = logging.getLogger(__name__)
State = OrderUpload.State

MAX_UPLOAD_BYTES = 50_000_000
KEPT_FOR = timedelta(hours=24)
PART_BYTES = 1_000_000
QUICK_BYTES = 100_000  # checked within the request, as starting a process would take longer
_BROKE = "The work on this file broke off; the server's log says why. It is safe to check the file again."
_CHANGED = "The stored orders changed since the preview, so nothing was imported. This is the new preview."


def receive(user: Any, file: UploadedFile, written_at: datetime, options: dict[str, Any]) -> OrderUpload:
    forget_old()
    name = clean_text(file.name or "")[:255]
    upload = OrderUpload.objects.create(user=user, file_name=name, written_at=written_at)
    while content := file.read(PART_BYTES):
        upload.parts.create(content=content)
    check(upload, options)
    return upload


def check(upload: OrderUpload, options: dict[str, Any]) -> None:
    _begin(upload, state=State.CHECKING, options=options, preview={})


def confirm(upload: OrderUpload) -> None:
    _begin(upload, state=State.IMPORTING)


def forget_old() -> None:
    """Files and previews hold customers' details, so none is left lying."""
    OrderUpload.objects.filter(updated_at__lt=timezone.now() - KEPT_FOR).delete()


def _run(upload_id: UUID, run: int) -> QuerySet[OrderUpload]:
    return OrderUpload.objects.filter(pk=upload_id, run=run)


def _record(upload_id: UUID, run: int, /, **fields: Any) -> bool:
    return bool(_run(upload_id, run).update(updated_at=timezone.now(), **fields))


def _begin(upload: OrderUpload, **fields: Any) -> None:
    run = upload.run + 1
    # Of two clicks, only one gets past this.
    if not _record(upload.pk, upload.run, run=run, stage="Starting", percent=0, message="", **fields):
        return
    if (upload.parts.aggregate(size=Sum(Length("content")))["size"] or 0) <= QUICK_BYTES:
        transaction.on_commit(lambda: work(upload.pk, run))
    else:
        transaction.on_commit(threading.Thread(target=_work_apart, args=(upload.pk, run), daemon=True).start)


def _work_apart(upload_id: UUID, run: int) -> None:
    command = [sys.executable, "-m", "chat.orders.upload_process"]
    job = pickle.dumps((sys.path, settings.DATABASES, upload_id, run))
    if status := subprocess.run(command, input=job, check=False).returncode:
        logger.error("The process for upload %s ended with status %s", upload_id, status)
        _run(upload_id, run).exclude(state=State.DONE).update(state=State.REFUSED, message=_BROKE)
        connection.close()


def work(upload_id: UUID, run: int) -> None:
    """Check the file, and import it if that was asked for and it still does what the preview showed."""
    if (upload := _run(upload_id, run).first()) is None:
        return
    reported = time.monotonic()

    def progress(stage: str, done: float) -> None:
        nonlocal reported
        if time.monotonic() - reported > 0.5:
            if not _record(upload_id, run, stage=stage, percent=round(done * 100)):
                raise ImportRefused("The upload was discarded.")
            reported = time.monotonic()

    try:
        _record(upload_id, run, **_outcome(upload, progress))
    except ImportRefused as refusal:
        _record(upload_id, run, state=State.REFUSED, message=clean_text(str(refusal)))
    except Exception:
        logger.exception("Upload %s failed", upload_id)
        _record(upload_id, run, state=State.REFUSED, message=_BROKE)


def _outcome(upload: OrderUpload, progress: Any) -> dict[str, Any]:
    stated = upload.options.get("exported_at")
    options = ImportOptions(**upload.options | {"exported_at": stated and datetime.fromisoformat(stated)})
    with _on_disk(upload) as path:
        job = plan_import(path, options, progress, upload.written_at)
    shown = preview(job)
    if upload.state == State.CHECKING:
        return {"state": State.READY, "preview": shown}
    if shown["digest"] != upload.preview["digest"]:
        return {"state": State.READY, "preview": shown, "message": _CHANGED}
    apply_import(job, upload.file_name, progress, upload.user_id)
    upload.parts.all().delete()
    return {"state": State.DONE, "preview": shown | {"updates": [], "additions": []}}


@contextmanager
def _on_disk(upload: OrderUpload) -> Iterator[Path]:
    with NamedTemporaryFile() as file:
        for content in upload.parts.order_by("pk").values_list("content", flat=True).iterator(1):
            file.write(content)
        file.flush()
        yield Path(file.name)
