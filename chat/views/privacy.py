"""The customer's page for downloading their data and asking for its erasure."""

from functools import partial

from django.contrib.auth.decorators import login_required
from django.core.cache import cache
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.cache import cache_control
from django.views.decorators.csrf import csrf_protect
from django.views.decorators.http import require_http_methods

from chat.conf import conf
from chat.models import ErasureRequest
from chat.orders.gateway import OrdersUnavailable
from chat.privacy import export, requests
from chat.turns import presence
from chat.views.pages import chat_address

DOWNLOADS_PER_HOUR = 10


@require_http_methods(["GET", "HEAD", "POST"])
@login_required
@csrf_protect
@cache_control(no_store=True)
def page(request: HttpRequest) -> HttpResponseBase:
    customer = request.user
    presence.mark_turns(customer, page_requested=True)
    if request.method != "POST":
        return _show(request)
    match request.POST.get("action"):
        case "download" if _may_download(customer.pk):
            try:
                return export.download(partial(export.for_customer, customer))
            except OrdersUnavailable:
                return _show(request, "no_orders", 503)
        case "download":
            return _show(request, "too_many_downloads", 429)
        case "erase" if request.POST.get("sure"):
            requests.ask(customer)
        case "erase":
            return _show(request, "not_sure", 400)
        case "withdraw":
            requests.close(customer, ErasureRequest.State.WITHDRAWN)
        case _:
            return _show(request, status=400)
    return redirect(request.get_full_path())


def _may_download(customer_id: object) -> bool:
    key = f"chat-downloads-{customer_id}"
    return cache.add(key, 1, 3600) or cache.incr(key) <= DOWNLOADS_PER_HOUR


def _show(request: HttpRequest, problem: str = "", status: int = 200) -> HttpResponse:
    context = {
        "asked": requests.latest(request.user),
        "problem": problem,
        "erases_account": conf().erase_accounts,
        "way_back": chat_address(request.user, request.GET.get("chat", "")),
    }
    return render(request, "chat/privacy.html", context, status=status)
