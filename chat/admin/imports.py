"""The list of imports, and the upload: choose a file, look at the preview, confirm."""

from typing import Any
from uuid import UUID

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path

from chat.admin.upload_forms import OptionsForm, UploadForm
from chat.models import OrderImport, OrderUpload
from chat.orders import uploads

State = OrderUpload.State


def may_import(request: HttpRequest) -> bool:
    return request.user.has_perms(["chat.add_order", "chat.change_order"])


class OrderImportAdmin(admin.ModelAdmin):
    list_display = [
        "file_name",
        "imported_at",
        "by",
        "format",
        "finished_at",
        "created",
        "updated",
        "unchanged",
        "skipped",
    ]
    list_select_related = ["uploaded_by"]
    change_list_template = "admin/orders/list.html"

    def by(self, record: OrderImport) -> str:
        return str(record.uploaded_by or "Command")

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    has_change_permission = has_delete_permission = has_add_permission

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"may_import": may_import(request), "title": "Order imports"})

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view
        return [
            path("upload/", view(self.upload_view), name="chat_order_upload"),
            path("upload/<uuid:pk>/", view(self.preview_view), name="chat_order_upload_preview"),
            *super().get_urls(),
        ]

    def upload_view(self, request: HttpRequest) -> HttpResponse:
        if not may_import(request):
            raise PermissionDenied
        form = UploadForm(request.POST, request.FILES) if request.method == "POST" else UploadForm()
        if form.is_valid():
            upload = uploads.receive(
                request.user, form.cleaned_data["file"], form.written_at(), form.options()
            )
            return redirect("admin:chat_order_upload_preview", upload.pk)
        return self._page(request, "upload", title="Import orders", form=form, **form.split([]))

    def preview_view(self, request: HttpRequest, pk: UUID) -> HttpResponse:
        if not may_import(request):
            raise PermissionDenied
        if "progress" not in request.GET:
            uploads.forget_old()
        if (upload := OrderUpload.objects.filter(pk=pk, user=request.user.pk).first()) is None:
            self.message_user(request, "That upload was discarded or has expired.", "warning")
            return redirect("admin:chat_order_upload")
        if "progress" in request.GET:
            return JsonResponse(
                {"working": upload.is_working, "stage": upload.stage, "percent": upload.percent}
            )
        form = OptionsForm(request.POST) if "check" in request.POST else OptionsForm.showing(upload.options)
        if request.method == "POST" and not form.errors:
            return self._act(request, upload, form)
        remarks = upload.preview.get("remarks", []) if upload.state != State.REFUSED else []
        return self._page(
            request,
            "preview",
            title=f"Import {upload.file_name}",
            upload=upload,
            preview=upload.preview,
            message=form.reword(upload.message),
            remarks=list(map(form.reword, remarks)),
            **form.split([upload.message, *remarks]),
        )

    def _act(self, request: HttpRequest, upload: OrderUpload, form: OptionsForm) -> HttpResponse:
        settled = upload.state == State.DONE or (upload.state == State.IMPORTING and upload.is_working)
        if "discard" in request.POST and not settled:
            upload.delete()
            self.message_user(request, f"Discarded {upload.file_name}.")
            return redirect("admin:chat_order_upload")
        if form.is_bound and not settled:
            uploads.check(upload, form.options())
        # By its run, so that a tab left open cannot confirm a preview that it never showed.
        elif request.POST.get("confirm") == str(upload.run) and upload.state == State.READY:
            uploads.confirm(upload)
        elif not settled:
            self.message_user(request, "That page was out of date, so nothing was imported.", "warning")
        return redirect("admin:chat_order_upload_preview", upload.pk)

    def _page(self, request: HttpRequest, name: str, **context: Any) -> HttpResponse:
        context |= self.admin_site.each_context(request)
        return TemplateResponse(request, f"admin/orders/{name}.html", context)
