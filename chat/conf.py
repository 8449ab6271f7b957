"""The `CHAT_` settings, typed. Each may be given as its value or as the text of an environment variable."""

import json
from decimal import Decimal
from functools import cache
from typing import Annotated, Any, Literal

from babel import localedata
from django.conf import settings
from django.core.signals import setting_changed
from django.dispatch import receiver
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FilePath,
    PositiveFloat,
    PositiveInt,
)

from chat import hours


def _from_json(value: Any) -> Any:
    return json.loads(value) if isinstance(value, str) else value


def _from_commas(value: Any) -> Any:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _language_code(code: str) -> str:
    if not (len(code) <= 3 and code.islower() and localedata.exists(code)):
        raise ValueError("give a language code without a region, such as en, de or zh")
    return code


JsonObject = Annotated[dict[str, Any], BeforeValidator(_from_json)]
CommaList = Annotated[tuple[str, ...], BeforeValidator(_from_commas)]
OptionalUrl = Annotated[str, Field(pattern=r"^(https?://[^/\s]+\S*)?$")]
OptionalModel = Annotated[str, BeforeValidator(lambda name: "" if name in (None, "none") else name)]
Dollars = Annotated[Decimal, Field(ge=0)]
Effort = Literal["low", "medium", "high", "xhigh", "max"]


class Price(BaseModel):
    """US dollars per million tokens."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    input: Dollars
    output: Dollars
    cache_write: Dollars | None = None
    cache_read: Dollars | None = None
    # A prompt of more than so many tokens makes the whole call dearer by the factor.
    long_prompt: PositiveInt | None = None
    long_prompt_factor: Dollars = Decimal(1)


class Conf(BaseModel):
    model_config = ConfigDict(frozen=True)

    public_url: OptionalUrl = ""
    # Set by the server. Emails link to it when there is no public address.
    local_url: OptionalUrl = ""
    shop_name: str = "Our shop"
    shop_url: OptionalUrl = ""
    shop_logo: FilePath | None = None
    shop_email: Annotated[str, Field(pattern=r"^([^@\s]+@[^@\s]+)?$")] = ""
    shop_phone: str = ""
    accent_color: Annotated[str, Field(pattern=r"^#?([0-9a-fA-F]{3}){1,2}$")] = "#2557d6"
    link_hosts: CommaList = ()
    help_language: Annotated[str, AfterValidator(_language_code)] = "en"
    # Set by the demo when the simulator stands in for Claude.
    simulated: bool = False

    model: str = "claude-sonnet-5-5"
    max_tokens: PositiveInt = 4096
    effort: Effort | None = None
    instructions: str = ""
    request_options: JsonObject = {}
    fallback_model: OptionalModel = ""
    side_model: OptionalModel = "claude-haiku-5-5"
    max_tool_rounds: PositiveInt = 5
    context_tokens: PositiveInt = 60_000

    prices: Annotated[dict[str, Price], BeforeValidator(_from_json)] = {}
    web_search_price: Dollars = Decimal("0.01")
    messages_per_minute: PositiveInt = 20
    max_running_replies: PositiveInt = 3
    customer_daily_budget: Dollars = Decimal(2)
    shop_daily_budget: Dollars = Decimal(100)
    staff_emails: CommaList = ()
    opening_hours: Annotated[tuple[hours.Shift, ...], BeforeValidator(hours.parse)] = ()
    order_source: str = ""
    order_source_seconds: PositiveFloat = 3
    extra_tools: CommaList = ()
    orders_stale_hours: Annotated[float, Field(gt=0, le=1_000_000)] = 26

    # Off in a shop's own project, where an account is more than a way into the chat.
    erase_accounts: bool = False
    # The shop's word that nobody can give an account an address which they have not proven. None is no.
    emails_verified: bool | None = None
    former_secret_keys: Annotated[CommaList, Field(repr=False)] = ()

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
