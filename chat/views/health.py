import asyncio

from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache

from chat import relay, storage
from chat.turns import runner

DATABASE_SECONDS = 3


@never_cache
async def healthz(request: HttpRequest) -> JsonResponse:
    """Claude is left out: without it a customer can still see orders and reach a person."""
    problem = await _problem()
    return JsonResponse({"status": problem or "ok"}, status=503 if problem else 200)


async def _problem() -> str:
    try:
        async with asyncio.timeout(DATABASE_SECONDS):
            if problem := await storage.problem():
                return problem
    except TimeoutError:
        return storage.UNREACHABLE
    if relay.current and not await relay.current.is_working():
        return "redis unreachable"
    return "stopping" if runner.draining else ""
