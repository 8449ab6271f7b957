from django.db import Error
from django.http import HttpRequest, JsonResponse

from chat.background import run_db
from chat.models import Turn
from chat.turns import runner


async def healthz(request: HttpRequest) -> JsonResponse:
    try:
        await run_db(Turn.objects.unfinished().exists)
    except Error:
        return JsonResponse({"status": "database unreachable"}, status=503)
    if runner.draining:
        return JsonResponse({"status": "stopping"}, status=503)
    return JsonResponse({"status": "ok"})
