"""The operator's Messages API options, typed, so that a misspelling fails at start and not mid-chat."""

from functools import cache
from typing import Annotated, Any, Literal

from django.core.signals import setting_changed
from django.dispatch import receiver
from pydantic import BaseModel, ConfigDict, Field, PositiveInt, field_validator

from chat.conf import Effort, conf


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    def fields(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)


class CacheControl(Strict):
    type: Literal["ephemeral"] = "ephemeral"
    ttl: Literal["5m", "1h"] | None = None


class Container(Strict):
    """No `id`: one given here would be shared by every customer."""

    skills: list[dict[str, Any]] | None = None


class McpServer(Strict):
    type: Literal["url"] = "url"
    name: str
    url: str = Field(pattern="^https://")
    authorization_token: str | None = None


class OutputConfig(Strict):
    effort: Effort | None = None


class Thinking(Strict):
    type: Literal["adaptive", "enabled", "disabled", "between_tools"]
    budget_tokens: Annotated[int, Field(ge=1024)] | None = None
    display: Literal["summarized", "omitted"] | None = None


class ToolChoice(Strict):
    type: Literal["auto", "any", "tool", "none"] = "auto"
    name: str | None = None
    disable_parallel_tool_use: bool | None = None


class ServerTool(BaseModel):
    """Its other fields differ from tool to tool. `shapes` checks them."""

    model_config = ConfigDict(extra="allow")
    type: str


class Options(Strict):
    model: str
    max_tokens: PositiveInt
    system: str = ""
    betas: list[str] = []
    cache_control: CacheControl | None = CacheControl()
    container: Container | None = None
    mcp_servers: list[McpServer] = []
    output_config: OutputConfig = OutputConfig()
    tool_choice: ToolChoice | None = None
    tools: list[ServerTool] = []

    # These go into the request as they are.
    context_management: dict[str, Any] | None = None
    inference_geo: str | None = None
    service_tier: Literal["auto", "standard_only"] | None = None
    speed: Literal["standard", "fast"] | None = None
    stop_sequences: list[Annotated[str, Field(pattern=r"\S")]] | None = None
    temperature: Annotated[float, Field(ge=0)] | None = None
    thinking: Thinking | None = None
    top_k: Annotated[int, Field(ge=0)] | None = None
    top_p: Annotated[float, Field(ge=0, le=1)] | None = None

    @field_validator("system", mode="before")
    @classmethod
    def _join_text_blocks(cls, value: Any) -> Any:
        if isinstance(value, list) and all(isinstance(block, dict) and "text" in block for block in value):
            return "\n\n".join(str(block["text"]) for block in value)
        return value

    @field_validator("container", mode="before")
    @classmethod
    def _refuse_a_shared_container(cls, value: Any) -> Any:
        if isinstance(value, str) or (isinstance(value, dict) and "id" in value):
            raise ValueError("a fixed id would be shared by all customers; each conversation gets its own")
        return value

    @property
    def effort(self) -> str | None:
        """As the operator chose it, if they did."""
        return self.output_config.effort or conf().effort


@cache
def options() -> Options:
    return Options.model_validate(
        {"model": conf().model, "max_tokens": conf().max_tokens, **conf().request_options}
    )


@receiver(setting_changed)
def _forget(**kwargs: Any) -> None:
    options.cache_clear()
