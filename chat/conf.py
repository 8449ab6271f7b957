"""The `CHAT_` settings, typed. Each may be given as its value or as the text of an environment variable."""

import json
from functools import cache
from typing import Annotated, Any

from django.conf import settings
from django.core.signals import setting_changed
from django.dispatch import receiver
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, FilePath, PositiveFloat, PositiveInt


def _from_json(value: Any) -> Any:
    return json.loads(value) if isinstance(value, str) else value


def _from_commas(value: Any) -> Any:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


JsonObject = Annotated[dict[str, Any], BeforeValidator(_from_json)]
CommaList = Annotated[tuple[str, ...], BeforeValidator(_from_commas)]
OptionalUrl = Annotated[str, Field(pattern=r"^(https?://[^/\s]+\S*)?$")]


class Conf(BaseModel):
    model_config = ConfigDict(frozen=True)

    public_url: OptionalUrl = ""
    shop_name: str = "Our shop"
    shop_url: OptionalUrl = ""
    shop_logo: FilePath | None = None
    shop_email: Annotated[str, Field(pattern=r"^([^@\s]+@[^@\s]+)?$")] = ""
    shop_phone: str = ""
    accent_color: Annotated[str, Field(pattern=r"^#?([0-9a-fA-F]{3}){1,2}$")] = "#2557d6"
    link_hosts: CommaList = ()
    # Set by the demo when the simulator stands in for Claude.
    simulated: bool = False

    model: str = "claude-sonnet-5-5"
    max_tokens: PositiveInt = 4096
    request_options: JsonObject = {}
    max_tool_rounds: PositiveInt = 5
    context_tokens: PositiveInt = 60_000

    turn_seconds: PositiveFloat = 180
    stall_seconds: PositiveFloat = 45
    tool_seconds: PositiveFloat = 20
    grace_seconds: PositiveFloat = 15
    drain_seconds: PositiveFloat = 20

    max_message_length: PositiveInt = 8000
    max_connections: PositiveInt = 20


@cache
def conf() -> Conf:
    names = {field: f"CHAT_{field.upper()}" for field in Conf.model_fields}
    return Conf(
        **{field: getattr(settings, name) for field, name in names.items() if hasattr(settings, name)}
    )


@receiver(setting_changed)
def _forget(**kwargs: Any) -> None:
    conf.cache_clear()
